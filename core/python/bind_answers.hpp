// From strings to scores, and to the answers that users get.
#pragma once

#include "python/bind_scorers.hpp"
#include "scorers/choice.hpp"

namespace shallows::python {

enum class Task : Byte { one_label, many_labels, number };

// A scorer and a decision. The `thresholds` are probabilities for one label, as in a `Choice`; the least score of each
// of many labels; or a number's lowest and highest.
struct Predictor {
  const Scorer* scorer;
  Task task;
  Span<PyObject* const> labels;
  Span<const double> thresholds;
  Span<const Scope> scopes;
  PyObject* when_unknown;  // The answer where nothing is known.
};

template <>
struct Layout<Task> {
  static constexpr const char* names[] = {"one-label", "many-labels", "number"};
};

template <>
struct Layout<Predictor> {
  static constexpr const char* capsule_name = "Predictor";
};

template <>
struct Layout<Scope> {
  static auto fields(Scope& scope) { return std::tie(scope.entries, scope.least); }
};

template <>
struct Layout<Table> {
  static auto fields(Table& table) { return std::tie(table.fields, table.features); }

  static void check(Call& call, const Table& table) {
    call.require(!table.fields.empty(), "a field of text");
    for (const Span<const Texts> columns : {table.fields, table.features}) {
      for (const Texts column : columns) {
        require_same(call, column.size(), table.size());
      }
    }
  }
};

// What can be worked out without Python: a `Choice` for each record, or else its scores.
class Decided {
 public:
  Decided(const Predictor& predictor, size_t records, Arena& arena)
      : predictor_(predictor),
        chooses_(predictor.task == Task::one_label),
        choices_(arena.take<std::int32_t>(chooses_ ? records : 0)),
        scores_(Scores::in(arena, chooses_ ? 0 : records, predictor.scorer->outputs())) {}

  SHALLOWS_INLINE void decide(size_t first, Records& records, Arena& arena) const {
    if (!chooses_) {
      predictor_.scorer->score(records, scores_.slice(first, records.size()), arena);
      return;
    }
    const Scores scores = Scores::in(arena, records.size(), predictor_.scorer->outputs());
    predictor_.scorer->score(records, scores, arena);
    Choice{predictor_.thresholds, predictor_.scopes}.choose(records, scores, choices_.subspan(first, records.size()),
                                                            arena);
  }

  SHALLOWS_INLINE PyObject* answer(size_t record) const {
    if (chooses_) {
      const std::int32_t choice = choices_[record];
      PyObject* no_label = choice == Choice::abstains ? Py_None : predictor_.when_unknown;
      return Py_NewRef(choice >= 0 ? predictor_.labels[choice] : no_label);
    }
    if (predictor_.task == Task::many_labels) {
      return scores_.known[record] ? labels_reached(scores_.values[record]) : PySequence_List(predictor_.when_unknown);
    }
    const double number =
        std::min(std::max<double>(scores_.values[record][0], predictor_.thresholds[0]), predictor_.thresholds[1]);
    return scores_.known[record] ? PyFloat_FromDouble(number) : Py_NewRef(predictor_.when_unknown);
  }

 private:
  PyObject* labels_reached(Span<const float> scores) const {
    PyObject* labels = PyList_New(0);
    for (size_t label = 0; labels != nullptr && label < scores.size(); ++label) {
      if (scores[label] >= predictor_.thresholds[label] && PyList_Append(labels, predictor_.labels[label]) != 0) {
        Py_DecRef(std::exchange(labels, nullptr));
      }
    }
    return labels;
  }

  const Predictor& predictor_;
  bool chooses_;
  Span<std::int32_t> choices_;
  Scores scores_;
};

namespace bound {

inline const Predictor* predictor(Call& call, const Scorer* scorer, Task task, Span<PyObject* const> labels,
                                  Span<const double> thresholds, Span<const Scope> scopes, PyObject* when_unknown) {
  const size_t outputs = scorer->outputs();
  if (task == Task::one_label) {
    require_same(call, labels.size(), std::max<size_t>(outputs, 2),
                 thresholds.empty() ? labels.size() : thresholds.size());
  } else if (task == Task::many_labels) {
    require_same(call, labels.size(), outputs, thresholds.size());
  } else {
    require_same(call, thresholds.size(), size_t{2});
  }
  return call.arena.keep(Predictor{scorer, task, labels, thresholds, scopes, when_unknown});
}

inline void score(Call& call, const Scorer* scorer, const Table& table, Matrix<float> values, Span<bool> known) {
  require_shape(call, values, table.size(), scorer->outputs());
  require_same(call, known.size(), table.size());
  for_each_stretch(table, call.arena, [&](size_t first, Records& records, Arena& arena) {
    scorer->score(records, Scores{values, known}.slice(first, records.size()), arena);
  });
}

inline PyObject* answer_all(Call& call, const Predictor* predictor, const Table& table) {
  call.unlock();
  const Decided decided(*predictor, table.size(), call.arena);
  for_each_stretch(table, call.arena,
                   [&](size_t first, Records& records, Arena& arena) { decided.decide(first, records, arena); });
  call.lock();
  const auto count = static_cast<Py_ssize_t>(table.size());
  PyObject* answers = call.hold([=] { return PyList_New(count); });
  for (Py_ssize_t record = 0; record < count; ++record) {
    PyObject* answer = decided.answer(record);
    if (answer == nullptr || PyList_SetItem(answers, record, answer) != 0) {
      return nullptr;
    }
  }
  return Py_NewRef(answers);
}

inline PyObject* answer_one(Call& call, const Predictor* predictor, PyObject* string) {
  constexpr size_t worth_unlocking = 1 << 12;  // Bytes. Handing the lock over can cost more than a short text.
  const Text text = read_text(call, string);
  if (text.size() > worth_unlocking) {
    call.unlock();
  }
  Column column({&text, 1});
  Records records({&column, 1});
  const Decided decided(*predictor, 1, call.arena);
  decided.decide(0, records, call.arena);
  call.lock();
  return decided.answer(0);
}

inline void softmax(Call& call, Matrix<const float> scores, Matrix<double> probabilities) {
  require_shape(call, probabilities, scores.rows, scores.columns);
  for (size_t row = 0; row < scores.rows; ++row) {
    write_probabilities(scores[row], probabilities[row], call.arena);
  }
}

// Of two or more labels: each row's likeliest, and its probability.
inline auto likeliest(Call& call, Matrix<const float> scores) {
  call.require(scores.columns > 1, "two or more labels");
  const Span<Offset> labels = call.arena.take<Offset>(scores.rows);
  const Span<double> probabilities = call.arena.take<double>(scores.rows);
  for (size_t row = 0; row < scores.rows; ++row) {
    const size_t best = best_label(scores[row]);
    labels[row] = static_cast<Offset>(best);
    probabilities[row] = probability_of(best, scores[row], best);
  }
  return std::tuple(labels, probabilities);
}

inline Span<const float> familiarities(Call& call, Span<const float> known_shares, Matrix<const float> scores) {
  require_same(call, known_shares.size(), scores.rows);
  const Span<float> values = call.arena.take<float>(scores.rows);
  for (size_t row = 0; row < scores.rows; ++row) {
    values[row] = familiarity(known_shares[row], prominence(scores[row], largest(scores[row])));
  }
  return values;
}

}  // namespace bound
}  // namespace shallows::python
