// Tokens, entries, the index and the vocabulary.
#pragma once

#include <numeric>

#include "python/functions.hpp"
#include "text/found_rows.hpp"
#include "text/key_filter.hpp"
#include "text/shingles.hpp"
#include "text/subwords.hpp"
#include "training/vocabulary.hpp"

namespace shallows::python {

template <>
struct Layout<Index> {
  static constexpr const char* capsule_name = "Index";
};

template <>
struct Layout<Lengths> {
  static auto fields(Lengths& lengths) { return std::tie(lengths.shortest, lengths.longest); }

  static void check(Call& call, const Lengths& lengths) {
    call.require(lengths.shortest <= lengths.longest && lengths.longest <= longest_ngram, "short n-grams");
    call.require(lengths.shortest > 0 || lengths.longest == 0, "n-grams of a character or more");
  }
};

template <>
struct Layout<Features> {
  static auto fields(Features& features) { return std::tie(features.ngrams, features.characters, features.subwords); }
  static void check(Call& call, const Features& features) {
    call.require(features.ngrams <= longest_ngram, "short n-grams");
  }
};

template <class Bits>
struct Layout<KeyFilter<Bits>> {
  static auto fields(KeyFilter<Bits>& filter) { return std::tie(filter.bits, filter.probes); }

  static void check(Call& call, const KeyFilter<Bits>& filter) {
    constexpr size_t most_probes = 64;
    call.require(!filter.bits.empty() && filter.bits.size() >> 32 == 0, "a filter of some bits");
    call.require(filter.probes <= most_probes, "a few probes");
  }
};

namespace bound {

// Straight into the array that Python gets, since the texts may be a whole data set.
inline PyObject* pack_texts(Call& call, Texts texts) {
  const Span<Offset> offsets = call.arena.offsets(texts.size());
  for (size_t text = 0; text < texts.size(); ++text) {
    offsets[text + 1] = offsets[text] + static_cast<Offset>(texts[text].size());
  }
  const NewArray<Byte> bytes = new_array<Byte>(call, call.hold([&] { return PyLong_FromLongLong(offsets.back()); }));
  call.unlock();
  for (size_t text = 0; text < texts.size(); ++text) {
    std::copy(texts[text].begin(), texts[text].end(), bytes.items + offsets[text]);
  }
  call.lock();
  return PyTuple_Pack(2, bytes.object, call.hold([&] { return to_python(call, offsets); }));
}

inline auto tokenise(Call& call, Texts texts) {
  const Tokens tokens = spaced(shallows::tokenise(texts, call.arena), call.arena);
  return std::tuple(tokens.bytes, tokens.starts, tokens.hashes.items, tokens.hashes.bounds);
}

inline auto entry_keys(Call& call, Texts texts, const Features& features, bool distinct, bool spelled) {
  const Tokens split = shallows::tokenise(texts, call.arena);
  const Tokens tokens = spelled ? spaced(split, call.arena) : split;
  const Entries entries = entries_of(tokens, features, {distinct, spelled}, call.arena);
  const Span<const float> counts = distinct ? entries.counts : call.arena.filled<float>(entries.keys.items.size(), 1);
  return std::tuple(entries.keys.items, counts, entries.keys.bounds, entries.extents, spelled ? tokens.bytes : Text{});
}

inline auto subword_keys(Call& call, Texts texts, Lengths lengths) {
  const Tokens tokens = shallows::tokenise(texts, call.arena);
  const Span<std::uint32_t> every_token = call.arena.take<std::uint32_t>(tokens.ends.size());
  std::iota(every_token.begin(), every_token.end(), 0);
  const Entries subwords = subwords_of(tokens, {every_token, tokens.hashes.bounds}, lengths, call.arena);
  return std::tuple(subwords.keys.items, subwords.counts, subwords.keys.bounds);
}

inline Text spell_entries(Call& call, Span<const Extent> extents, Text bytes) {
  for (const Extent place : extents) {
    const auto end = static_cast<Place>(place);
    call.require(place >> 32 <= end && end <= bytes.size(), "entries within the bytes");
  }
  return shallows::spell_entries(extents, bytes, call.arena);
}

inline Index* index_keys(Call& call, Span<const Key> keys, Span<std::uint32_t> memory) {
  Index* index = call.arena.keep(Index(memory));
  call.require(index->has_room_for(keys.size()) && memory.size() >> 33 == 0, "an index with more slots than keys");
  index->append(keys);
  return index;
}

inline size_t assign_rows(Call& call, Index* index, Span<const Key> keys, Span<Row> rows, Span<Key> row_keys) {
  call.require(index->has_room_for(keys.size()) && index->size() + keys.size() <= row_keys.size(),
               "room for every key");
  require_same(call, keys.size(), rows.size());
  index->assign(keys, rows, row_keys);
  return index->size();
}

inline Ragged find_rows(Call& call, const Index* index, const Lists<Key>& keys, Span<const float> counts) {
  call.require(counts.empty() || counts.size() >= keys.bounds.end(), "a count for each key, or none");
  call.require(keys.bounds.start(0) == 0 && keys.bounds.end() >> 32 == 0, "offsets from zero, of fewer than 2^32 keys");
  return shallows::find_rows(*index, keys, counts, call.arena).rows;
}

inline Span<const Offset> tally_rows(Call& call, Span<const Row> ids, Span<std::uint32_t> tally, size_t enough) {
  require_ids(call, ids, tally.size());
  return shallows::tally_rows(ids, tally, enough, call.arena);
}

inline void renumber_rows(Call& call, Span<const Row> new_rows, Span<Row> ids, Span<float> values,
                          Span<Offset> offsets) {
  call.require(rises_from_zero_or_more(offsets), "offsets in order");
  const Ragged lists{ids, values, {offsets}};
  Layout<Ragged>::check(call, lists);
  require_ids(call, lists, new_rows.size());
  shallows::renumber_rows(new_rows, ids, values, offsets);
}

inline auto distinct_rows(Call& call, Span<const Row> ids, size_t table_rows) {
  require_ids(call, ids, table_rows);
  const auto [rows, places] = shallows::distinct_rows(ids, table_rows, call.arena);
  return std::tuple(rows, places);
}

inline void add_keys(Call& /*call*/, KeyFilter<Byte> filter, Span<const Key> keys) {
  for (const Key key : keys) {
    filter.add(key);
  }
}

inline Span<const Offset> count_found(Call& call, KeyFilter<const Byte> filter, const Lists<Key>& keys) {
  const Span<Offset> counts = call.arena.take<Offset>(keys.size());
  for (size_t list = 0; list < keys.size(); ++list) {
    counts[list] = std::count_if(keys[list].begin(), keys[list].end(), [&](Key key) { return filter.has(key); });
  }
  return counts;
}

inline Span<const Key> text_keys(Call& call, Texts texts) {
  const Span<Key> keys = call.arena.take<Key>(texts.size());
  std::transform(texts.begin(), texts.end(), keys.begin(), [&](Text text) { return text_key(text, call.arena); });
  return keys;
}

inline Lists<Key> shingles(Call& call, Texts texts) {
  return shingles_of(shallows::tokenise(texts, call.arena), call.arena);
}

inline Span<const Row> join_sets(Call& call, Span<const Offset> firsts, Span<const Offset> seconds, Row items,
                                 size_t most) {
  require_same(call, firsts.size(), seconds.size());
  call.require(all_below(firsts, items) && all_below(seconds, items), "pairs of the items");
  return shallows::join_sets(firsts, seconds, items, most, call.arena);
}

}  // namespace bound
}  // namespace shallows::python
