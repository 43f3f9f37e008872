// From bytes to rows of the input matrix, exactly as fastText chooses them.
#pragma once

#include "base/arithmetic.hpp"
#include "base/rows.hpp"
#include "fasttext/subwords.hpp"

namespace shallows::fasttext {

// What a model's header says about reading. The first `words` entries of its dictionary are words, and the rest labels.
struct Reading {
  size_t words;
  size_t buckets;
  size_t shortest_subword;
  size_t longest_subword;
  size_t ngrams;
  Text label_prefix;
};

// The buckets that remain in a pruned model: a bit for each, and their rows in order.
class KeptBuckets {
 public:
  KeptBuckets() = default;

  // Each of `kept` pairs a bucket with its row, counted from the end of the words' rows. The first pair counts.
  KeptBuckets(Matrix<const std::int32_t> kept, const Reading& reading, Arena& arena)
      : bits_(arena.filled<std::uint32_t>(reading.buckets / 32 + 2)),
        starts_(arena.take<Row>(bits_.size() / 2)),
        rows_(arena.take<Row>(kept.rows)) {
    for (size_t pair = 0; pair < kept.rows; ++pair) {
      bits_[kept[pair][0] / 32] |= 1U << kept[pair][0] % 32;
    }
    size_t count = 0;
    for (size_t group = 0; group < starts_.size(); ++group) {
      starts_[group] = count;
      count += std::popcount(bits_of(group));
    }
    for (size_t pair = kept.rows; pair-- > 0;) {
      row_of(kept[pair][0]) = reading.words + kept[pair][1];
    }
  }

  bool is_pruned() const { return !bits_.empty(); }

  // It reads whole vectors, so up to seven more buckets must follow the last. It needs room for eight more rows.
  // Most buckets are gone. Marking them all before writing any lets the lookups overlap.
  void append_rows(Span<const Hash> buckets, Growing<Row>& out, Arena scratch) const {
    const Span<Byte> marks = scratch.take<Byte>((buckets.size() + lanes - 1) / lanes);
    const std::uint32_t* const map = bits_.data();
    for (size_t group = 0; group < marks.size(); ++group) {
      const Hash* some = &buckets[group * lanes];
      Ids words{};
      unrolled<lanes>([&](size_t lane) { words[lane] = map[opaque(some[lane]) / 32]; });
      marks[group] = bits((words >> (load<Ids>(some) & 31) & 1) != 0);
    }
    if (buckets.size() % lanes != 0) {
      marks.back() &= (1U << buckets.size() % lanes) - 1;
    }
    Growing<Row> rows = out;
    for (size_t group = 0; group < marks.size(); ++group) {
      append_lanes(load<Ids>(&buckets[group * lanes]), marks[group], rows);
    }
    for (Row& row : rows.items().subspan(out.size)) {
      row = row_of(row);
    }
    out = rows;
  }

 private:
  std::uint64_t bits_of(size_t group) const { return load<std::uint64_t>(&bits_[2 * group]); }

  Row& row_of(Hash bucket) const {
    const std::uint64_t earlier = bits_of(bucket / 64) & ((std::uint64_t{1} << bucket % 64) - 1);
    return rows_[starts_[bucket / 64] + std::popcount(earlier)];
  }

  Span<std::uint32_t> bits_;
  Span<Row> starts_;  // For each group of 64 buckets, how many remain before it.
  Span<Row> rows_;
};

struct Line {
  Span<const Row> rows;
  Span<const Row> summed_words;  // These stand for their own and their subwords' rows.
  Span<const Row> labels;
};

struct Lexicon {
  Reading reading;
  WordIndex index;
  KeptBuckets kept;
  size_t rows;  // Of the input matrix.

  Lengths subwords() const { return {reading.shortest_subword, reading.longest_subword}; }

  // The most rows, and hashes, in so many bytes and lines.
  size_t most_rows(size_t bytes, size_t lines) const {
    const size_t shortest = std::max<size_t>(reading.shortest_subword, 1);
    const size_t lengths = reading.longest_subword >= shortest ? reading.longest_subword - shortest + 1 : 0;
    return (bytes + lines) * lengths + most_words(bytes, lines) * std::max<size_t>(reading.ngrams, 1) + lanes;
  }

  static size_t most_words(size_t bytes, size_t lines) { return bytes / 2 + 2 * lines; }

