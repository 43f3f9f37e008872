// Reading and predicting as fastText does.
#pragma once

#include "fasttext/classifier.hpp"
#include "python/bind_scorers.hpp"

namespace shallows::python {

// A matrix that lies where fastText's file put it, and so may not be aligned. Only `load` may read it.
struct FileMatrix : Matrix<const float> {};

template <>
struct Reader<FileMatrix> {
  static FileMatrix read(Call& call, PyObject* object) { return {Reader<Matrix<const float>>::read(call, object, 1)}; }
};

template <>
struct Layout<fasttext::Lexicon> {
  static constexpr const char* capsule_name = "Lexicon";
};

template <>
struct Layout<fasttext::Encoder> {
  static constexpr const char* capsule_name = "LineEncoder";
};

template <>
struct Layout<fasttext::Classifier> {
  static constexpr const char* capsule_name = "LineClassifier";
};

template <>
struct Layout<fasttext::Rule> {
  static constexpr const char* names[] = {"softmax", "stepped", "tree"};
};

template <>
struct Layout<fasttext::Reading> {
  static auto fields(fasttext::Reading& reading) {
    return std::tie(reading.words, reading.buckets, reading.shortest_subword, reading.longest_subword, reading.ngrams,
                    reading.label_prefix);
  }

  static void check(Call& call, const fasttext::Reading& reading) {
    constexpr size_t longest = 100;
    const bool has_subwords = reading.longest_subword >= std::max<size_t>(reading.shortest_subword, 1);
    call.require(std::max(reading.longest_subword, reading.ngrams) <= longest, "short n-grams");
    call.require((reading.words | reading.buckets | reading.shortest_subword) >> 31 == 0, "counts below 2^31");
    call.require(reading.buckets != 0 || (reading.ngrams <= 1 && !has_subwords), "buckets for the n-grams");
  }
};

template <>
struct Layout<fasttext::CodedRows> {
  static auto fields(fasttext::CodedRows& rows) {
    return std::tie(rows.codes, rows.codebooks, rows.norms, rows.piece_width);
  }
};

namespace bound {

inline const fasttext::Lexicon* lexicon(Call& call, const fasttext::Reading& reading, Text spellings, bool is_pruned,
                                        Matrix<const std::int32_t> kept) {
  const fasttext::WordIndex index(spellings, call.arena);
  call.require(reading.words <= index.size(), "a spelling for each word");
  call.require(kept.columns == 2 && kept.rows >> 31 == 0, "pairs of a bucket and a row");
  for (size_t pair = 0; pair < kept.rows; ++pair) {
    call.require(all_below(kept[pair].first(1), reading.buckets) && all_below(kept[pair].last(1), kept.rows),
                 "kept buckets");
  }
  const auto buckets = is_pruned ? fasttext::KeptBuckets(kept, reading, call.arena) : fasttext::KeptBuckets();
  const size_t rows = reading.words + (is_pruned ? kept.rows : reading.buckets);
  return call.arena.keep(fasttext::Lexicon{reading, index, buckets, rows});
}

inline const fasttext::Encoder* line_encoder(Call& call, const fasttext::Lexicon* lexicon, FileMatrix dense,
                                             const fasttext::CodedRows& coded, size_t summed) {
  const size_t dim = dense.columns;
  call.require(summed <= lexicon->reading.words, "no more summed words than there are");
  if (dense.rows == 0 && lexicon->rows != 0) {
    call.require(coded.piece_width > 0 && coded.piece_width >> 31 == 0, "pieces of some width");
    require_shape(call, coded.codes, lexicon->rows, (dim + coded.piece_width - 1) / coded.piece_width);
    require_same(call, coded.norms.size(), lexicon->rows);
    call.require(coded.codebooks.size() / centroids == dim, "centroids for each dimension");
  } else {
    require_same(call, dense.rows, lexicon->rows);
  }
  return call.arena.keep(fasttext::Encoder(lexicon, dense, coded, summed, call.arena));
}

inline const fasttext::Classifier* line_classifier(Call& call, const fasttext::Encoder* encoder,
                                                   Matrix<const float> output, Matrix<const Row> children,
                                                   fasttext::Rule rule) {
  call.require(output.rows > 0 && output.rows >> 30 == 0 && output.columns == encoder->dim(),
               "an output for each label");
  require_shape(call, children, rule == fasttext::Rule::tree ? output.rows - 1 : 0, 2);
  const Span<bool> has_parent = call.arena.filled<bool>(2 * output.rows);
  for (size_t inner = 0; inner < children.rows; ++inner) {
    for (const Row child : children[inner]) {
      call.require(child < output.rows + inner && !std::exchange(has_parent[child], true), "a tree");
    }
  }
  const Matrix<float> transposed = call.arena.matrix(rule == fasttext::Rule::tree ? output.columns : 0, output.rows);
  for (size_t dimension = 0; dimension < transposed.rows; ++dimension) {
    for (size_t row = 0; row < output.rows; ++row) {
      transposed[dimension][row] = output[row][dimension];
    }
  }
  return call.arena.keep(fasttext::Classifier{encoder, output, children, rule, transposed});
}

inline const Scorer* fasttext_scorer(Call& call, const fasttext::Classifier* classifier, Span<const Row> columns) {
  require_same(call, columns.size(), classifier->labels());
  require_ids(call, columns, columns.size());
  return kept(call, fasttext::FastTextScorer(classifier, columns, call.arena));
}

inline size_t total_bytes(Texts texts) {
  return std::accumulate(texts.begin(), texts.end(), size_t{0},
                         [](size_t total, Text text) { return total + text.size(); });
}

// Lists of rows, written one after another.
class RowLists {
 public:
  RowLists(size_t lists, size_t most_rows, Arena& arena)
      : rows(arena.growing<Row>(most_rows)), offsets_(arena.offsets(lists)) {}

