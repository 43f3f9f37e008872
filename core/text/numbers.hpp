// Decimal numbers in cells of text. The C library only ever sees digits and an exponent, which no locale changes.
#pragma once

#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <string_view>

#include "base/arena.hpp"

namespace shallows {

// digits · 10^exponent, correctly rounded. The text needs room for the exponent.
inline double decimal_value(Growing<char> digits, long long exponent) {
  std::snprintf(digits.rest().data(), digits.rest().size(), "e%lld", exponent);
  return std::strtod(digits.room.data(), nullptr);
}

// The value of a cell such as " -1.5e3", and NaN for any other.
inline double read_number(Text cell, Arena scratch) {
  constexpr size_t exponent_room = 24;
  constexpr long long huge_exponent = 1'000'000'000'000;
  size_t position = 0;
  const auto accept = [&](std::string_view choices) {
    const bool is_there =
        position < cell.size() && choices.find(static_cast<char>(cell[position])) != std::string_view::npos;
    position += is_there;
    return is_there;
  };
  const auto accept_all = [&](std::string_view choices) {
    const size_t start = position;
    while (accept(choices)) {
    }
    return cell.subspan(start, position - start);
  };
  const auto accept_sign = [&] { return accept("+-") && cell[position - 1] == '-' ? -1 : 1; };
  constexpr std::string_view spaces = " \t\n\v\f\r";
  constexpr std::string_view figures = "0123456789";

  accept_all(spaces);
  const int sign = accept_sign();
  const Text whole = accept_all(figures);
  const Text fraction = accept(".") ? accept_all(figures) : Text{};
  bool is_number = whole.size() + fraction.size() > 0;
  long long exponent = 0;
  if (accept("eE")) {
    const int exponent_sign = accept_sign();
    const Text written = accept_all(figures);
    is_number &= !written.empty();
    for (const Byte figure : written) {
      exponent = std::min(10 * exponent + (figure - '0'), huge_exponent);
    }
    exponent *= exponent_sign;
  }
  accept_all(spaces);
  if (!is_number || position < cell.size()) {
    return NAN;
  }
  Growing<char> digits = scratch.growing<char>(cell.size() + exponent_room);
  for (const Text part : {whole, fraction}) {
    for (const Byte figure : part) {
      digits.push(static_cast<char>(figure));
    }
  }
  return sign * decimal_value(digits, exponent - static_cast<long long>(fraction.size()));
}

// The fewest digits that read back as a finite, positive `value`, and the power of ten of the first.
inline std::pair<Span<const char>, int> shortest_digits(double value, Arena& arena) {
  constexpr size_t room = 48;
  // Any 15 digits survive being a double, unless that is subnormal.
  for (int count = std::isnormal(value) ? 15 : 1;; ++count) {
    char printed[room];
    std::snprintf(printed, room, "%.*e", count - 1, value);
    Growing<char> digits = arena.growing<char>(room);
    const char* next = printed;
    for (; *next != 'e'; ++next) {
      digits.push_if(*next >= '0' && *next <= '9', *next);
    }
    const int power = static_cast<int>(std::strtol(next + 1, nullptr, 10));
    const auto read_back = [&] { return decimal_value(digits, power - count + 1); };
    // Above a power of two the next double is twice as far, so rounding up may do where the nearest digits do not.
    if (char& last = digits.items().back(); read_back() < value && last != '9') {
      ++last;
    }
    if (count == 17 || read_back() == value) {
      while (digits.room[digits.size - 1] == '0') {
        --digits.size;
      }
      return {digits.items(), power};
    }
  }
}

// One spelling for each value, by which 3.0 is 3. Saved models hold the keys of these, so it may not change.
inline Text spell_number(double value, Arena& arena) {
  Growing<Byte> out = arena.growing<Byte>(32);
  const auto write = [&](std::string_view text) {
    for (const char character : text) {
      out.push(character);
    }
  };
  write(std::signbit(value) ? "-" : "");
  if (value == 0 || std::isinf(value)) {
    write(value == 0 ? "0" : "inf");
    return out.items();
  }
  const auto [digits, power] = shortest_digits(std::abs(value), arena);
  const bool is_plain = power >= -6 && power < 10;
  const int units = is_plain ? power : 0;  // The place in `digits` of the last one before the point.
  const int count = static_cast<int>(digits.size());
  for (int place = std::min(units, 0); place < std::max(count, units + 1); ++place) {
    write(place == units + 1 ? "." : "");
    out.push(place >= 0 && place < count ? digits[place] : '0');
  }
  if (!is_plain) {
    char exponent[16];
    std::snprintf(exponent, sizeof exponent, "e%+d", power);
    write(exponent);
  }
  return out.items();
}

}  // namespace shallows
