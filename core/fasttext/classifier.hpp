// From a text's vector to fastText's scores and its best labels.
#pragma once

#include "fasttext/best_labels.hpp"
#include "fasttext/encoder.hpp"
#include "scorers/scorer.hpp"

namespace shallows::fasttext {

enum class Rule : Byte { softmax, stepped, tree };

// fastText's sigmoid, which it looks up in steps of 1/32 from -8 to 8.
inline float stepped_sigmoid(float score) {
  if (!(score >= -8 && score <= 8)) {
    return score > 0 ? 1 : 0;
  }
  return static_cast<float>(1 / (1 + std::exp(8 - std::floor(double{(score + 8) * 32}) / 32)));
}

struct Classifier {
  static constexpr double offset = 1e-5;  // What fastText adds before each logarithm, and so to each score it reports.

  const Encoder* encoder;
  Matrix<const float> output;
  // Under the tree rule, node labels + i reads output[i] and has children[i]. The root is the last.
  Matrix<const Row> children;
  Rule rule;

  size_t labels() const { return output.rows; }

  // Up to k labels, best first, for a pooled vector. One without rows has none.
  Span<const Prediction> rank(Span<const float> pooled, size_t k, float threshold, Arena& arena) const {
    BestLabels best(k, arena);
    if (pooled.back() != 0 && rule == Rule::tree) {
      search_tree(pooled, threshold, best, arena);
    } else if (pooled.back() != 0) {
      search_all(pooled, threshold, best, arena);
    }
    return best.sorted();
  }

  // Each label's log odds, or under the tree rule its log probability.
  Span<const float> score(Span<const float> pooled, Arena& arena) const {
    const Span<float> totals = arena.take<float>(2 * labels() - 1);
    if (rule != Rule::tree) {
      for (size_t label = 0; label < labels(); ++label) {
        totals[label] = dot(output[label], pooled);
      }
      return totals.first(labels());
    }
    totals.back() = 0;
    for (size_t inner = labels() - 1; inner-- > 0;) {
      const float odds = dot(output[inner], pooled);
      const float likelier = totals[labels() + inner] - std::log(1 + std::exp(-std::abs(odds)));
      totals[children[inner][0]] = likelier - std::max(odds, 0.0F);
      totals[children[inner][1]] = likelier + std::min(odds, 0.0F);
    }
    return totals.first(labels());
  }

  void search_all(Span<const float> pooled, float threshold, BestLabels& best, Arena scratch) const {
    const Span<const float> scores = score(pooled, scratch);
    const Span<float> chances = scratch.take<float>(labels());
    if (rule == Rule::softmax) {
      softmax(scores, chances);
    } else {
      std::transform(scores.begin(), scores.end(), chances.begin(), stepped_sigmoid);
    }
    for (Row label = 0; label < labels(); ++label) {
      const auto reported = static_cast<float>(chances[label] + offset);
      if (chances[label] >= threshold && !best.would_drop(reported)) {
        best.offer({reported, label});
      }
    }
  }

  // Depth first and left first, abandoning a path once it is below the threshold or the k-th best.
  void search_tree(Span<const float> pooled, float threshold, BestLabels& best, Arena scratch) const {
    Growing<Prediction> waiting = scratch.growing<Prediction>(labels());
    waiting.push({1, static_cast<Row>(2 * labels() - 2)});
    while (waiting.size != 0) {
      const auto [chance, node] = waiting.room[--waiting.size];
      if (chance < threshold + offset || best.would_drop(chance)) {
        continue;
      }
      if (node < labels()) {
        best.offer({chance, node});
        continue;
      }
      const size_t inner = node - labels();
      const double right = 1 / (1 + std::exp(-dot(output[inner], pooled)));
      waiting.push({static_cast<float>(chance * (right + offset)), children[inner][1]});
      waiting.push({static_cast<float>(chance * (1 - right + offset)), children[inner][0]});
    }
  }
};

// Label i of the file has its score in column columns[i]. The end-of-line token alone is not knowledge.
class FastTextScorer final : public Scorer {
 public:
  FastTextScorer(const Classifier* classifier, Span<const Row> columns, Arena scratch)
      : Scorer(columns.size()),
        classifier_(classifier),
        columns_(columns),
        rows_when_empty_(pool({}, scratch).back()) {}

  void score(Records& records, const Scores& scores, Arena& arena) const override {
    const Texts texts = records.document(arena).texts();
    for (size_t text = 0; text < texts.size(); ++text) {
      Arena scratch = arena;
      const Span<const float> pooled = pool(texts[text], scratch);
      const Span<const float> own = classifier_->score(pooled, scratch);
      for (size_t label = 0; label < own.size(); ++label) {
        scores.values[text][columns_[label]] = own[label];
      }
      scores.known[text] = pooled.back() > rows_when_empty_;
    }
  }

 private:
  Span<const float> pool(Text text, Arena& arena) const {
    const Span<float> pooled = arena.take<float>(classifier_->encoder->dim() + 1);
    classifier_->encoder->pool_line(text, true, pooled, arena);
    return pooled;
  }

  const Classifier* classifier_;
  Span<const Row> columns_;
  float rows_when_empty_;
};

}  // namespace shallows::fasttext
