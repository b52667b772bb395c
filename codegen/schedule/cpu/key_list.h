// A task's list of integer keys, each with a position, and the code that sorts it stably.
#pragma once

#include "codegen/loops/operations.h"

namespace spanlight::codegen {

/// The list has two halves, and each step of a sort moves the entries from one into the other.
class KeyList {
 public:
  /// Positions lie below `capacity`, and a vector holds `lanes` keys.
  KeyList(ProgramBuilder& builder, DType key_dtype, int64_t capacity, int64_t lanes);

  /// A vector may reach past the last entry.
  void set(const Index& slot, Expr key, Expr position) const;
  Expr key(const Index& slot) const { return load(keys_, slot); }
  Expr position(const Index& slot) const { return load(positions_, slot); }

  /// Sorts the first `count` entries. Gives the slot where they then start.
  Index sort(const Index& count) const;

 private:
  void move(const Index& from, const Index& to) const { set(to, key(from), position(from)); }
  Index half_at(const Variable& start) const { return as_index(start.get(), {0, half_}); }

  void sort_by_ranks(const Index& count) const;
  void sort_by_digits(const Index& count, const Variable& start) const;
  /// The least and the greatest key.
  std::pair<Expr, Expr> extremes(const Index& count) const;

  ProgramBuilder* builder_;
  int64_t lanes_;
  /// The slots in a half.
  int64_t half_;
  Expr keys_;
  Expr positions_;
};

}  // namespace spanlight::codegen
