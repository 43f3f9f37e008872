// From one record's scores to its one label, or to none.
#pragma once

#include "scorers/scope.hpp"
#include "scorers/scorer.hpp"

namespace shallows {

// A lone score is the log odds of the second of two labels.
SHALLOWS_INLINE size_t best_label(Span<const float> scores) {
  return scores.size() == 1 ? static_cast<size_t>(scores[0] > 0) : place_of_largest(scores);
}

// The sum of exp(score - top). The top's own term is added in double precision, so sure answers keep their order.
SHALLOWS_INLINE double softmax_total(Span<const float> scores, float top) {
  Floats lesser{};
  int tops = 0;
  for_each_vector(scores.size(), [&](auto read) {
    const Floats some = read(scores, -infinity);
    lesser += some == top ? Floats{} : exp(some - top);
    tops += std::popcount(bits(some == top));
  });
  return tops + double{sum(lesser)};
}

// Of two or more labels. `probability_of` gives the same bits.
inline void write_probabilities(Span<const float> scores, Span<double> probabilities, Arena scratch) {
  const float top = largest(scores);
  const double share = 1 / softmax_total(scores, top);
  const Span<float> powers = scratch.take<float>(scores.size());
  transform(scores, powers, [=](Floats some) { return exp(some - top); });
  std::transform(powers.begin(), powers.end(), probabilities.begin(), [=](float power) { return power * share; });
}

SHALLOWS_INLINE double probability_of(size_t label, Span<const float> scores, size_t best) {
  if (scores.size() == 1) {
    const double against = label == 0 ? scores[0] : -scores[0];
    return std::exp(-std::max(against, 0.0) - std::log1p(std::exp(-std::abs(against))));
  }
  const float power = label == best ? 1 : exp(Floats{} + (scores[label] - scores[best]))[0];
  return power * (1 / softmax_total(scores, scores[best]));
}

struct Choice {
  static constexpr std::int32_t abstains = -1;
  static constexpr std::int32_t unknown = -2;  // Nothing in the record is known.

  Span<const double> thresholds;  // For each label, or none if it never abstains.
  Span<const Scope> scopes;       // One or none.

  void choose(Records& records, const Scores& scores, Span<std::int32_t> labels, Arena& arena) const {
    for (size_t record = 0; record < labels.size(); ++record) {
      labels[record] = scores.known[record] ? label_of(records, record, scores.values[record], arena) : unknown;
    }
  }

  SHALLOWS_INLINE std::int32_t label_of(Records& records, size_t record, Span<const float> scores, Arena& arena) const {
    const size_t best = best_label(scores);
    const auto reaches = [&](size_t label) { return probability_of(label, scores, best) >= thresholds[label]; };
    size_t given = best;
    if (!thresholds.empty() && !reaches(best)) {
      // Of two labels, the less likely is given where it alone reaches its threshold.
      given = 1 - best;
      if (thresholds.size() != 2 || thresholds[given] >= 0.5 || !reaches(given)) {
        return abstains;
      }
    }
    if (!scopes.empty()) {
      const Span<const Key> words = records.document(arena).tokens(arena).hashes[record];
      if (!scopes[0].is_familiar(words, prominence(scores, scores[std::min(best, scores.size() - 1)]))) {
        return abstains;
      }
    }
    return static_cast<std::int32_t>(given);
  }
};

}  // namespace shallows
