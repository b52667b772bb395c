#include "codegen/schedule/gpu/teams.h"

#include <algorithm>
#include <bit>
#include <numeric>

#include "codegen/loops/operations.h"
#include "codegen/loops/warps.h"
#include "codegen/schedule/common/formula_lowering.h"
#include "codegen/schedule/common/storage.h"

namespace spanlight::codegen::gpu {
namespace {

/// As many neighbours as a GPU serves with one memory transaction, and with the least that it fetches.
constexpr int64_t kCoalescedItems = 32;
constexpr int64_t kItemsInSector = 8;
/// A compute unit with fewer waits for memory most of the time.
constexpr int64_t kItemsPerComputeUnit = 128;
/// How many steps' loads a member has in flight.
constexpr int64_t kStepsInFlight = 4;
/// With fewer elements for each member, a team spends more time combining than reading.
constexpr int64_t kElementsPerMember = 8;
/// How many values one item combines between two barriers.
constexpr int64_t kFanIn = 16;
/// The rounding error of a float sum grows with its length, so a long one is a sum of short ones.
constexpr int64_t kLongestSum = 64;
/// A row program has up to three reductions, each of which may keep an 8-byte value for every item.
constexpr int64_t kLocalBytesPerItem = 24;

int64_t power_of_two_from(int64_t count) {
  return static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(count)));
}

}  // namespace

void if_below(ProgramBuilder& builder, const Index& position, int64_t end, const VisitPosition& visit) {
  const Expr holds = builder.less(position, end);
  builder.branch(holds,
                 [&] { visit(holds.always() ? position : as_index(builder.value(position), {0, end - 1})); });
}

void launch_over(ProgramBuilder& builder, int64_t count, const Target& target, const VisitPosition& visit) {
  int64_t group_size = target.group_size;
  while (group_size > kWarp && ceil_divide(count, group_size) < target.compute_units) group_size /= 2;
  builder.launch(ceil_divide(count, group_size), group_size, [&](const Index& group, const Index& item) {
    if_below(builder, (group * group_size) + item, count, visit);
  });
}

void launch_over_runs(ProgramBuilder& builder, int64_t count, int64_t longest_run, const Target& target,
                      const VisitPosition& visit) {
  int64_t run = std::gcd(count, longest_run);
  while (run > 1 && count / run < target.compute_units * kItemsPerComputeUnit) run /= 2;
  launch_over(builder, count / run, target, [&](const Index& number) {
    for (int64_t within = 0; within < run; ++within) visit((number * run) + within);
  });
}

Scratch::Scratch(ProgramBuilder& builder, AddressSpace space, DType dtype, int64_t elements)
    : builder_(&builder),
      dtype_(dtype),
      buffer_(builder.add_buffer(
          buffer_for(cat("scratch", builder.program().buffers.size()), space, {dtype, {elements}, {}}))) {}

Expr Scratch::get(const Index& index) const { return widen(load(builder_->address(buffer_), index), dtype_); }

void Scratch::set(const Index& index, Expr value) const {
  store(builder_->address(buffer_), index, narrow(value, dtype_));
}

Expr Scratch::address(const Index& index) const { return offset(builder_->address(buffer_), index); }

Teams form_teams(int64_t rows, int64_t length, bool is_contiguous, const Target& target) {
  int64_t items = target.group_size;
  while (items > 1 && items * kLocalBytesPerItem > target.local_bytes) items /= 2;
  const int64_t side_by_side =
      is_contiguous ? 1 : std::min({power_of_two_from(rows), kCoalescedItems, items});
  const int64_t size =
      std::min(items / side_by_side, power_of_two_from(ceil_divide(length, kElementsPerMember)));
  Teams teams{rows, length, is_contiguous, size, std::min(items / size, power_of_two_from(rows))};
  const int64_t narrowest = std::min(side_by_side, kItemsInSector);
  const auto has_idle_units = [&] { return teams.groups() < target.compute_units; };
  while (has_idle_units() && teams.size < std::min(length, items / narrowest) &&
         rows * teams.size < target.compute_units * kItemsPerComputeUnit) {
    teams.size *= 2;
    teams.per_group = std::min(teams.per_group, items / teams.size);
  }
  while (has_idle_units() && teams.per_group > narrowest) teams.per_group /= 2;
  // Few short rows lie in a cache, where reading less than a sector at a time does no harm.
  const bool are_short = length <= teams.size * kElementsPerMember;
  while (are_short && 2 * teams.groups() < target.compute_units && teams.per_group > 1) teams.per_group /= 2;
  teams.per_group = std::max(teams.per_group, std::min(kWarp, items) / teams.size);
  teams.shuffles = target.has_warps && items >= kWarp;
  return teams;
}

Member::Member(ProgramBuilder& builder, const Teams& teams, const Index& group, const Index& item)
    : builder_(&builder),
      teams_(teams),
      team_(teams.is_contiguous ? item / teams.size : item % teams.per_group),
      place_(teams.is_contiguous ? item % teams.size : item / teams.per_group),
      piece_(group % teams.pieces) {
  const Index row = ((group / teams.pieces) * teams.per_group) + team_;
  row_ = builder.minimum(row, teams.rows - 1);
  has_row_ = builder.less(row, teams.rows);
}

