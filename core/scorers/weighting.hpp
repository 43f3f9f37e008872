// How much each entry of a text counts, and what the text's sum is scaled by. `Weighting` in Python has the formulas.
#pragma once

#include "base/arena.hpp"
#include "base/arithmetic.hpp"

namespace shallows {

enum class Counting : Byte { count, presence, log };
enum class Scaling : Byte { none, mean, root, unit, variety };

constexpr size_t variety_slots = 1 << 12;  // Rows whose ids agree modulo this count as one. Saved models depend on it.

// Measures √(distinct entries) / entries.
class Variety {
 public:
  SHALLOWS_INLINE void add(Row id, float weight) {
    std::uint64_t& word = seen_[id % variety_slots / 64];
    distinct_ += ~word >> id % 64 & 1;
    word |= std::uint64_t{1} << id % 64;
    total_ += weight;
    once_ += std::min(weight, 1.0F);  // A subword is part of an entry.
  }

  float scale(size_t entries) const {
    return total_ > 0 ? std::sqrt(once_ * static_cast<float>(distinct_) / static_cast<float>(entries)) / total_ : 0;
  }

 private:
  std::uint64_t seen_[variety_slots / 64] = {};
  std::uint32_t distinct_ = 0;
  float total_ = 0;
  float once_ = 0;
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
      Variety variety;
      for (size_t entry = 0; entry < entries.size(); ++entry) {
        variety.add(entries.ids[entry], entries.values[entry]);
      }
      return variety.scale(entries.size());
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
