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
inline float prominence(Span<const float> scores) {
  if (scores.size() <= 2) {
    return 1;
  }
  const auto labels = static_cast<float>(scores.size());
  return std::pow(std::max(largest(scores) - sum(scores) / labels, 0.0F), 1 - 2 / labels);
}

SHALLOWS_INLINE float familiarity(float known_share, float prominence) {
  return known_share * known_share * prominence;
}

struct Scope {
  KeyFilter<const Byte> entries;  // Training's words and word pairs.
  float least;

  bool is_familiar(Span<const Key> words, Span<const float> scores) const {
    const float standing = prominence(scores);
    const double all = static_cast<double>(words.empty() ? 0 : 2 * words.size() - 1) + scope_allowance;
    const auto is_enough = [&](size_t found) {
      return !(familiarity(static_cast<float>((static_cast<double>(found) + scope_allowance) / all), standing) < least);
    };
    size_t found = 0;
    for (const Key word : words) {
      found += entries.has(word);
    }
    // Most texts pass before their last pair.
    for (size_t word = 1; word < words.size() && !is_enough(found); ++word) {
      found += entries.has(extend_ngram(words[word - 1], words[word]));
    }
    return is_enough(found);
  }
};

}  // namespace shallows
