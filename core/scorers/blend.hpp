// Scorers that are made of others.
#pragma once

#include "base/arithmetic.hpp"
#include "scorers/scorer.hpp"

namespace shallows {

struct Member {
  const Scorer* scorer;
  float weight;
};

// scores = shift + Σ weight · member. With no members it is a constant, which knows every record.
class Blend final : public Scorer {
 public:
  Blend(Span<const Member> members, Span<const float> shift) : Scorer(shift.size()), members_(members), shift_(shift) {}

  void score(Records& records, const Scores& scores, Arena& arena) const override {
    for (size_t record = 0; record < records.size(); ++record) {
      std::copy(shift_.begin(), shift_.end(), scores.values[record].begin());
      scores.known[record] = members_.empty();
    }
    const Scores own = Scores::in(arena, records.size(), outputs());
    for (const Member& member : members_) {
      member.scorer->score(records, own, arena);
      add(scores.values.flat(), own.values.flat(), member.weight);
      for (size_t record = 0; record < records.size(); ++record) {
        scores.known[record] |= own.known[record];
      }
    }
  }

 private:
  Span<const Member> members_;
  Span<const float> shift_;
};

// How far the best label leads the next. A lone score is the lead of one of two labels.
inline float margin(Span<const float> scores) {
  if (scores.size() == 1) {
    return std::abs(scores[0]);
  }
  Floats tops = Floats{} - infinity;
  Floats seconds = tops;
  for_each_vector(scores.size(), [&](auto read) {
    const Floats some = read(scores, -infinity);
    seconds = larger(smaller(some, tops), seconds);
    tops = larger(some, tops);
  });
  const float top = reduce(tops, larger<Floats>);
  const bool is_tied = std::popcount(bits(tops == top)) > 1;
  return is_tied ? 0 : top - reduce(tops == top ? seconds : tops, larger<Floats>);
}

// The table's scores where its best label leads by `least_margin`, and elsewhere weight · table + others.
class Cascade final : public Scorer {
 public:
  Cascade(Member table, const Scorer* others, double least_margin)
      : Scorer(others->outputs()), table_(table), others_(others), least_margin_(least_margin) {}

  void score(Records& records, const Scores& scores, Arena& arena) const override {
    table_.scorer->score(records, scores, arena);
    const Texts texts = records.document(arena).texts();
    Growing<size_t> doubtful = arena.growing<size_t>(texts.size());
    Growing<Text> deferred = arena.growing<Text>(texts.size());
    for (size_t record = 0; record < texts.size(); ++record) {
      if (margin(scores.values[record]) < least_margin_) {
        doubtful.push(record);
        deferred.push(texts[record]);
      }
    }
    if (doubtful.size == 0) {
      return;
    }
    Column column(deferred.items());  // Splitting these few again is a small part of what the others cost.
    Records second_look({&column, 1});
    const Scores theirs = Scores::in(arena, doubtful.size, outputs());
    others_->score(second_look, theirs, arena);
    for (size_t place = 0; place < doubtful.size; ++place) {
      const size_t record = doubtful.room[place];
      scale(scores.values[record], table_.weight);
      add(scores.values[record], theirs.values[place]);
      scores.known[record] |= theirs.known[place];
    }
  }

 private:
  Member table_;
  const Scorer* others_;
  double least_margin_;
};

// A scorer of texts that reads the one field at `place`.
class FieldScorer final : public Scorer {
 public:
  FieldScorer(const Scorer* scorer, size_t place) : Scorer(scorer->outputs()), scorer_(scorer), place_(place) {}

  void score(Records& records, const Scores& scores, Arena& arena) const override {
    Records alone({&records.field(place_, arena), 1});
    scorer_->score(alone, scores, arena);
  }

 private:
  const Scorer* scorer_;
  size_t place_;
};

}  // namespace shallows
