// Sets of small numbers that cost almost nothing to empty, as each text needs one of its rows.
//
// A number is in the set while its slot holds the set's stamp. Each set has a higher stamp than the last, so the slots
// need clearing only when the stamps run out.
#pragma once

#include <cstdlib>
#include <utility>

#include "base/simd.hpp"

namespace shallows {

struct StampedSet {
  Byte* slots;
  Byte stamp;

  // Whether the number is new.
  SHALLOWS_INLINE bool insert(size_t number) const { return std::exchange(slots[number], stamp) < stamp; }
};

// Its owner must `release` it.
class Stamps {
 public:
  // Whether there is room for numbers below `limit`, or could be made.
  SHALLOWS_INLINE bool reserve(size_t limit) {
    if (limit > size_) [[unlikely]] {
      release();
      slots_ = static_cast<Byte*>(std::calloc(limit, 1));
      size_ = slots_ == nullptr ? 0 : limit;
    }
    return limit <= size_;
  }

  // An empty set of numbers below `limit`, which ends the last one.
  SHALLOWS_INLINE StampedSet next_set(size_t limit) {
    if (++stamp_ == 0) [[unlikely]] {
      std::memset(slots_, 0, std::exchange(used_, 0));
      stamp_ = 1;
    }
    used_ = std::max(used_, limit);
    return {slots_, stamp_};
  }

  void release() {
    std::free(slots_);
    *this = {};
  }

 private:
  Byte* slots_ = nullptr;
  size_t size_ = 0;
  size_t used_ = 0;  // Since they were last cleared.
  Byte stamp_ = 0;
};

}  // namespace shallows
