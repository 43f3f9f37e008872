// A record's features: a sum of table rows, for each cell's tags and for its size as a number.
#pragma once

#include "base/arithmetic.hpp"
#include "base/sparse.hpp"
#include "scorers/scorer.hpp"
#include "text/found_rows.hpp"
#include "text/numbers.hpp"

namespace shallows {

inline Span<const double> read_numbers(Texts cells, Arena& arena) {
  const Span<double> numbers = arena.take<double>(cells.size());
  std::transform(cells.begin(), cells.end(), numbers.begin(), [&](Text cell) { return read_number(cell, arena); });
  return numbers;
}

// The key of each run of a cell's tokens between separators. Saved models hold these keys, so none may change.
// A cell that has one of the `numbers`, if they are given, is read in that number's one spelling.
inline Lists<Key> tags_of(Texts cells, Span<const double> numbers, Arena& arena) {
  constexpr Key seed = 0x2D358DCCAA6C78A5;
  constexpr Key salt = 0x8BB84B93962EACC9;
  constexpr std::string_view separators = ",;|[]\"'";  // With brackets and quotes, a written list reads as the list.
  const Span<Text> spelled = arena.take<Text>(cells.size());
  for (size_t cell = 0; cell < cells.size(); ++cell) {
    spelled[cell] = numbers.empty() || std::isnan(numbers[cell]) ? cells[cell] : spell_number(numbers[cell], arena);
  }
  const Tokens tokens = tokenise(spelled, arena);
  const Bounds bounds = tokens.hashes.bounds;
  Growing<Key> keys = arena.growing<Key>(bounds.end());
  const Span<Offset> offsets = arena.offsets(cells.size());
  for (size_t cell = 0; cell < cells.size(); ++cell) {
    Key* tag = nullptr;
    for (size_t token = bounds.start(cell); token < bounds.stop(cell); ++token) {
      if (separators.find(static_cast<char>(tokens.spelling(token)[0])) != std::string_view::npos) {
        tag = nullptr;
        continue;
      }
      if (tag == nullptr) {
        keys.push(seed);
        tag = &keys.items().back();
      }
      *tag = mix(*tag ^ tokens.hashes.items[token], salt);
    }
    offsets[cell + 1] = static_cast<Offset>(keys.size);
  }
  return {keys.items(), {offsets}};
}

// One feature's rows: one for each tag, then one for each step between the `knots` of a number.
// A step is as far along as the number is between its two knots, less its centre. A missing number adds nothing.
struct FeatureCode {
  const Index* tags;
  Span<const double> knots;
  Span<const float> centres;

  size_t size() const { return tags->size() + centres.size(); }

  Ragged entries(Texts cells, Arena& arena) const {
    const Span<const double> numbers = knots.empty() ? Span<const double>{} : read_numbers(cells, arena);
    const Ragged found = find_rows(*tags, tags_of(cells, numbers, arena), {}, arena).rows;
    RaggedBuilder entries(cells.size(), found.ids.size() + cells.size() * centres.size(), arena);
    for (size_t cell = 0; cell < cells.size(); ++cell) {
      entries.append(found[cell]);
      for (size_t step = 0; step < centres.size(); ++step) {
        const double along = (numbers[cell] - knots[step]) / (knots[step + 1] - knots[step]);
        const float climbed = static_cast<float>(std::clamp(along, 0.0, 1.0)) - centres[step];
        entries.push(tags->size() + step, std::isnan(climbed) ? 0 : climbed);
      }
      entries.end_list();
    }
    return entries.finish();
  }
};

// In the table, the features' rows follow each other.
class FeatureTable final : public Scorer {
 public:
  FeatureTable(Span<const FeatureCode> codes, Matrix<const float> table, Span<const float> bias)
      : Scorer(bias.size()), codes_(codes), table_(table), bias_(bias) {}

  // Features never make a record known: one without a known word still gets no answer.
  void score(Records& records, const Scores& scores, Arena& arena) const override {
    for (size_t record = 0; record < records.size(); ++record) {
      std::copy(bias_.begin(), bias_.end(), scores.values[record].begin());
      scores.known[record] = false;
    }
    const Matrix<float> sums = arena.matrix(records.size(), outputs());
    size_t first_row = 0;
    for (size_t place = 0; place < std::min(codes_.size(), records.features().size()); ++place) {
      const FeatureCode& code = codes_[place];
      weighted_sums(code.entries(records.features()[place].texts(), arena), table_.slice(first_row, code.size()), sums);
      add(scores.values.flat(), sums.flat());
      first_row += code.size();
    }
  }

 private:
  Span<const FeatureCode> codes_;
  Matrix<const float> table_;
  Span<const float> bias_;
};

}  // namespace shallows
