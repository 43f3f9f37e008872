// From bytes to rows of the input matrix, exactly as fastText chooses them.
#pragma once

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
      : bits_(arena.filled<std::uint64_t>(reading.buckets / 64 + 1)),
        starts_(arena.take<Row>(bits_.size())),
        rows_(arena.take<Row>(kept.rows)) {
    for (size_t pair = 0; pair < kept.rows; ++pair) {
      bits_[kept[pair][0] / 64] |= std::uint64_t{1} << kept[pair][0] % 64;
    }
    for (size_t word = 0, count = 0; word < bits_.size(); count += std::popcount(bits_[word++])) {
      starts_[word] = count;
    }
    for (size_t pair = kept.rows; pair-- > 0;) {
      row_of(kept[pair][0]) = reading.words + kept[pair][1];
    }
  }

  bool is_pruned() const { return !bits_.empty(); }

  // Most buckets are gone. Marking 64 before writing any lets the lookups overlap.
  void append_rows(Span<const Hash> buckets, Growing<Row>& out) const {
    Growing<Row> rows = out;
    for (size_t first = 0; first < buckets.size(); first += 64) {
      const Span<const Hash> some = buckets.subspan(first, std::min<size_t>(buckets.size() - first, 64));
      std::uint64_t found = 0;
      for (size_t place = some.size(); place-- > 0;) {
        found += found + (bits_[some[place] / 64] >> some[place] % 64 & 1);
      }
      for (; found != 0; found &= found - 1) {
        const Hash bucket = some[std::countr_zero(found)];
        prefetch(&starts_[bucket / 64]);
        rows.push(bucket);
      }
    }
    for (Row& row : rows.items().subspan(out.size)) {
      row = row_of(row);
    }
    out = rows;
  }

 private:
  Row& row_of(Hash bucket) const {
    const std::uint64_t earlier = bits_[bucket / 64] & ((std::uint64_t{1} << bucket % 64) - 1);
    return rows_[starts_[bucket / 64] + std::popcount(earlier)];
  }

  Span<std::uint64_t> bits_;
  Span<Row> starts_;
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
    return (bytes + lines) * lengths + most_words(bytes, lines) * std::max<size_t>(reading.ngrams, 1) +
           subwords_at_once;
  }

  static size_t most_words(size_t bytes, size_t lines) { return bytes / 2 + 2 * lines; }

  // With `is_ended`, the text is followed by the end-of-line token. A literal one always ends it.
  // Words that come before entry `summed` are listed apart.
  Line read_line(Text text, bool is_ended, size_t summed, Arena& arena) const {
    const Words words = split_words(text, is_ended, arena);
    const Span<WordIndex::Print> prints = arena.take<WordIndex::Print>(words.size());
    for (size_t place = 0; place < words.size(); ++place) {
      index.prefetch_slot(*new (&prints[place]) WordIndex::Print(words[place]));
    }
    for (const WordIndex::Print& print : prints) {
      index.prefetch_spelling(print);
    }
    Growing<Row> own_rows = arena.growing<Row>(most_rows(text.size(), 1));
    Growing<Hash> hashes = arena.growing<Hash>(own_rows.room.size());
    Growing<Hash> word_hashes = arena.growing<Hash>(words.size());
    Growing<Row> summed_words = arena.growing<Row>(words.size());
    Growing<Row> labels = arena.growing<Row>(words.size());
    for (size_t place = 0; place < words.size(); ++place) {
      const Word word = words[place];
      const size_t entry = index.find(word, prints[place]);
      const bool is_last = is_end_of_line(word);
      if (entry == WordIndex::absent ? !has_label_prefix(word) : entry < reading.words) {
        if (reading.ngrams > 1) {
          word_hashes.push(hash_word(word));
        }
        if (entry < summed) {
          summed_words.push(entry);
        } else {
          own_rows.push_if(entry != WordIndex::absent, entry);
          if (reading.longest_subword != 0 && !is_last) {
            hash_subwords_quickly(word, subwords(), hashes);
          }
        }
      } else if (entry != WordIndex::absent) {
        labels.push(entry - reading.words);
      }
      if (is_last) {
        break;
      }
    }
    hash_ngrams(word_hashes.items(), hashes);
    append_buckets(hashes.items(), own_rows);
    return {own_rows.items(), summed_words.items(), labels.items()};
  }

  // Takes the text as one word, and appends its own row and its subwords' rows. Returns its entry, or `absent`.
  size_t read_word(Text text, Growing<Row>& out, Arena scratch) const {
    const Word word = padded_copy(text, false, scratch).subspan(1);
    const size_t entry = index.find(word, WordIndex::Print(word));
    out.push_if(entry < reading.words, entry);
    if (!is_end_of_line(word)) {
      Growing<Hash> hashes = scratch.growing<Hash>(most_rows(text.size(), 1));
      hash_subwords(word, subwords(), hashes);
      append_buckets(hashes.items(), out);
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

  // Appends the row of each hash whose bucket remains.
  void append_buckets(Span<Hash> hashes, Growing<Row>& out) const {
    const Hash buckets = std::max<size_t>(reading.buckets, 1);
    const std::uint64_t inverse = 0xFFFFFFFF / buckets;
    for (Hash& hash : hashes) {
      const Hash rest =
          hash - static_cast<Hash>(hash * inverse >> 32) * buckets;  // That quotient is at most one short.
      hash = std::min(rest, rest - buckets);
    }
    if (kept.is_pruned()) {
      kept.append_rows(hashes, out);
      return;
    }
    const Row first = reading.words;
    std::transform(hashes.begin(), hashes.end(), out.rest().begin(), [=](Hash bucket) { return first + bucket; });
    out.size += hashes.size();
  }
};

}  // namespace shallows::fasttext
