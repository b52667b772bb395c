// Deals out work to a GPU's items: an element to each item, or a row to each team of items.
#pragma once

#include <cstdint>
#include <functional>

#include "codegen/loops/builder.h"
#include "codegen/schedule/gpu/schedule.h"
#include "core/ir/formula.h"

namespace spanlight::codegen::gpu {

/// So many neighbours of 32 bits make the widest load or store.
inline constexpr int64_t kRun = 4;

using VisitPosition = ProgramBuilder::LoopBody;

/// Visits a position that is not negative if it is below `end`, and lets index arithmetic know that it is.
void if_below(ProgramBuilder& builder, const Index& position, int64_t end, const VisitPosition& visit);
/// Adds a launch in which neighbouring items visit neighbouring positions.
void launch_over(ProgramBuilder& builder, int64_t count, const Target& target, const VisitPosition& visit);
/// The same, but where there are positions enough, an item takes up to `longest_run` neighbours, so that its
/// accesses can be wide. That is a power of two.
void launch_over_runs(ProgramBuilder& builder, int64_t count, int64_t longest_run, const Target& target,
                      const VisitPosition& visit);

/// Scratch memory for values of a compute type.
class Scratch {
 public:
  Scratch(ProgramBuilder& builder, AddressSpace space, DType dtype, int64_t elements);
  Expr get(const Index& index) const;
  void set(const Index& index, Expr value) const;
  Expr address(const Index& index) const;

 private:
  ProgramBuilder* builder_;
  DType dtype_;
  size_t buffer_;
};

/// How work-groups share `rows` rows of `length` elements. A team lies within one group.
struct Teams {
  int64_t rows = 1;
  int64_t length = 1;
  /// Whether a row's elements are neighbours in memory. If so, a team's items are neighbours; if not, the
  /// items that have the same place in their teams are. Either way, neighbours read neighbours.
  bool is_contiguous = true;
  /// Powers of two: the items in a team, and the teams in a group.
  int64_t size = 1;
  int64_t per_group = 1;
  /// How many teams work on each row.
  int64_t pieces = 1;
  /// Whether the members that share a warp combine their values by shuffles.
  bool shuffles = false;

  int64_t groups() const { return ceil_divide(rows, per_group) * pieces; }
};

/// One team for each row. Few rows get larger teams and smaller groups, so that they reach more compute
/// units.
Teams form_teams(int64_t rows, int64_t length, bool is_contiguous, const Target& target);

/// One work-item as a member of its team.
class Member {
 public:
  using Term = std::function<Expr(const Index& position)>;

  Member(ProgramBuilder& builder, const Teams& teams, const Index& group, const Index& item);

  /// Spare teams repeat the last row, since all items must reach each barrier.
  const Index& row() const { return row_; }
  Expr has_row() const { return has_row_; }
  const Index& piece() const { return piece_; }
  /// Its number within the team.
  const Index& place() const { return place_; }

  /// Visits this member's share of the row, unless its team is spare.
  void for_each(const VisitPosition& visit) const;
  /// Runs `body` in one member of each team that is not spare.
  void once(const ProgramBuilder::Body& body) const;

  // All items of the group must call the next three together.
  /// Combines the terms of the team's piece of the row.
  Expr reduce(Primitive reduction, DType dtype, const Term& term) const;
  /// Combines one value from each member.
  Expr reduce(Primitive reduction, Expr value) const;
  /// Combines the values of the members before this one.
  Expr reduce_earlier(Primitive reduction, Expr value) const;

 private:
  int64_t steps() const { return ceil_divide(teams_.length, teams_.size * teams_.pieces); }
  Index position_at(const Index& step) const;
  Index slot_of(const Index& place) const;
  Expr term_at(const Index& step, Expr identity, const Term& term) const;
  Expr reduce_by_shuffles(Primitive reduction, Expr value) const;
  Scratch publish(Expr value) const;

  ProgramBuilder* builder_;
  Teams teams_;
  /// Within the group.
  Index team_;
  Index place_;
  Index piece_;
  Index row_;
  Expr has_row_;
};

void launch_teams(ProgramBuilder& builder, const Teams& teams,
                  const std::function<void(const Member&)>& body);

}  // namespace spanlight::codegen::gpu
