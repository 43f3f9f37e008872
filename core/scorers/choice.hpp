// From one record's scores to its one label, or to none.
#pragma once

#include "scorers/scope.hpp"
#include "scorers/scorer.hpp"

namespace shallows {

// A lone score is the log odds of the second of two labels.
SHALLOWS_INLINE size_t best_label(Span<const float> scores) {
  return scores.size() == 1 ? static_cast<size_t>(scores[0] > 0) : place_of_largest(scores);
}

// Whether the probability of a label is `least` or more.
inline bool reaches(Span<const float> scores, size_t label, double least) {
  if (scores.size() == 1) {
    const double against = label == 0 ? scores[0] : -scores[0];
    return std::exp(-std::max(against, 0.0) - std::log1p(std::exp(-std::abs(against)))) >= least;
  }
  constexpr double close = 1e-4;  // Far more than the error of the quick sum.
  const float top = largest(scores);
  const double own = scores[label] == top ? 1 : std::exp(double{scores[label] - top});
  Floats quick{};
  for_each_vector(scores.size(), [&](auto read) { quick += exp(read(scores, -infinity) - top); });
  if (const double ratio = sum(quick) * least / own; std::abs(ratio - 1) > close) {
    return ratio < 1;
  }
  double total = 0;
  for (const float score : scores) {
    total += std::exp(double{score - top});
  }
  return own / total >= least;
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
    size_t best = best_label(scores);
    if (!thresholds.empty() && !reaches(scores, best, thresholds[best])) {
      // Of two labels, the less likely is given where it alone reaches its threshold.
      best = 1 - best;
      if (thresholds.size() != 2 || thresholds[best] >= 0.5 || !reaches(scores, best, thresholds[best])) {
        return abstains;
      }
    }
    if (!scopes.empty() && !scopes[0].is_familiar(records.document(arena).tokens(arena).hashes[record], scores)) {
      return abstains;
    }
    return static_cast<std::int32_t>(best);
  }
};

}  // namespace shallows
