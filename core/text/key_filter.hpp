// A Bloom filter of keys, and the key of a whole text. Saved models hold these bits, so none may change.
#pragma once

#include "base/arena.hpp"
#include "base/hash.hpp"

namespace shallows {

constexpr Key filter_step = 0x9E3779B97F4A7C15;
constexpr Key filter_salt = 0xE7037ED1A0B428DB;

// Each key sets `probes` bits. Bits is `Byte` for a filter that is being filled, and otherwise `const Byte`.
template <class Bits>
struct KeyFilter {
  Span<Bits> bits;
  size_t probes;

  void add(Key key) const {
    for_each_probe(key, [](Byte& byte, unsigned bit) { byte |= 1 << bit; });
  }

  SHALLOWS_INLINE bool has(Key key) const {
    constexpr size_t usual_probes = 5;  // Knowing their number lets the compiler unroll them.
    unsigned all = 1;
    const auto check = [&](Byte byte, unsigned bit) { all &= byte >> bit; };
    if (probes == usual_probes) {
      KeyFilter{bits, usual_probes}.for_each_probe(key, check);
    } else {
      for_each_probe(key, check);
    }
    return all != 0;
  }

  template <class Visit>
  SHALLOWS_INLINE void for_each_probe(Key key, Visit visit) const {
    for (size_t probe = 0; probe < probes; ++probe, key += filter_step) {
      const Key scrambled = mix(key, filter_salt);
      visit(bits[place_among(scrambled, bits.size())], scrambled % 8);
    }
  }
};

// A hash that is blind to ASCII case and spacing. It costs a small part of what tokenising would.
inline Key text_key(Text text, Arena scratch) {
  Growing<Byte> kept = scratch.growing<Byte>(text.size() + sizeof(Key));
  for (const Byte byte : text) {
    kept.push_if(byte > ' ', byte);
  }
  for (Byte& byte : kept.items()) {
    byte = byte >= 'A' && byte <= 'Z' ? byte | 0x20 : byte;
  }
  store(kept.rest().data(), Key{0});
  Key key = filter_step;
  for (size_t position = 0; position < kept.size; position += sizeof(Key)) {
    key = mix(key ^ load<Key>(&kept.room[position]), filter_salt);
  }
  return key;
}

}  // namespace shallows
