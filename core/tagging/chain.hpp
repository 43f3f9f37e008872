// A linear-chain CRF: forward-backward and Viterbi over given emissions.
// `transitions[i][j]` scores tag j after tag i. Its last row starts a sentence, and its last column ends one.
#pragma once

#include "base/arena.hpp"
#include "base/arithmetic.hpp"
#include "base/rows.hpp"

namespace shallows {

// Working rows are padded to whole vectors, and the steps into and out of the padding are impossible.
class Chain {
 public:
  Chain(Matrix<const float> transitions, size_t longest_sentence, Arena& arena)
      : transitions_(transitions),
        tags_(transitions.rows - 1),
        width_((tags_ + lanes - 1) / lanes * lanes),
        steps_from_(arena.zeros(tags_ + 1, width_)),
        steps_into_(arena.zeros(tags_ + 1, width_)),
        pairs_(arena.zeros(tags_, width_)),
        scores_(arena.zeros(longest_sentence, width_)),
        forward_(arena.matrix(longest_sentence, width_)),
        behind_(arena.take<float>(width_)),
        ahead_(arena.take<float>(width_)),
        top_(largest(transitions.flat())) {
    for (size_t row = 0; row <= tags_; ++row) {
      exponentiate(transitions[row].first(tags_), top_, steps_from_[row]);
    }
    for (size_t tag = 0; tag < tags_; ++tag) {
      ahead_[tag] = transitions[tag][tags_];
      for (size_t after = 0; after < tags_; ++after) {
        steps_into_[after][tag] = steps_from_[tag][after];
      }
    }
    exponentiate(ahead_.first(tags_), top_, steps_into_[tags_]);
  }

  // Returns weight · -ln p(tags). It writes the gradient of the emissions, and adds to that of the transitions all but
  // what `add_expected_pairs` will. Emissions may have spare columns.
  double learn(Matrix<const float> emissions, Span<const Offset> tags, float weight, Matrix<float> emission_gradient,
               Matrix<float> transition_gradient) const {
    double surprise = find_marginals(emissions, weight) + top_ * static_cast<double>(emissions.rows + 1);
    size_t before = tags_;
    for (size_t token = 0; token < emissions.rows; ++token) {
      transform(scores_[token].first(tags_), emission_gradient[token], [=](Floats some) { return weight * some; });
      const size_t tag = tags[token];
      surprise -= transitions_[before][tag] + emissions[token][tag];
      emission_gradient[token][tag] -= weight;
      transition_gradient[before][tag] -= weight;
      before = tag;
    }
    transition_gradient[before][tags_] -= weight;
    for (size_t tag = 0; tag < tags_; ++tag) {
      transition_gradient[tags_][tag] += weight * scores_[0][tag];
      transition_gradient[tag][tags_] += weight * scores_[emissions.rows - 1][tag];
    }
    return weight * (surprise - transitions_[before][tags_]);
  }

  void add_expected_pairs(Matrix<float> transition_gradient) const {
    for (size_t before = 0; before < tags_; ++before) {
      for (size_t after = 0; after < tags_; ++after) {
        transition_gradient[before][after] += pairs_[before][after] * steps_from_[before][after];
      }
    }
  }

  // For each token: every tag's marginal probability, then its tag on the best path.
  void decode(Matrix<const float> emissions, Matrix<float> decoded) const {
    find_best_path(emissions, decoded);
    find_marginals(emissions, 0);
    for (size_t token = 0; token < emissions.rows; ++token) {
      std::copy_n(scores_[token].begin(), tags_, decoded[token].begin());
    }
  }

 private:
  // The scaled recursions stay within a float's range if no factor is below exp(-30) of its largest rival.
  static void exponentiate(Span<const float> values, float top, Span<float> out) {
    transform(values, out, [=](Floats some) { return exp(larger(Floats{} - 30, some - top)); });
  }

  // Leaves the marginals in `scores_`, and returns the log partition under the steps. `pairs_` gains `weight` times the
  // expected count of each transition, divided by that transition's step.
  double find_marginals(Matrix<const float> emissions, float weight) const {
    const size_t last = emissions.rows - 1;
    double log_total = 0;
    for (size_t token = 0; token <= last; ++token) {
      const float top = largest(emissions[token].first(tags_));
      exponentiate(emissions[token].first(tags_), top, scores_[token]);
      log_total += top;
    }
    std::copy_n(steps_from_[tags_].begin(), width_, forward_[0].begin());
    for (size_t token = 0; token <= last; ++token) {
      const Span<float> own = forward_[token];
      if (token > 0) {
        multiply(forward_[token - 1].first(tags_), steps_from_, own);
      }
      const float total = dot(own, scores_[token]);
      set_to_product(own, own, scores_[token], 1 / total);
      log_total += std::log(total);
    }
    std::copy_n(steps_into_[tags_].begin(), width_, behind_.begin());
    float total = dot(behind_, forward_[last]);
    log_total += std::log(total);
    for (size_t token = last;; --token) {
      set_to_product(ahead_, behind_, scores_[token], 1 / total);
      set_to_product(scores_[token], behind_, forward_[token], 1 / total);
      if (token == 0) {
        return log_total;
      }
      multiply(ahead_.first(tags_), steps_into_, behind_);
      total = dot(behind_, forward_[token - 1]);
      if (weight != 0) {
        add_outer_product(pairs_, forward_[token - 1], ahead_, weight / total);
      }
    }
  }

