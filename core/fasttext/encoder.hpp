// Means of rows of fastText's input matrix, dense or product-quantised.
#pragma once

#include "base/arithmetic.hpp"
#include "base/rows.hpp"
#include "fasttext/lexicon.hpp"
#include "training/codes.hpp"

namespace shallows::fasttext {

// A row is cut into pieces `piece_width` wide, of which the last may be narrower, and each is one of 256 centroids.
struct CodedRows {
  Matrix<const Byte> codes;
  Span<const float> codebooks;  // Each piece's in turn.
  Span<const float> norms;
  size_t piece_width;

  void add_to(Span<float> total, Span<const Row> rows) const {
    for (const Row row : rows) {
      for (size_t piece = 0, first = 0; piece < codes.columns; ++piece, first += piece_width) {
        const size_t width = std::min(piece_width, total.size() - first);
        add(total.subspan(first, width), codebooks.subspan(centroids * first + width * codes[row][piece]), norms[row]);
      }
    }
  }
};

// Adds a few rows at a time, so that wide ones stay in cache from stripe to stripe.
inline void add_rows(Matrix<const float> table, Span<const Row> rows, Span<float> total, Arena scratch) {
  constexpr size_t at_once = 256;
  const Span<float> part = scratch.take<float>(table.columns);
  for (size_t first = 0; first < rows.size(); first += at_once) {
    const auto row_at = [=](size_t place) { return ScaledRow<float>{table[rows[first + place]].data(), 1}; };
    sum_scaled_rows(std::min(at_once, rows.size() - first), row_at, part);
    add(total.first(part.size()), part);
  }
}

// A pooled vector is the mean of some rows, followed by how many they are.
class Encoder {
 public:
  // `dense` has no rows where they are `coded`. The first `summed` words get their subwords added up once and for all.
  Encoder(const Lexicon* lexicon, Matrix<const float> dense, const CodedRows& coded, size_t summed, Arena& arena)
      : lexicon_(lexicon),
        dense_(dense),
        coded_(coded),
        sums_(arena.matrix(summed, dense.columns)),
        counts_(arena.take<Row>(summed)) {
    const Span<float> total = arena.take<float>(dim() + 1);
    for (size_t word = 0; word < summed; ++word) {
      sum_word(lexicon->index.spelling(word), total, arena);
      std::copy_n(total.begin(), dim(), sums_[word].begin());
      counts_[word] = static_cast<Row>(total.back());
    }
  }

  const Lexicon& lexicon() const { return *lexicon_; }
  size_t dim() const { return dense_.columns; }

  // Returns the labels that are written in the line.
  Span<const Row> pool_line(Text text, bool is_ended, Span<float> pooled, Arena& arena) const {
    const Line line = lexicon_->read_line(text, is_ended, sums_.rows, arena);
    sum(line.rows, pooled, arena);
    add_rows(sums_, line.summed_words, pooled, arena);
    size_t count = line.rows.size();
    for (const Row word : line.summed_words) {
      count += counts_[word];
    }
    pooled.back() = static_cast<float>(count);
    average(pooled);
    return line.labels;
  }

  void pool_word(Text word, Span<float> pooled, const Arena& arena) const {
    sum_word(word, pooled, arena);
    average(pooled);
  }

 private:
  void sum(Span<const Row> rows, Span<float> total, const Arena& arena) const {
    std::fill(total.begin(), total.end(), 0.0F);
    total.back() = static_cast<float>(rows.size());
    if (dense_.rows == 0) {
      coded_.add_to(total.first(dim()), rows);
    } else {
      add_rows(dense_, rows, total, arena);
    }
  }

  void sum_word(Text word, Span<float> total, Arena scratch) const {
    Growing<Row> rows = scratch.growing<Row>(lexicon_->most_rows(word.size(), 1));
    lexicon_->read_word(word, rows, scratch);
    sum(rows.items(), total, scratch);
  }

  void average(Span<float> total) const { scale(total.first(dim()), 1 / std::max(total.back(), 1.0F)); }

  const Lexicon* lexicon_;
  Matrix<const float> dense_;
  CodedRows coded_;
  Matrix<float> sums_;
  Span<Row> counts_;  // Of the rows in each sum. As one more column, they would push a sum over two cache lines.
};

}  // namespace shallows::fasttext