Index Member::position_at(const Index& step) const {
  return (((step * teams_.pieces) + piece_) * teams_.size) + place_;
}

Index Member::slot_of(const Index& place) const {
  return teams_.is_contiguous ? (team_ * teams_.size) + place : (place * teams_.per_group) + team_;
}

void Member::for_each(const VisitPosition& visit) const {
  builder_->branch(has_row_, [&] {
    builder_->loop(0, steps(),
                   [&](const Index& step) { if_below(*builder_, position_at(step), teams_.length, visit); });
  });
}

void Member::once(const ProgramBuilder::Body& body) const {
  builder_->branch(has_row_ & builder_->less(place_, 1), body);
}

/// Past the row's end it reads the last element again, since a branch would keep loads from overlapping.
Expr Member::term_at(const Index& step, Expr identity, const Term& term) const {
  const Index position = position_at(step);
  const Expr value = term(builder_->minimum(position, teams_.length - 1));
  return select(builder_->less(position, teams_.length), value, identity);
}

Expr Member::reduce(Primitive reduction, DType dtype, const Term& term) const {
  const Expr identity = identity_of(*builder_, reduction, dtype);
  // Combines `count` steps from `first` on, in blocks of `block` steps.
  const std::function<Expr(const Index&, int64_t, int64_t)> fold = [&](const Index& first, int64_t count,
                                                                       int64_t block) {
    const Variable total(identity, 1);
    const auto add = [&](Expr value) { total.set(combine(reduction, total.get(), value)); };
    const int64_t unrolled = block > 1 ? 1 : std::clamp<int64_t>(count, 1, kStepsInFlight);
    builder_->loop(0, ceil_divide(count, block * unrolled), [&](const Index& turn) {
      if (block > 1) return add(fold(first + (turn * block), block, block / kLongestSum));
      builder_->unrolled_loop(unrolled, [&](const Index& step) {
        add(term_at(first + (turn * unrolled) + step, identity, term));
      });
    });
    return total.get();
  };
  int64_t block = 1;
  while (is_float(dtype) && reduction == Primitive::Add && steps() > 2 * kLongestSum * block)
    block *= kLongestSum;
  return reduce(reduction, fold(0, steps(), block));
}

Scratch Member::publish(Expr value) const {
  const Scratch values(*builder_, AddressSpace::Local, value.dtype(), teams_.size * teams_.per_group);
  values.set(slot_of(place_), value);
  builder_->barrier();
  return values;
}

Expr Member::reduce_by_shuffles(Primitive reduction, Expr value) const {
  const int64_t stride = teams_.is_contiguous ? 1 : teams_.per_group;
  const int64_t in_warp = std::clamp<int64_t>(kWarp / stride, 1, teams_.size);
  for (int64_t distance = 1; distance < in_warp; distance *= 2)
    value = combine(reduction, value, shuffle(value, distance * stride));
  if (in_warp == teams_.size) return value;
  const Scratch values = publish(value);
  const Variable total(values.get(slot_of(0)), 1);
  builder_->unrolled_loop((teams_.size / in_warp) - 1, [&](const Index& warp) {
    total.set(combine(reduction, total.get(), values.get(slot_of((warp + 1) * in_warp))));
  });
  return total.get();
}

Expr Member::reduce(Primitive reduction, Expr value) const {
  if (teams_.size == 1) return value;
  if (teams_.shuffles) return reduce_by_shuffles(reduction, value);
  const Scratch values = publish(value);
  for (int64_t count = teams_.size; count > 1;) {
    const int64_t fan_in = std::min(count, kFanIn);
    count /= fan_in;
    if_below(*builder_, place_, count, [&](const Index& place) {
      const Variable total(values.get(slot_of(place)), 1);
      builder_->unrolled_loop(fan_in - 1, [&](const Index& other) {
        total.set(combine(reduction, total.get(), values.get(slot_of(place + ((other + 1) * count)))));
      });
      values.set(slot_of(place), total.get());
    });
    builder_->barrier();
  }
  return values.get(slot_of(0));
}

Expr Member::reduce_earlier(Primitive reduction, Expr value) const {
  const Scratch values = publish(value);
  const Variable total(identity_of(*builder_, reduction, value.dtype()), 1);
  builder_->loop(0, place_, [&](const Index& earlier) {
    total.set(combine(reduction, total.get(), values.get(slot_of(earlier))));
  });
  return total.get();
}

void launch_teams(ProgramBuilder& builder, const Teams& teams,
                  const std::function<void(const Member&)>& body) {
  builder.launch(teams.groups(), teams.size * teams.per_group,
                 [&](const Index& group, const Index& item) { body(Member(builder, teams, group, item)); });
}

}  // namespace spanlight::codegen::gpu
