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
  Matrix<const float> output_by_dimension;  // Transposed, under the tree rule alone.

  size_t labels() const { return output.rows; }

  // Up to k labels, best first, for a pooled vector. One without rows has none.
  Span<const Prediction> rank(Span<const float> pooled, size_t k, float threshold, Arena& arena) const {
    if (pooled.back() == 0) {
      return {};
    }
    if (rule == Rule::tree && k == 1) {
      // No other label can beat one that has well over half of the probability.
      constexpr double decisive = 0.55;
      if (const Prediction leaf = descend(pooled, std::max(decisive, threshold + offset)); leaf.score != 0) {
        return {arena.keep(leaf), 1};
      }
    }
    BestLabels best(k, arena);
    if (rule == Rule::tree) {
      search_tree(pooled, threshold, best, arena);
    } else {
      search_all(pooled, threshold, best, arena);
    }
    return best.sorted();
  }

  Span<const Prediction> predict(Text line, size_t k, float threshold, Arena& arena) const {
    const Span<float> pooled = arena.take<float>(encoder->dim() + 1);
    encoder->pool_line(line, true, pooled, arena);
    return rank(pooled, k, threshold, arena);
  }

  // Each label's log odds, or under the tree rule its log probability.
  Span<const float> score(Span<const float> pooled, Arena& arena) const {
    const Span<float> odds = arena.take<float>(labels());
    if (rule != Rule::tree) {
      for (size_t label = 0; label < labels(); ++label) {
        odds[label] = dot(output[label], pooled);
      }
      return odds;
    }
    multiply(pooled.first(encoder->dim()), output_by_dimension, odds);
    const Span<float> losses = arena.take<float>(labels());  // Of taking each node's likelier branch.
    transform(odds, losses, [](Floats some) { return exp(smaller(some, -some)); });
    transform(losses, losses, [](Floats some) { return log(1 + some); });
    const Span<float> totals = arena.take<float>(2 * labels() - 1);
    totals.back() = 0;
    for (size_t inner = labels() - 1; inner-- > 0;) {
      const float likelier = totals[labels() + inner] - losses[inner];
      totals[children[inner][0]] = likelier - larger(odds[inner], 0.0F);
      totals[children[inner][1]] = likelier + smaller(odds[inner], 0.0F);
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

  Prediction root() const { return {1, static_cast<Row>(2 * labels() - 2)}; }

  // The left and right child of an inner node, each with its chance.
  std::pair<Prediction, Prediction> branches(Prediction node, Span<const float> pooled) const {
    const size_t inner = node.label - labels();
    const double right = 1 / (1 + std::exp(-dot(output[inner], pooled)));
    return {{static_cast<float>(node.score * (1 - right + offset)), children[inner][0]},
            {static_cast<float>(node.score * (right + offset)), children[inner][1]}};
  }

  // The leaf that the likelier branches lead to. Its score is zero if the chance falls below `least` on the way.
  Prediction descend(Span<const float> pooled, double least) const {
    Prediction node = root();
    while (node.score >= least && node.label >= labels()) {
      const auto [left, right] = branches(node, pooled);
      node = left.score > right.score ? left : right;
    }
    return node.score >= least ? node : Prediction{};
  }

  // Depth first and left first, abandoning a path once it is below the threshold or the k-th best.
  void search_tree(Span<const float> pooled, float threshold, BestLabels& best, Arena scratch) const {
    Growing<Prediction> waiting = scratch.growing<Prediction>(labels());
    waiting.push(root());
    while (waiting.size != 0) {
      const Prediction node = waiting.room[--waiting.size];
      if (node.score < threshold + offset || best.would_drop(node.score)) {
        continue;
      }
      if (node.label < labels()) {
        best.offer(node);
        continue;
      }
      const auto [left, right] = branches(node, pooled);
      waiting.push(right);
      waiting.push(left);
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
