// How much each entry of a text counts, and what the text's sum is scaled by. `Weighting` in Python has the formulas.
#pragma once

#include "base/arena.hpp"
#include "base/arithmetic.hpp"

namespace shallows {

enum class Counting : Byte { count, presence, log };
enum class Scaling : Byte { none, mean, root, unit, variety };

constexpr size_t variety_slots = 1 << 12;  // Rows whose ids agree modulo this count as one. Saved models depend on it.

// Counts one text's distinct rows.
class Variety {
 public:
  SHALLOWS_INLINE explicit Variety(const Arena& arena) : seen_(arena.empty_set(variety_slots)) {}

  SHALLOWS_INLINE void note(Row id) { distinct_ += seen_.insert(id % variety_slots); }

  // √(distinct entries) / entries. The entries weigh `total`, or `once` if none counts for more than one.
  SHALLOWS_INLINE float scale(size_t entries, float total, float once) const {
    const auto count = static_cast<float>(static_cast<Offset>(entries));
    return total > 0 ? std::sqrt(once * static_cast<float>(distinct_) / count) / total : 0;
  }

 private:
  StampedSet seen_;
  std::int32_t distinct_ = 0;
};

struct Weighting {
  Counting counting;
  Scaling scaling;
  Span<const float> sizes;  // One for each row, or none where all are 1.

  // Whether a text's repeats must be merged, which a plain sum of counts can skip.
  bool needs_distinct() const { return counting != Counting::count || scaling == Scaling::unit; }

  // `weights` may be `counts` itself.
  void weigh(Span<const float> counts, Span<float> weights) const {
    if (counting == Counting::log) {
      transform(counts, weights, [](Floats some) { return 1 + log(some); });
      return;
    }
    for (size_t entry = 0; entry < counts.size(); ++entry) {
      weights[entry] = counting == Counting::count ? counts[entry] : std::min(counts[entry], 1.0F);
    }
  }

  // What the weighted sum is multiplied by.
  SHALLOWS_INLINE float scale(Weighted entries, Arena scratch) const {
    if (scaling == Scaling::none) {
      return 1;
    }
    if (scaling == Scaling::variety) {
      Variety variety(scratch);
      for (const Row id : entries.ids) {
        variety.note(id);
      }
      Floats once{};  // A subword is part of an entry.
      for_each_vector(entries.size(), [&](auto read) { once += smaller(read(entries.values), Floats{} + 1); });
      return variety.scale(entries.size(), sum(entries.values), sum(once));
    }
    const Span<const float> sized = sizes.empty() ? entries.values : with_sizes(entries, scratch);
    const float total = scaling == Scaling::unit ? dot(sized, sized) : sum(sized);
    if (total <= 0) {
      return 0;
    }
    return 1 / (scaling == Scaling::mean ? total : std::sqrt(total));
  }

  Span<const float> with_sizes(Weighted entries, Arena& arena) const {
    const Span<float> sized = arena.take<float>(entries.size());
    for (size_t entry = 0; entry < entries.size(); ++entry) {
      sized[entry] = entries.values[entry] * sizes[entries.ids[entry]];
    }
    return sized;
  }
};

// Writes each entry's weight in its text's scaled sum, times its row's gain if there are `gains`.
inline void weigh_entries(const Ragged& counts, const Weighting& weighting, Span<const float> gains,
                          Span<float> weights, Arena scratch) {
  weighting.weigh(counts.bounds.all(counts.values), counts.bounds.all(weights));
  for (size_t text = 0; text < counts.size(); ++text) {
    const Span<const Row> ids = counts[text].ids;
    const Span<float> own = counts.bounds.part(weights, text);
    const float scale = weighting.scale({ids, own}, scratch);
    for (size_t entry = 0; entry < own.size(); ++entry) {
      own[entry] *= gains.empty() ? scale : scale * gains[ids[entry]];
    }
  }
}

}  // namespace shallows
