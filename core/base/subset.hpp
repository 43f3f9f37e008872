// Some of the places in an array, as bits with running counts. So the chosen ones before any place can be counted, and
// lists can be filtered, with no loop over each list whose end would be mispredicted.
#pragma once

#include <utility>

#include "base/arena.hpp"

namespace shallows {

class Subset {
 public:
  SHALLOWS_INLINE Subset(size_t places, Arena& arena) : groups_(arena.take<Group>(places / lanes + 1).data()) {}

  // Takes a bit for each of the eight places from `first` on, and says how many were chosen before them. It must be
  // called in order, up to the group that holds the array's end.
  SHALLOWS_INLINE size_t choose(size_t first, std::uint32_t chosen) {
    groups_[first / lanes] = {count_, chosen};
    return std::exchange(count_, count_ + std::popcount(chosen));
  }

  bool has(size_t place) const { return (groups_[place / lanes].chosen >> place % lanes & 1) != 0; }

  SHALLOWS_INLINE size_t count_before(size_t place) const {
    const Group group = groups_[place / lanes];
    return group.count_before + std::popcount(group.chosen & ((1U << place % lanes) - 1));
  }

  // Where lists lie once only their chosen places are left. Each of their items may stand for several places.
  SHALLOWS_INLINE Bounds filtered(Bounds lists, size_t places_for_an_item, Arena& arena) const {
    const Span<Offset> offsets = arena.take<Offset>(lists.size() + 1);
    SHALLOWS_ROLLED
    for (size_t list = 0; list < offsets.size(); ++list) {
      offsets[list] = static_cast<Offset>(count_before(places_for_an_item * lists.start(list)));
    }
    return {offsets};
  }

 private:
  struct Group {
    std::uint32_t count_before;
    std::uint32_t chosen;
  };

  Group* groups_;
  std::uint32_t count_ = 0;
};

}  // namespace shallows
