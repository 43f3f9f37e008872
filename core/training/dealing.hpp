// Dealing sets of rows into parts that are alike in size and in their mix of classes.
#pragma once

#include "base/arena.hpp"

namespace shallows {

// What a set holds of its class's rows, and of all rows.
struct SetShares {
  Span<const Offset> classes;
  Span<const double> of_class;
  Span<const double> of_all;
};

// Each set in turn goes to the part that has the least share of its class and of all rows.
// `class_shares` starts as zeros, with a row for each class and a column for each part.
inline Span<const Offset> deal_sets(const SetShares& sets, Matrix<double> class_shares, Arena& arena) {
  const Span<Offset> dealt = arena.take<Offset>(sets.classes.size());
  const Span<double> shares = arena.filled<double>(class_shares.columns);
  for (size_t set = 0; set < dealt.size(); ++set) {
    const Span<double> own = class_shares[sets.classes[set]];
    size_t least = 0;
    for (size_t part = 1; part < shares.size(); ++part) {
      least = own[part] + shares[part] < own[least] + shares[least] ? part : least;
    }
    own[least] += sets.of_class[set];
    shares[least] += sets.of_all[set];
    dealt[set] = static_cast<Offset>(least);
  }
  return dealt;
}

}  // namespace shallows
