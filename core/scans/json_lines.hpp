// Checking lines of JSON and finding some fields in each, without building their objects.
//
// It vouches only for plain cases. Whatever it doubts (a broken line, but also NaN, half a surrogate pair or a field
// given twice) is left to a full parser.
#pragma once

#include "scans/json_values.hpp"

namespace shallows::json {

constexpr Offset absent = -1;
constexpr Offset doubtful = -1;
constexpr Offset blank = -2;

// What is noted of a field: where its value lies in the data, where a string's content was copied to, and whether an
// object has any field. Each starts as `absent`.
struct Notes {
  Offset start;
  Offset stop;
  Offset text_start;
  Offset text_stop;
  Offset filled;
};

// A path has a dot before each name. The first is empty and stands for the whole object, and every path's parent is
// listed too.
class LineScan {
 public:
  LineScan(Text padded, Texts paths, Span<Byte> contents) : data_(padded), paths_(paths), contents_(contents) {}

  // Returns where the line's object closes, or `doubtful`, or `blank`.
  Offset read_line(size_t start, Span<Notes> notes) {
    Cursor cursor{&data_[start], &contents_[copied_]};
    skip_spaces(cursor);
    if (*cursor.next != '{' || copied_ > start) {
      return *cursor.next == '\n' ? blank : doubtful;
    }
    const bool is_plain = read_object(cursor, notes);
    copied_ = cursor.out - contents_.data();
    return is_plain && *cursor.next == '\n' ? notes[0].stop - 1 : doubtful;
  }

 private:
  static constexpr size_t deepest = 62;
  static constexpr size_t no_path = ~size_t{0};

  struct Container {
    size_t path;
    Byte closing;
  };

  SHALLOWS_INLINE bool read_object(Cursor& cursor, Span<Notes> notes) const {
    Container open[deepest];
    size_t depth = 0;
    for (size_t path = 0;;) {
      const Byte first = *cursor.next;
      bool expects_value = false;
      if (path != no_path) {
        notes[path].start = place_of(cursor);
      }
      if (first != '{' && first != '[') {
        if (!read_leaf(cursor, path == no_path ? nullptr : &notes[path])) {
          return false;
        }
      } else if (depth < deepest) {
        open[depth++] = {path, static_cast<Byte>(first == '{' ? '}' : ']')};
        ++cursor.next;
        skip_spaces(cursor);
        expects_value = *cursor.next != open[depth - 1].closing;
      } else {
        return false;
      }
      while (!expects_value) {
        skip_spaces(cursor);
        if (depth == 0) {
          return true;
        }
        expects_value = cursor.accept(',');
        if (!expects_value && !close(open[--depth], cursor, notes)) {
          return false;
        }
      }
      skip_spaces(cursor);
      path = no_path;
      if (open[depth - 1].closing == '}' && !read_name(open[depth - 1].path, cursor, notes, path)) {
        return false;
      }
    }
  }

  // A string's content is kept only if it is noted.
  SHALLOWS_INLINE bool read_leaf(Cursor& cursor, Notes* notes) const {
    Byte* const content = cursor.out;
    const bool is_string = cursor.accept('"');
    const bool is_plain = is_string ? read_string(cursor) : read_scalar(cursor);
    if (notes == nullptr) {
      cursor.out = content;
      return is_plain;
    }
    notes->stop = place_of(cursor);
    if (is_string) {
      notes->text_start = content - contents_.data();
      notes->text_stop = cursor.out - contents_.data();
    }
    return is_plain;
  }

  SHALLOWS_INLINE bool close(const Container& container, Cursor& cursor, Span<Notes> notes) const {
    const bool is_closed = cursor.accept(container.closing);
    if (container.path != no_path) {
      notes[container.path].stop = place_of(cursor);
    }
    return is_closed;
  }

  // Up to the field's value. It sets `path` if the field is wanted.
  SHALLOWS_INLINE bool read_name(size_t parent, Cursor& cursor, Span<Notes> notes, size_t& path) const {
    Byte* const content = cursor.out;
    const bool is_plain = cursor.accept('"') && read_string(cursor);
    if (parent != no_path) {
      notes[parent].filled = 1;
      path = child_of(paths_[parent], {content, cursor.out});
    }
    cursor.out = content;
    skip_spaces(cursor);
    const bool has_colon = cursor.accept(':');
    skip_spaces(cursor);
    return is_plain && has_colon && (path == no_path || notes[path].start == absent);
  }

  size_t child_of(Text parent, Text name) const {
    for (size_t place = 1; place < paths_.size(); ++place) {
      const Text path = paths_[place];
      if (path.size() == parent.size() + 1 + name.size() && path[parent.size()] == '.' &&
          std::equal(name.begin(), name.end(), path.last(name.size()).begin()) &&
          std::equal(parent.begin(), parent.end(), path.begin())) {
        return place;
      }
    }
    return no_path;
  }

  Offset place_of(const Cursor& cursor) const { return cursor.next - data_.data(); }

  Text data_;
  Texts paths_;
  Span<Byte> contents_;
  size_t copied_ = 0;
};

}  // namespace shallows::json
