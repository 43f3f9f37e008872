// The module's contents, as `shallows/core.pyi` describes them. This file is compiled once for each instruction set,
// with `shallows` defined as a namespace of that set's own.
#include "python/bind_answers.hpp"
#include "python/bind_fasttext.hpp"
#include "python/bind_scans.hpp"
#include "python/bind_tagging.hpp"
#include "python/shortcut.hpp"

namespace shallows::python {
namespace {

#define FUNCTION(name) function<bound::name>(#name)

constexpr Function functions[] = {
    // Text
    FUNCTION(pack_texts),
    FUNCTION(tokenise),
    FUNCTION(entry_keys),
    FUNCTION(subword_keys),
    FUNCTION(spell_entries),
    FUNCTION(index_keys),
    FUNCTION(assign_rows),
    FUNCTION(find_rows),
    FUNCTION(tally_rows),
    FUNCTION(renumber_rows),
    FUNCTION(distinct_rows),
    FUNCTION(add_keys),
    FUNCTION(count_found),
    FUNCTION(text_keys),
    FUNCTION(shingles),
    FUNCTION(join_sets),
    // Scorers
    FUNCTION(bag),
    function<bound::pooled<float>>("pooled_floats"),
    function<bound::pooled<std::int8_t>>("pooled_codes"),
    FUNCTION(blend),
    FUNCTION(cascade),
    FUNCTION(field_scorer),
    FUNCTION(feature_table),
    FUNCTION(pair_overlap),
    FUNCTION(text_rows),
    FUNCTION(weigh_entries),
    FUNCTION(margins),
    FUNCTION(read_numbers),
    FUNCTION(tag_keys),
    FUNCTION(feature_entries),
    FUNCTION(measure_overlap),
    FUNCTION(marked_ngrams),
    // Answers
    FUNCTION(predictor),
    FUNCTION(score),
    FUNCTION(answer_all),
    FUNCTION(answer_one),
    function<Shortcut::install>("shortcut"),
    FUNCTION(softmax),
    FUNCTION(likeliest),
    FUNCTION(familiarities),
    // Training
    FUNCTION(append_lists),
    FUNCTION(multiply_lists),
    FUNCTION(weighted_sums),
    FUNCTION(spread_sums),
    FUNCTION(multiply),
    FUNCTION(pool_windows),
    FUNCTION(spread_windows),
    FUNCTION(batch_gradient),
    FUNCTION(dual_epoch),
    FUNCTION(class_frequencies),
    FUNCTION(sgd_epoch),
    FUNCTION(deal_sets),
    FUNCTION(drop_out),
    FUNCTION(adam_rows),
    FUNCTION(encode_rows),
    FUNCTION(decode_rows),
    FUNCTION(nearest_centroids),
    // Tagging
    FUNCTION(template_keys),
    FUNCTION(score_tokens),
    FUNCTION(decode_chains),
    FUNCTION(chain_gradient),
    FUNCTION(crf_epoch),
    // fastText
    FUNCTION(lexicon),
    FUNCTION(line_encoder),
    FUNCTION(line_classifier),
    FUNCTION(fasttext_scorer),
    FUNCTION(read_lines),
    FUNCTION(read_words),
    FUNCTION(pool_lines),
    FUNCTION(pool_words),
    FUNCTION(rank_labels),
    FUNCTION(predict_line),
    FUNCTION(predict_lines),
    FUNCTION(hash_word),
    FUNCTION(scan_entries),
    // Scans
    FUNCTION(split_cells),
    FUNCTION(find_fields),
};

// Python keeps pointers into its table of functions. Nothing may fill that before the processor has been asked.
bool add_functions(PyObject* module) {
  static PyMethodDef table[std::size(functions) + 1];
  std::transform(std::begin(functions), std::end(functions), table, [](const Function& each) {
    return PyMethodDef{each.name, as_python_function(each.entry), METH_FASTCALL, nullptr};
  });
  return PyModule_AddFunctions(module, table) == 0;
}

bool add_constants(PyObject* module) {
  const auto add_object = [=](const char* name, PyObject* value) {
    const bool is_added = PyModule_AddObjectRef(module, name, value) == 0;
    Py_DecRef(value);
    return is_added;
  };
  const std::pair<const char*, std::uint64_t> integers[] = {
      {"LONGEST_TEXT", longest_text},
      {"LONGEST_NGRAM", longest_ngram},
      {"LONGEST_WORD", longest_word},
      {"BUCKET_WORDS", Index::words_in_bucket},
      {"DROPPED", dropped},
      {"CENTROIDS", centroids},
      {"LANES", lanes},
      {"OVERLAP_MEASURES", OverlapMeasures::count},
      {"FARTHEST_REACH", farthest_reach},
      {"WORD_TRAIT", word_trait},
      {"SHAPE_TRAIT", shape_trait},
      {"PREFIX_TRAIT", prefix_trait},
      {"SUFFIX_TRAIT", suffix_trait},
      {"TRAITS", trait_count},
      {"SCAN_PADDING", scan_padding},
      {"NO_QUOTE", no_quote},
      // For ONNX, which does the same arithmetic in its own operators.
      {"PAGE_BITS", Character::page_bits},
      {"LOW_BITS", Character::low_bits},
      {"ALONE", Character::alone},
      {"MARK", Character::mark},
      {"EXPANDS", Character::expands},
      {"MOST_MARKS", most_marks},
      {"LOW_SALT", low_salt},
      {"HIGH_SALT", high_salt},
      {"FINISH_SALT", finish_salt},
      {"LEFT_SALT", left_salt},
      {"RIGHT_SALT", right_salt},
      {"SUBWORDS_SEED", subwords_seed},
      {"FILTER_STEP", filter_step},
      {"FILTER_SALT", filter_salt},
      {"VARIETY_SLOTS", variety_slots},
  };
  const std::pair<const char*, double> reals[] = {
      {"ADAM_FIRST_DECAY", adam_first_decay},
      {"ADAM_SECOND_DECAY", adam_second_decay},
      {"SCOPE_ALLOWANCE", scope_allowance},
  };
  bool is_whole = add_object("INSTRUCTION_SET", PyUnicode_FromString(instruction_set));
  for (const auto& [name, value] : integers) {
    is_whole = is_whole && add_object(name, PyLong_FromUnsignedLongLong(value));
  }
  for (const auto& [name, value] : reals) {
    is_whole = is_whole && add_object(name, PyFloat_FromDouble(value));
  }
  return is_whole;
}

}  // namespace

// Returns zero, or -1 with Python's error set.
int fill_module(PyObject* module) {  // NOLINT(misc-use-internal-linkage): `entry.cpp` calls it.
  PyObject* numpy = PyImport_ImportModule("numpy");
  make_empty_array = numpy == nullptr ? nullptr : PyObject_GetAttrString(numpy, "empty");
  Py_DecRef(numpy);
  return make_empty_array != nullptr && add_constants(module) && add_functions(module) ? 0 : -1;
}

}  // namespace shallows::python