  // With `is_ended`, the text is followed by the end-of-line token. A literal one always ends it.
  // Words that come before entry `summed` are listed apart.
  Line read_line(Text text, bool is_ended, size_t summed, Arena& arena) const {
    const Words words = split_words(text, is_ended, arena);
    const Span<const size_t> entries = index.find_all(words, arena);
    Growing<Row> own_rows = arena.growing<Row>(most_rows(text.size(), 1));
    Growing<Row> summed_words = arena.growing<Row>(words.size());
    Growing<Row> labels = arena.growing<Row>(words.size());
    Growing<Word> unsummed_words = arena.growing<Word>(words.size());
    Growing<Hash> word_hashes = arena.growing<Hash>(words.size());
    const size_t known_words = reading.words;
    for (size_t place = 0; place < words.size(); ++place) {
      const Word word = words[place];
      const size_t entry = entries[place];
      const bool is_last = is_end_of_line(word);
      // Below the start of a range, a difference wraps round. So one comparison tests both its ends.
      if (entry - known_words < index.size() - known_words) [[unlikely]] {
        labels.push(entry - known_words);
      } else if (!has_label_prefix(word) || entry != WordIndex::absent) [[likely]] {
        summed_words.push_if(entry < summed, entry);
        own_rows.push_if(entry - summed < known_words - summed, entry);
        unsummed_words.push_if(!is_last && entry >= summed, word);
        if (reading.ngrams > 1) {
          word_hashes.push(hash_word(word));
        }
      }
      if (is_last) {
        break;
      }
    }
    Growing<Hash> hashes = arena.growing<Hash>(own_rows.room.size());
    if (reading.longest_subword != 0) {
      hash_all_subwords(unsummed_words.items(), words.line.size(), subwords(), hashes, arena);
    }
    hash_ngrams(word_hashes.items(), hashes);
    append_buckets(hashes, own_rows, arena);
    return {own_rows.items(), summed_words.items(), labels.items()};
  }

  // Takes the text as one word, and appends its own row and its subwords' rows. Returns its entry, or `absent`.
  size_t read_word(Text text, Growing<Row>& out, Arena scratch) const {
    const Word word = padded_copy(text, false, scratch).subspan(1);
    const size_t entry = index.find(word);
    out.push_if(entry < reading.words, entry);
    if (!is_end_of_line(word)) {
      Growing<Hash> hashes = scratch.growing<Hash>(most_rows(text.size(), 1));
      hash_subwords(word, subwords(), hashes);
      append_buckets(hashes, out, scratch);
    }
    return entry;
  }

  bool has_label_prefix(Text word) const {
    const Text prefix = reading.label_prefix;
    return prefix.empty() || (word[0] == prefix[0] && word.size() >= prefix.size() &&
                              std::equal(prefix.begin(), prefix.end(), word.begin()));
  }

  // fastText sign-extends the words' hashes to 64 bits.
  void hash_ngrams(Span<const Hash> words, Growing<Hash>& hashes) const {
    constexpr std::uint64_t multiplier = 116049371;
    const auto widened = [](Hash hash) { return static_cast<std::uint64_t>(static_cast<std::int32_t>(hash)); };
    for (size_t first = 0; first + 1 < words.size(); ++first) {
      std::uint64_t state = widened(words[first]);
      for (size_t last = first + 1; last < std::min(first + reading.ngrams, words.size()); ++last) {
        state = state * multiplier + widened(words[last]);
        hashes.push(state % reading.buckets);
      }
    }
  }

  // Appends the row of each hash whose bucket remains. Both lists need room for eight more.
  void append_buckets(const Growing<Hash>& hashes, Growing<Row>& out, const Arena& arena) const {
    const Hash buckets = std::max<size_t>(reading.buckets, 1);
    const std::uint64_t inverse = 0xFFFFFFFF / buckets;
    store(hashes.rest().data(), Ids{});
    for (size_t first = 0; first < hashes.size; first += lanes) {
      const auto some = load<Ids>(&hashes.room[first]);
      const auto products = __builtin_convertvector(some, Vector<std::uint64_t>) * inverse;
      const Ids rest = some - __builtin_convertvector(products >> 32, Ids) * buckets;  // That is at most one short.
      store(&hashes.room[first], smaller(rest, rest - buckets));
    }
    if (kept.is_pruned()) {
      kept.append_rows(hashes.items(), out, arena);
      return;
    }
    for (const Hash bucket : hashes.items()) {
      out.push(reading.words + bucket);
    }
  }
};

}  // namespace shallows::fasttext
