// A hash index from keys to table rows.
//
// A bucket is one cache line: eight checks, then their eight rows. A key's high half picks the bucket and its low half
// is the check, so a lookup is one load and one vector comparison, with no branch to mispredict. The index is rebuilt
// from the keys at load, and is no part of the file format.
#pragma once

#include "base/arena.hpp"
#include "base/hash.hpp"
#include "base/rows.hpp"

namespace shallows {

constexpr size_t keys_ahead = 32;  // Between a prefetch and its use: enough to cover a trip to main memory.

class Index {
 public:
  static constexpr size_t slots_in_bucket = 8;
  static constexpr size_t words_in_bucket = 2 * slots_in_bucket;

  // The bucket that holds a key, or else the one that would take it.
  struct Slot {
    std::uint32_t* bucket;
    std::uint32_t matches;  // A bit for each slot.

    bool is_found() const { return matches != 0; }

    // For a key that was not found, it is some other row or zero.
    Row& row() const { return bucket[slots_in_bucket + std::countr_zero(matches | 1 << (slots_in_bucket - 1))]; }
  };

  explicit Index(Span<std::uint32_t> words) : words_(words.data()), buckets_(words.size() / words_in_bucket) {
    std::fill(words.begin(), words.end(), 0);
  }

  // Every row is below this.
  size_t size() const { return size_; }

  // A search ends at a free slot, so one must remain.
  bool has_room_for(size_t keys) const { return size_ + keys < buckets_ * slots_in_bucket; }

  SHALLOWS_INLINE void prefetch(Key key) const { shallows::prefetch(home(key)); }

  SHALLOWS_INLINE Slot slot_of(Key key) const {
    const Slot slot = look_in(home(key), key);
    return is_full(slot.bucket) ? look_further(slot, key) : slot;
  }

  // Calls visit(position, slot) for each key.
  template <class Visit>
  SHALLOWS_INLINE void search(Span<const Key> keys, Visit visit) const {
    const Index index = *this;  // A copy stays in registers, whatever `visit` writes to.
    const size_t lead = std::min(keys_ahead, keys.size());
    for (const Key key : keys.first(lead)) {
      index.prefetch(key);
    }
    size_t position = 0;
    for (; position + lead < keys.size(); ++position) {
      index.prefetch(keys[position + lead]);
      visit(position, index.slot_of(keys[position]));
    }
    for (; position < keys.size(); ++position) {
      visit(position, index.slot_of(keys[position]));
    }
  }

  // Gives each key the next row, even if it had one.
  void append(Span<const Key> keys) {
    search(keys, [&](size_t position, Slot slot) { fill(slot, keys[position]); });
  }

  // Writes each key's row. A new key gets the next one, and is noted there in `row_keys`.
  void assign(Span<const Key> keys, Span<Row> rows, Span<Key> row_keys) {
    search(keys, [=, this](size_t position, Slot slot) SHALLOWS_INLINE_LAMBDA {
      if (!slot.is_found()) {
        row_keys[size_] = keys[position];
        slot = fill(slot, keys[position]);
      }
      rows[position] = slot.row();
    });
  }

 private:
  static std::uint32_t check_of(Key key) { return static_cast<std::uint32_t>(key) | 1; }  // Zero marks a free slot.

  SHALLOWS_INLINE std::uint32_t* home(Key key) const { return words_ + place_among(key, buckets_) * words_in_bucket; }

  // A bucket fills from its start, and only a full one can have passed a key on to the next.
  SHALLOWS_INLINE static bool is_full(const std::uint32_t* bucket) {
    return __builtin_expect(bucket[slots_in_bucket - 1] != 0, 0);
  }

  SHALLOWS_INLINE static Slot look_in(std::uint32_t* bucket, Key key) {
    return {bucket, bits(load<Ids>(bucket) == check_of(key))};
  }

  SHALLOWS_INLINE Slot look_further(Slot slot, Key key) const {
    while (opaque(slot.matches) == 0 && is_full(slot.bucket)) {
      std::uint32_t* next = slot.bucket + words_in_bucket;
      slot = look_in(next == words_ + buckets_ * words_in_bucket ? words_ : next, key);
    }
    return slot;
  }

  Slot fill(Slot slot, Key key) {
    const int place = std::countr_zero(slot.matches | bits(load<Ids>(slot.bucket) == 0));
    slot.bucket[place] = check_of(key);
    slot.matches = 1 << place;
    slot.row() = size_++;
    return slot;
  }

  std::uint32_t* words_;
  size_t buckets_;
  size_t size_ = 0;
};

struct FoundRows {
  Ragged rows;
  Span<const std::uint32_t> found_before;  // For each key, and after the last.

  bool is_found(size_t key) const { return found_before[key + 1] != found_before[key]; }
};

// The rows of the keys that the index has, with their counts. No `counts` means one each.
inline FoundRows find_rows(const Index& index, const Lists<Key>& keys, Span<const float> counts, Arena& arena,
                           RowLoader loader = {}) {
  const Span<const Key> all = keys.items.first(keys.bounds.end());
  const Span<Row> rows = arena.take<Row>(all.size());
  const Span<float> values = arena.take<float>(all.size());
  const Span<std::uint32_t> found_before = arena.take<std::uint32_t>(all.size() + 1);
  std::uint32_t size = 0;
  index.search(all, [&](size_t position, Index::Slot slot) SHALLOWS_INLINE_LAMBDA {
    const Row row = slot.row();
    loader.start(row);
    found_before[position] = size;
    rows[size] = row;
    values[size] = counts.empty() ? 1 : counts[position];
    size += slot.is_found();
  });
  found_before[all.size()] = size;
  const Span<Offset> offsets = arena.take<Offset>(keys.size() + 1);
  for (size_t list = 0; list < offsets.size(); ++list) {
    offsets[list] = found_before[keys.bounds.start(list)];
  }
  return {{rows.first(size), values.first(size), {offsets}}, found_before};
}

}  // namespace shallows
