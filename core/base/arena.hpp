// Working memory. For one short text, calling malloc for each array would take longer than the scoring.
#pragma once

#include <cstdlib>
#include <new>
#include <type_traits>

#include "base/stamps.hpp"

#if defined(__SANITIZE_ADDRESS__)
#include <sanitizer/asan_interface.h>
#endif

namespace shallows {

// A chain of blocks, which arenas cut up and the owner frees.
struct Memory {
  struct Block {
    Block* next;
    size_t size;  // Of the bytes that follow this header.
  };

  Block head{};
  Stamps stamps;
  void (*on_exhausted)(Memory&) = nullptr;  // Must not return.

  // Frees all blocks but some that add up to no more than `kept_bytes`.
  void trim(size_t kept_bytes) {
    if (kept_bytes == 0) {
      stamps.release();
    }
    for (Block** link = &head.next; *link != nullptr;) {
      Block* block = *link;
      if (block->size <= kept_bytes) {
        kept_bytes -= block->size;
        link = &block->next;
      } else {
        *link = block->next;
        std::free(block);
      }
    }
  }
};

// Hands out uninitialised arrays. What is taken from a copy of an arena is free again once that copy is gone, so a
// function takes `Arena&` for its results and `Arena` for scratch.
class Arena {
 public:
  explicit Arena(Memory& memory) : memory_(&memory), block_(&memory.head) {
    if (block_->next != nullptr) {
      enter(block_->next);
    }
  }

  template <class T>
  SHALLOWS_INLINE Span<T> take(size_t count) {
    static_assert(std::is_trivially_destructible_v<T> && alignof(T) <= cache_line);
    if (count > most_bytes / sizeof(T)) [[unlikely]] {
      give_up();
    }
    const size_t bytes = (count * sizeof(T) + guard_bytes + cache_line) / cache_line * cache_line;
    if (bytes > free_bytes_) [[unlikely]] {
      move_to_block_with(bytes);
    }
    T* items = reinterpret_cast<T*>(free_);
#if defined(__SANITIZE_ADDRESS__)
    ASAN_POISON_MEMORY_REGION(free_, bytes);
    ASAN_UNPOISON_MEMORY_REGION(free_, count * sizeof(T));
#endif
    free_ += bytes;
    free_bytes_ -= bytes;
    return {items, count};
  }

  template <class T>
  Span<T> filled(size_t count, T value = {}) {
    const Span<T> items = take<T>(count);
    std::fill(items.begin(), items.end(), value);
    return items;
  }

  template <class T>
  SHALLOWS_INLINE Growing<T> growing(size_t most) {
    return {take<T>(most)};
  }

  // For `lists` lists, of which the first starts at zero.
  SHALLOWS_INLINE Span<Offset> offsets(size_t lists) {
    const Span<Offset> offsets = take<Offset>(lists + 1);
    offsets[0] = 0;
    return offsets;
  }

  SHALLOWS_INLINE Matrix<float> matrix(size_t rows, size_t columns) {
    size_t count = 0;
    if (__builtin_mul_overflow(rows, columns, &count)) {
      give_up();
    }
    return {take<float>(count).data(), rows, columns};
  }

  Matrix<float> zeros(size_t rows, size_t columns) {
    const Matrix<float> values = matrix(rows, columns);
    std::fill_n(values.data, rows * columns, 0.0F);
    return values;
  }

  template <class T>
  T* keep(const T& value) {
    return new (take<T>(1).data()) T(value);
  }

  // An empty set of numbers below `limit`. Only the latest may be used.
  SHALLOWS_INLINE StampedSet empty_set(size_t limit) const {
    if (!memory_->stamps.reserve(limit)) [[unlikely]] {
      give_up();
    }
    return memory_->stamps.next_set(limit);
  }

  // Abandons the whole call. Kernels own nothing, so nothing needs unwinding.
  [[noreturn]] void give_up() const {
    memory_->on_exhausted(*memory_);
    __builtin_unreachable();
  }

 private:
  static constexpr size_t most_bytes = size_t{1} << 44;
  static constexpr size_t smallest_block = size_t{1} << 20;
#if defined(__SANITIZE_ADDRESS__)
  static constexpr size_t guard_bytes = cache_line;
#else
  static constexpr size_t guard_bytes = 0;
#endif

  // Every block after the current one is free.
  [[gnu::noinline]] void move_to_block_with(size_t bytes) {
    const size_t size = bytes + cache_line;
    Memory::Block** link = &block_->next;
    while (*link != nullptr && (*link)->size < size) {
      link = &(*link)->next;
    }
    Memory::Block* found = *link;
    if (found == nullptr) {
      found = new_block(std::max(size + size / 4, smallest_block));
    } else {
      *link = found->next;
    }
    found->next = block_->next;
    block_->next = found;
    enter(found);
  }

  void enter(Memory::Block* block) {
    auto* first = reinterpret_cast<Byte*>(block + 1);
    block_ = block;
    free_ = first + -reinterpret_cast<std::uintptr_t>(first) % cache_line;
    free_bytes_ = block->size - cache_line;
  }

  Memory::Block* new_block(size_t size) const {
    void* block = std::malloc(sizeof(Memory::Block) + size);
    if (block == nullptr) {
      give_up();
    }
    return new (block) Memory::Block{nullptr, size};
  }

  Memory* memory_;
  Memory::Block* block_;
  Byte* free_ = nullptr;
  size_t free_bytes_ = 0;
};

}  // namespace shallows