  Growing<Row> rows;

  void end_list(Span<const Row> more = {}) {
    std::copy(more.begin(), more.end(), rows.rest().begin());
    offsets_[++lists_] = static_cast<Offset>(rows.size += more.size());
  }

  Lists<Row> finish() const { return {rows.items(), {offsets_}}; }

 private:
  Span<Offset> offsets_;
  size_t lists_ = 0;
};

inline auto read_lines(Call& call, const fasttext::Lexicon* lexicon, Texts lines, bool are_ended) {
  RowLists rows(lines.size(), lexicon->most_rows(total_bytes(lines), lines.size()), call.arena);
  RowLists labels(lines.size(), fasttext::Lexicon::most_words(total_bytes(lines), lines.size()), call.arena);
  for (const Text text : lines) {
    Arena scratch = call.arena;
    const fasttext::Line line = lexicon->read_line(text, are_ended, 0, scratch);
    rows.end_list(line.rows);
    labels.end_list(line.labels);
  }
  return std::tuple(rows.finish(), labels.finish());
}

inline auto read_words(Call& call, const fasttext::Lexicon* lexicon, Texts words) {
  RowLists rows(words.size(), lexicon->most_rows(total_bytes(words), words.size()), call.arena);
  Growing<Offset> entries = call.arena.growing<Offset>(words.size());
  for (const Text word : words) {
    entries.push(static_cast<Offset>(lexicon->read_word(word, rows.rows, call.arena)));
    rows.end_list();
  }
  return std::tuple(rows.finish(), entries.items());
}

inline Lists<Row> pool_lines(Call& call, const fasttext::Encoder* encoder, Texts lines, bool are_ended,
                             Matrix<float> pooled) {
  require_shape(call, pooled, lines.size(), encoder->dim() + 1);
  RowLists labels(lines.size(), fasttext::Lexicon::most_words(total_bytes(lines), lines.size()), call.arena);
  for (size_t line = 0; line < lines.size(); ++line) {
    Arena scratch = call.arena;
    labels.end_list(encoder->pool_line(lines[line], are_ended, pooled[line], scratch));
  }
  return labels.finish();
}

inline void pool_words(Call& call, const fasttext::Encoder* encoder, Texts words, Matrix<float> pooled) {
  require_shape(call, pooled, words.size(), encoder->dim() + 1);
  for (size_t word = 0; word < words.size(); ++word) {
    encoder->pool_word(words[word], pooled[word], call.arena);
  }
}

// What rank(line, scratch) gives for each line, which is at most k predictions.
template <class Rank>
Ragged rank_each(size_t lines, size_t k, Arena& arena, Rank rank) {
  RaggedBuilder ranked(lines, lines * k, arena);
  for (size_t line = 0; line < lines; ++line) {
    Arena scratch = arena;
    for (const auto [score, label] : rank(line, scratch)) {
      ranked.push(label, score);
    }
    ranked.end_list();
  }
  return ranked.finish();
}

inline Ragged rank_labels(Call& call, const fasttext::Classifier* classifier, Matrix<const float> pooled, size_t k,
                          float threshold) {
  require_same(call, pooled.columns, classifier->encoder->dim() + 1);
  call.require(k > 0 && k <= classifier->labels(), "from one label to all");
  return rank_each(pooled.rows, k, call.arena,
                   [&](size_t line, Arena& scratch) { return classifier->rank(pooled[line], k, threshold, scratch); });
}

// A string's bytes, as `as_bytes` in Python gives them. It must be one line.
SHALLOWS_INLINE Text line_in(Call& call, PyObject* string) {
  if (!PyUnicode_CheckExact(string) && !PyUnicode_Check(string)) {
    call.fail(PyExc_TypeError, "strings");
  }
  Py_ssize_t size = 0;
  const char* bytes = PyUnicode_AsUTF8AndSize(string, &size);
  Text line(reinterpret_cast<const Byte*>(bytes), bytes == nullptr ? 0 : size);
  if (bytes == nullptr) [[unlikely]] {
    const auto encoded = [=](const char* errors) {
      PyErr_Clear();
      return PyUnicode_AsEncodedString(string, "utf-8", errors);
    };
    line = read<Text>(call, call.hold([=] {
      PyObject* restored = encoded("surrogateescape");
      return restored != nullptr ? restored : encoded("surrogatepass");
    }));
  }
  call.require(std::memchr(line.data(), '\n', line.size()) == nullptr, "no newline");
  return line;
}

inline void require_ranking(Call& call, const fasttext::Classifier* classifier, size_t k, PyObject* names) {
  call.require(k > 0 && k <= classifier->labels(), "from one label to all");
  require_same(call, tuple_size(call, names), classifier->labels());
}

// fastText's `predict` for one string: a tuple of some of the `names`, and an array of their scores.
inline PyObject* predict_line(Call& call, const fasttext::Classifier* classifier, PyObject* string, size_t k,
                              float threshold, PyObject* names) {
  constexpr size_t worth_unlocking = 1 << 9;  // Bytes. Handing the lock over can cost more than a short text.
  require_ranking(call, classifier, k, names);
  const Text line = line_in(call, string);
  if (line.size() > worth_unlocking) {
    call.unlock();
  }
  const Span<const fasttext::Prediction> best = classifier->predict(line, k, threshold, call.arena);
  call.lock();
  const auto count = static_cast<Py_ssize_t>(best.size());
  PyObject* labels = call.hold([=] { return PyTuple_New(count); });
  const NewArray<double> scores = new_array<double>(call, call.hold([=] { return PyLong_FromSsize_t(count); }));
  for (Py_ssize_t place = 0; place < count; ++place) {
    PyTuple_SetItem(labels, place, Py_NewRef(PyTuple_GetItem(names, best[place].label)));
    scores.items[place] = best[place].score;
  }
  return PyTuple_Pack(2, labels, scores.object);
}

// The same for a tuple of strings: a list of names for each, and one array of all their scores.
inline PyObject* predict_lines(Call& call, const fasttext::Classifier* classifier, Span<PyObject* const> strings,
                               size_t k, float threshold, PyObject* names) {
  require_ranking(call, classifier, k, names);
  const Span<Text> lines = call.arena.take<Text>(strings.size());
  std::transform(strings.begin(), strings.end(), lines.begin(), [&](PyObject* each) { return line_in(call, each); });
  call.unlock();
  const Ragged ranked = rank_each(lines.size(), k, call.arena, [&](size_t line, Arena& scratch) {
    return classifier->predict(lines[line], k, threshold, scratch);
  });
  call.lock();
  const auto count = static_cast<Py_ssize_t>(lines.size());
  PyObject* lists = call.hold([=] { return PyList_New(count); });
  for (Py_ssize_t line = 0; line < count; ++line) {
    const Span<const Row> best = ranked[line].ids;
    PyObject* labels = PyList_New(static_cast<Py_ssize_t>(best.size()));
    if (labels == nullptr || PyList_SetItem(lists, line, labels) != 0) {
      return nullptr;
    }
    for (size_t place = 0; place < best.size(); ++place) {
      PyList_SetItem(labels, static_cast<Py_ssize_t>(place), Py_NewRef(PyTuple_GetItem(names, best[place])));
    }
  }
  return PyTuple_Pack(2, lists, call.hold([&] { return to_python(call, ranked.values); }));
}

inline fasttext::Hash hash_word(Call& /*call*/, Text word) { return fasttext::hash_word(word); }

inline Offset scan_entries(Call& /*call*/, Text data, Byte tail_size, Span<Offset> tails) {
  return fasttext::scan_entries(data, tail_size, tails);
}

}  // namespace bound
}  // namespace shallows::python
