// The k best labels so far: a heap with the worst on top. It moves as GCC's does, so that ties fall as in fastText.
#pragma once

#include "base/arena.hpp"

namespace shallows::fasttext {

struct Prediction {
  float score;
  Row label;
};

class BestLabels {
 public:
  BestLabels(size_t k, Arena& arena) : heap_(arena.take<Prediction>(k + 1)), k_(k) {}

  bool would_drop(float score) const { return size_ == k_ && score < heap_[0].score; }

  void offer(Prediction prediction) {
    rise(size_, prediction);
    if (size_ == k_) {
      move_worst_to(k_);
    } else {
      ++size_;
    }
  }

  // Best first. Nothing more can be offered.
  Span<const Prediction> sorted() {
    for (size_t last = size_; last-- > 1;) {
      move_worst_to(last);
    }
    return heap_.first(size_);
  }

 private:
  void rise(size_t hole, Prediction prediction) {
    for (; hole > 0 && heap_[(hole - 1) / 2].score > prediction.score; hole = (hole - 1) / 2) {
      heap_[hole] = heap_[(hole - 1) / 2];
    }
    heap_[hole] = prediction;
  }

  void move_worst_to(size_t last) {
    const Prediction displaced = heap_[last];
    heap_[last] = heap_[0];
    size_t hole = 0;
    while (2 * hole + 1 < last) {
      size_t child = 2 * hole + 2;
      child -= child == last || heap_[child].score > heap_[child - 1].score;
      heap_[hole] = heap_[child];
      hole = child;
    }
    rise(hole, displaced);
  }

  Span<Prediction> heap_;
  size_t k_;
  size_t size_ = 0;
};

}  // namespace shallows::fasttext
