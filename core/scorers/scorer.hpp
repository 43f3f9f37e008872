// The half of a model that reads text. Scorers compose as their Python counterparts do.
#pragma once

#include "text/tokens.hpp"

namespace shallows {

// One text of each record. It is split at most once, however many scorers read it.
class Column {
 public:
  explicit Column(Texts texts = {}) : texts_(texts) {}

  Texts texts() const { return texts_; }

  const Tokens& tokens(Arena& arena) {
    if (!is_split_) {
      new (&tokens_) Tokens(tokenise(texts_, arena));  // In place: a copy would wait for the stores just made.
      is_split_ = true;
    }
    return tokens_;
  }

 private:
  Texts texts_;
  Tokens tokens_{};
  bool is_split_ = false;
};

// The records that are scored together: columns of text, which together are one document, and columns of features.
class Records {
 public:
  Records(Span<Column> fields, Span<Column> features = {}) : fields_(fields), features_(features) {}

  size_t size() const { return fields_[0].texts().size(); }
  Span<Column> features() const { return features_; }

  // Empty texts, for a field that the records lack.
  Column& field(size_t place, Arena& arena) const {
    const bool is_whole_document = fields_.size() == 1 && features_.empty();
    return place < fields_.size() && !is_whole_document ? fields_[place]
                                                        : *arena.keep(Column(arena.filled<Text>(size())));
  }

  // The fields, with a newline between each two.
  Column& document(Arena& arena) {
    if (document_ == nullptr) {
      document_ = fields_.size() == 1 ? fields_.data() : arena.keep(Column(joined(arena)));
    }
    return *document_;
  }

 private:
  Texts joined(Arena& arena) const {
    const Span<Text> documents = arena.take<Text>(size());
    for (size_t record = 0; record < size(); ++record) {
      size_t bytes = 0;
      for (const Column& field : fields_) {
        bytes += field.texts()[record].size() + 1;
      }
      const Span<Byte> document = arena.take<Byte>(bytes);
      auto out = document.begin();
      for (const Column& field : fields_) {
        out = std::copy(field.texts()[record].begin(), field.texts()[record].end(), out);
        *out++ = '\n';
      }
      documents[record] = document.first(bytes - 1);
    }
    return documents;
  }

  Span<Column> fields_;
  Span<Column> features_;
  Column* document_ = nullptr;
};

// A row of log odds, or of numbers, for each record; and whether the scorer knew anything in it.
struct Scores {
  Matrix<float> values;
  Span<bool> known;

  static Scores in(Arena& arena, size_t records, size_t outputs) {
    return {arena.matrix(records, outputs), arena.take<bool>(records)};
  }

  Scores slice(size_t first, size_t count) const { return {values.slice(first, count), known.subspan(first, count)}; }
};

// A record must score the same, to the bit, alone and among any others.
class Scorer {
 public:
  explicit Scorer(size_t outputs) : outputs_(outputs) {}

  size_t outputs() const { return outputs_; }
  virtual void score(Records& records, const Scores& scores, Arena& arena) const = 0;

 protected:
  ~Scorer() = default;

 private:
  size_t outputs_;
};

// Any number of records, as columns of one length. There is at least one field.
struct Table {
  Span<const Texts> fields;
  Span<const Texts> features;

  size_t size() const { return fields[0].size(); }
};

// Calls visit(first, records, arena) for a few records at a time, so that what passes between the steps stays in cache.
template <class Visit>
void for_each_stretch(const Table& table, const Arena& arena, Visit visit) {
  constexpr size_t stretch_bytes = 1 << 13;
  constexpr size_t record_bytes = 16;
  for (size_t first = 0, stop = 0; first < table.size(); first = stop) {
    for (size_t bytes = 0; stop < table.size() && bytes < stretch_bytes; ++stop) {
      for (const Texts field : table.fields) {
        bytes += field[stop].size() + record_bytes;
      }
    }
    Arena scratch = arena;
    const auto cut = [&](Span<const Texts> whole) {
      const Span<Column> columns = scratch.take<Column>(whole.size());
      for (size_t place = 0; place < whole.size(); ++place) {
        new (&columns[place]) Column(whole[place].subspan(first, stop - first));
      }
      return columns;
    };
    Records records(cut(table.fields), cut(table.features));
    visit(first, records, scratch);
  }
}

}  // namespace shallows