  static void set_to_product(Span<float> out, Span<const float> one, Span<const float> other, float factor) {
    for (size_t tag = 0; tag < out.size(); tag += lanes) {
      store(&out[tag], load<Floats>(&one[tag]) * factor * load<Floats>(&other[tag]));
    }
  }

  static void add_outer_product(Matrix<float> total, Span<const float> down, Span<const float> across, float factor) {
    for (size_t column = 0; column < total.columns; column += lanes) {
      const Floats some = load<Floats>(&across[column]) * factor;
      for (size_t row = 0; row < total.rows; ++row) {
        store(&total[row][column], load<Floats>(&total[row][column]) + some * down[row]);
      }
    }
  }

  // Writes to the last column of `decoded`. Finding each step again is cheaper than noting them all.
  void find_best_path(Matrix<const float> emissions, Matrix<float> decoded) const {
    const Matrix<float> best = forward_;
    for (size_t token = 0; token < emissions.rows; ++token) {
      const Span<float> own = best[token].first(tags_);
      if (token == 0) {
        std::copy_n(transitions_[tags_].begin(), tags_, own.begin());
      } else {
        best_ways_in(best[token - 1], own);
      }
      add(own, emissions[token]);
    }
    size_t after = tags_;
    for (size_t token = emissions.rows; token-- > 0;) {
      for (size_t tag = 0; tag < tags_; ++tag) {
        ahead_[tag] = best[token][tag] + transitions_[tag][after];
      }
      after = place_of_largest(ahead_.first(tags_));
      decoded[token][tags_] = static_cast<float>(after);
    }
  }

  // out[j] = the maximum over i of previous[i] + transitions[i][j]
  void best_ways_in(Span<const float> previous, Span<float> out) const {
    for_each_stripe<4>(tags_, [&]<class S>(S stripe) SHALLOWS_INLINE_LAMBDA {
      using Part = typename S::Part;
      Part tops[S::count];
      stripe.each([&](size_t part, size_t /*column*/) { tops[part] = Part{} - infinity; });
      for (size_t before = 0; before < tags_; ++before) {
        stripe.each([&](size_t part, size_t column) {
          tops[part] = larger(load<Part>(&transitions_[before][column]) + previous[before], tops[part]);
        });
      }
      stripe.each([&](size_t part, size_t column) { store(&out[column], tops[part]); });
    });
  }

  Matrix<const float> transitions_;
  size_t tags_;
  size_t width_;
  Matrix<float> steps_from_;  // exp(transition - top), from each tag and from the start.
  Matrix<float> steps_into_;  // The same, into each tag and into the end.
  Matrix<float> pairs_;
  Matrix<float> scores_;
  Matrix<float> forward_;
  Span<float> behind_;
  Span<float> ahead_;
  float top_;
};

// Sentences, each with a weight, whose tokens have `tags`.
struct TaggedSentences {
  Bounds bounds;
  Span<const Offset> tags;
  Span<const float> weights;
};

// Σ weight · -ln p(tags) over the sentences, and its gradients.
inline double chain_gradient(Matrix<const float> emissions, const TaggedSentences& sentences,
                             Matrix<const float> transitions, Matrix<float> emission_gradient,
                             Matrix<float> transition_gradient, Arena scratch) {
  const Bounds bounds = sentences.bounds;
  const Chain chain(transitions, bounds.longest(), scratch);
  std::fill_n(transition_gradient.data, transition_gradient.flat().size(), 0.0F);
  double loss = 0;
  for (size_t sentence = 0; sentence < bounds.size(); ++sentence) {
    const size_t start = bounds.start(sentence);
    if (const size_t length = bounds.length(sentence); length != 0) {
      loss += chain.learn(emissions.slice(start, length), bounds.part(sentences.tags, sentence),
                          sentences.weights[sentence], emission_gradient.slice(start, length), transition_gradient);
    }
  }
  chain.add_expected_pairs(transition_gradient);
  return loss;
}

inline void decode_chains(Matrix<const float> emissions, Bounds sentences, Matrix<const float> transitions,
                          Matrix<float> decoded, Arena scratch) {
  const Chain chain(transitions, sentences.longest(), scratch);
  for (size_t sentence = 0; sentence < sentences.size(); ++sentence) {
    const size_t start = sentences.start(sentence);
    if (const size_t length = sentences.length(sentence); length != 0) {
      chain.decode(emissions.slice(start, length), decoded.slice(start, length));
    }
  }
}

}  // namespace shallows
