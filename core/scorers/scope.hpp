// Whether a text is like those that a model was trained on.
#pragma once

#include "base/arithmetic.hpp"
#include "text/entries.hpp"
#include "text/key_filter.hpp"

namespace shallows {

constexpr double scope_allowance =
    0.5;  // Known entries that every text starts with, so that two words in a new order pass.

// (The best score less the mean)^(1 - 2 / labels).
//
// Among many labels, a text that stands out for none is likely to belong to none. Between two it is only a close call,
// so there the words alone count. Scores go by their mean, since adding to them all changes no answer.
inline float prominence(Span<const float> scores, float top) {
  if (scores.size() <= 2) {
    return 1;
  }
  const auto labels = static_cast<float>(scores.size());
  return std::pow(std::max(top - sum(scores) / labels, 0.0F), 1 - 2 / labels);
}

SHALLOWS_INLINE float familiarity(float known_share, float prominence) {
  return known_share * known_share * prominence;
}

struct Scope {
  KeyFilter<const Byte> entries;  // Training's words and word pairs.
  float least;

  bool is_familiar(Span<const Key> words, float prominence) const {
    const size_t all = words.empty() ? 0 : 2 * words.size() - 1;
    const size_t needed = fewest_known(all, prominence);
    size_t found = 0;
    // Most texts pass long before their last pair.
    for (size_t entry = 0; entry < all && found < needed; ++entry) {
      const size_t pair = entry - words.size();
      found += entries.has(entry < words.size() ? words[entry] : extend_ngram(words[pair], words[pair + 1]));
    }
    return found >= needed;
  }

  // How many of `all` its entries must be known for a text to pass. A guess is counted up to the exact answer.
  size_t fewest_known(size_t all, float prominence) const {
    const double entries_and_allowance = static_cast<double>(all) + scope_allowance;
    const auto passes = [&](size_t found) {
      const auto share = static_cast<float>((static_cast<double>(found) + scope_allowance) / entries_and_allowance);
      return !(familiarity(share, prominence) < least);
    };
    const float least_share = std::sqrt(least / prominence);
    const double guess = least_share > 0 ? 0.9999 * std::min(least_share, 1.0F) * entries_and_allowance : 0;
    auto needed = static_cast<size_t>(guess + scope_allowance);
    while (needed <= all && !passes(needed)) {
      ++needed;
    }
    return needed;
  }
};

}  // namespace shallows
