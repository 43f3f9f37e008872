// A hash index from keys to table rows.
//
// A bucket is one cache line: eight checks, then their eight rows. A key's high half picks the bucket and its low half
// is the check, so a lookup is one load and one vector comparison, with no branch to mispredict. The index is rebuilt
// from the keys at load, and is no part of the file format.
//
// A key that matches no check reads the last slot. A free slot holds zero and a used one its row plus one, so that says
// "no row" unless the bucket is full. The last slot's top bit marks that rare case, which needs a closer look.
#pragma once

#include "base/arena.hpp"
#include "base/hash.hpp"
#include "base/rows.hpp"

namespace shallows {

constexpr size_t keys_ahead = 64;  // Between a prefetch and its use: enough to cover a trip to main memory.

class Index {
 public:
  static constexpr size_t slots_in_bucket = 8;
  static constexpr size_t words_in_bucket = 2 * slots_in_bucket;

  // The bucket that holds a key, or else the one that would take it.
  struct Slot {
    std::uint32_t* bucket;
    std::uint32_t matches;  // A bit for each slot.

    bool is_found() const { return matches != 0; }

    Row row() const { return (content() & ~full_mark) - 1; }

    std::uint32_t& content() const {
      return bucket[slots_in_bucket + std::countr_zero(opaque(matches) | 1 << (slots_in_bucket - 1))];
    }
  };

  explicit Index(Span<std::uint32_t> words) : words_(words.data()), buckets_(words.size() / words_in_bucket) {
    std::fill(words.begin(), words.end(), 0);
  }

  // Every row is below this.
  size_t size() const { return size_; }

  // A search ends at a free slot, so one must remain.
  bool has_room_for(size_t keys) const { return size_ + keys < buckets_ * slots_in_bucket; }

  SHALLOWS_INLINE void prefetch(Key key) const { shallows::prefetch(home(key)); }

  SHALLOWS_INLINE Slot slot_of(Key key) const {
    const Slot slot = look_in(home(key), check_of(key));
    return is_full(slot.bucket) ? look_further(slot, check_of(key)) : slot;
  }

  // Calls visit(position, slot) for each key.
  template <class Visit>
  SHALLOWS_INLINE void search(Span<const Key> keys, Visit visit) const {
    const Index index = *this;  // A copy stays in registers, whatever `visit` writes to.
    const size_t lead = std::min(keys_ahead, keys.size());
    for (const Key key : keys.first(lead)) {
      index.prefetch(key);
    }
    size_t position = 0;
    for (; position + lead < keys.size(); ++position) {
      index.prefetch(keys[position + lead]);
      visit(position, index.slot_of(keys[position]));
    }
    for (; position < keys.size(); ++position) {
      visit(position, index.slot_of(keys[position]));
    }
  }

  // Calls visit(first, rows, found) for each eight keys, where `found` has a bit for each that has a row. The last call
  // has fewer keys than eight, or none, and its other lanes mean nothing.
  template <class Visit>
  SHALLOWS_INLINE void search_by_eights(Span<const Key> keys, const Arena& arena, Visit visit) const {
    constexpr size_t at_once = 1 << 12;  // So that the probes stay in cache.
    for (size_t start = 0; start <= keys.size(); start += at_once) {
      Arena scratch = arena;
      const Span<const Key> some = keys.subspan(start, std::min(at_once, keys.size() - start));
      const Probes probes = look_in_homes(some, scratch);
      SHALLOWS_ROLLED
      for (size_t first = 0; first <= std::min(some.size(), at_once - 1); first += lanes) {
        auto contents = load<Ints>(probes.contents + first);
        if (bits(contents) != 0) [[unlikely]] {
          contents = look_closer(contents, probes, first);
        }
        visit(start + first, std::bit_cast<Ids>(contents) - 1, bits(contents > 0));
      }
    }
  }

  // Gives each key the next row, even if it had one.
  void append(Span<const Key> keys) {
    search(keys, [&](size_t position, Slot slot) { fill(slot, keys[position]); });
  }

  // Writes each key's row. A new key gets the next one, and is noted there in `row_keys`.
  // New keys come at random, so a first pass only notes them, and has no branch to mispredict.
  void assign(Span<const Key> keys, Span<Row> rows, Span<Key> row_keys) {
    constexpr size_t together = 2048;  // Whose buckets are still in cache for the second pass.
    std::array<size_t, together> room;
    const Index index = *this;
    for (size_t first = 0; first < keys.size(); first += together) {
      Growing<size_t> missed{room};
      for (size_t position = first; position < std::min(first + together, keys.size()); ++position) {
        index.prefetch(keys[std::min(position + 2 * keys_ahead, keys.size() - 1)]);
        const Slot slot = look_in(index.home(keys[position]), check_of(keys[position]));
        rows[position] = slot.row();
        missed.push_if(!slot.is_found(), position);
      }
      for (const size_t position : missed.items()) {
        Slot slot = slot_of(keys[position]);
        if (!slot.is_found()) {
          row_keys[size_] = keys[position];
          slot = fill(slot, keys[position]);
        }
        rows[position] = slot.row();
      }
    }
  }

 private:
  static constexpr std::uint32_t full_mark = 1U << 31;

  // For each key. A home is counted in pairs of words, as an address can scale by that at no cost.
  struct Probes {
    std::uint32_t* checks;
    std::uint32_t* homes;
    std::uint32_t* contents;
  };

  [[gnu::noinline]] Probes look_in_homes(Span<const Key> keys, Arena& arena) const {
    const size_t last = keys.size() / lanes * lanes;  // Where the last eight start.
    const size_t padded = last + lanes;
    std::uint32_t* const room = arena.take<std::uint32_t>(3 * padded).data();
    const Probes probes{room, room + padded, room + 2 * padded};
    const Index index = *this;
    SHALLOWS_ROLLED
    for (size_t first = 0; first < last; first += lanes) {
      index.write_probes(&keys[first], probes.checks + first, probes.homes + first);
    }
    index.write_probes(load_first_keys(keys.subspan(last)).data(), probes.checks + last, probes.homes + last);

    const auto home_of = [=](size_t key) { return index.words_ + size_t{2} * probes.homes[key]; };
    SHALLOWS_ROLLED
    for (size_t first = 0; first < std::min(keys_ahead, padded); first += lanes) {
      unrolled<lanes>([&](size_t lane) { shallows::prefetch(home_of(first + lane)); });
    }
    for (size_t first = 0; first < padded; first += lanes) {
      const size_t later = std::min(first + keys_ahead, last);
      unrolled<lanes>([&](size_t lane) SHALLOWS_INLINE_LAMBDA {
        shallows::prefetch(home_of(later + lane));
        probes.contents[first + lane] = look_in(home_of(first + lane), probes.checks[first + lane]).content();
      });
    }
    return probes;
  }

  // What `check_of` and `home` give, for eight keys.
  SHALLOWS_INLINE void write_probes(const Key* keys, std::uint32_t* checks, std::uint32_t* homes) const {
    using Four = Vector<Key, lanes / 2>;
    const auto buckets = static_cast<std::uint32_t>(buckets_);
    const auto placed = [=](Ids halves) { return std::bit_cast<Ids>((std::bit_cast<Four>(halves) >> 32) * buckets); };
    const auto one = load<Ids>(keys);
    const auto other = load<Ids>(keys + lanes / 2);
    store(checks, __builtin_shufflevector(one, other, 0, 2, 4, 6, 8, 10, 12, 14) | 1);
    store(homes, __builtin_shufflevector(placed(one), placed(other), 1, 3, 5, 7, 9, 11, 13, 15) *
                     std::uint32_t{words_in_bucket / 2});
  }

  // Settles the lanes that have the mark of a full bucket.
  [[gnu::noinline]] Ints look_closer(Ints contents, const Probes& probes, size_t first) const {
    for (std::uint32_t marked = bits(contents); marked != 0; marked &= marked - 1) {
      const int lane = std::countr_zero(marked);
      const std::uint32_t check = probes.checks[first + lane];
      const Slot slot = look_further(look_in(words_ + size_t{2} * probes.homes[first + lane], check), check);
      const auto content = static_cast<std::int32_t>(slot.is_found() ? slot.row() + 1 : 0);
      contents = Ints{0, 1, 2, 3, 4, 5, 6, 7} == lane ? Ints{} + content : contents;
    }
    return contents;
  }

  static std::uint32_t check_of(Key key) { return static_cast<std::uint32_t>(key) | 1; }  // Zero marks a free slot.

  SHALLOWS_INLINE std::uint32_t* home(Key key) const { return words_ + place_among(key, buckets_) * words_in_bucket; }

  // A bucket fills from its start, and only a full one can have passed a key on to the next.
  SHALLOWS_INLINE static bool is_full(const std::uint32_t* bucket) {
    return __builtin_expect(bucket[slots_in_bucket - 1] != 0, 0);
  }

  SHALLOWS_INLINE static Slot look_in(std::uint32_t* bucket, std::uint32_t check) {
    return {bucket, bits(load<Ids>(bucket) == check)};
  }

  SHALLOWS_INLINE Slot look_further(Slot slot, std::uint32_t check) const {
    while (opaque(slot.matches) == 0 && is_full(slot.bucket)) {
      std::uint32_t* next = slot.bucket + words_in_bucket;
      slot = look_in(next == words_ + buckets_ * words_in_bucket ? words_ : next, check);
    }
    return slot;
  }

  Slot fill(Slot slot, Key key) {
    const int place = std::countr_zero(slot.matches | bits(load<Ids>(slot.bucket) == 0));
    slot.bucket[place] = check_of(key);
    slot.matches = 1 << place;
    slot.content() = ++size_ | (place == slots_in_bucket - 1 ? full_mark : 0);
    return slot;
  }

  std::uint32_t* words_;
  size_t buckets_;
  size_t size_ = 0;
};

}  // namespace shallows
