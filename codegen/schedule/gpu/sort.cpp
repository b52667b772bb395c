#include "codegen/schedule/gpu/sort.h"

#include <algorithm>
#include <bit>
#include <optional>
#include <utility>

#include "codegen/loops/operations.h"
#include "codegen/schedule/common/rows.h"
#include "codegen/schedule/gpu/schedules.h"
#include "core/ops/sorting.h"

namespace spanlight::codegen::gpu {
namespace {

/// How many runs a round merges. Those of the first are single elements, which take no search.
constexpr int64_t kFirstFanIn = 256;
constexpr int64_t kFanIn = 16;

struct Round {
  /// The length of the sorted runs that it starts from, and how many of them become one.
  int64_t width = 1;
  int64_t fan_in = 1;
  /// Each row's positions in their order so far. The first round reads none, and the last writes none.
  std::optional<Scratch> from;
  std::optional<Scratch> to;
};

class Sorter {
 public:
  Sorter(ProgramBuilder& builder, const Sorting& sorting)
      : builder_(&builder), sorting_(&sorting), length_(sorting.length) {}

  void write(const Target& target) const {
    const int64_t elements = sorting_->rows * length_;
    Round round;
    std::optional<Scratch> spare;
    do {
      round.fan_in = std::min(round.width == 1 ? kFirstFanIn : kFanIn, ceil_divide(length_, round.width));
      round.to.reset();
      if (round.width * round.fan_in < length_)
        round.to = spare ? *spare : Scratch(*builder_, AddressSpace::Temporary, DType::Int64, elements);
      launch_over(*builder_, elements, target,
                  [&](const Index& element) { merge(round, element / length_, element % length_); });
      spare = std::exchange(round.from, round.to);
      round.width *= round.fan_in;
    } while (round.width < length_);
  }

 private:
  Index position_at(const Round& round, const Index& row, const Index& place) const {
    return round.from ? as_index(round.from->get((row * length_) + place), {0, length_ - 1}) : place;
  }

  /// How many elements of the run at `start` precede the one at position `own`, found bit by bit.
  Expr count_before(const Round& round, const Index& row, const Index& start, const Index& own) const {
    const Expr width = builder_->integer(round.width);
    const Variable count(width.like(0), 1);
    builder_->loop(0, std::bit_width(static_cast<uint64_t>(round.width)), [&](const Index& halvings) {
      const Expr more =
          count.get() + apply(Opcode::ShiftRight, {width, cast(builder_->value(halvings), DType::Int64)});
      const Index last = start + as_index(more, {1, (2 * round.width) - 1}) - 1;
      builder_->branch(more <= width, [&] {
        if_below(*builder_, last, length_, [&](const Index& place) {
          const Expr is_before = sorting_->precedes(row, position_at(round, row, place), own);
          count.set(select(is_before, more, count.get()));
        });
      });
    });
    return count.get();
  }

  void merge(const Round& round, const Index& row, const Index& place) const {
    const int64_t merged = round.width * round.fan_in;
    const Index start = (place / merged) * merged;
    const Index own = position_at(round, row, place);
    const Variable rank(cast(builder_->value(start), DType::Int64), 1);
    builder_->loop(0, round.fan_in, [&](const Index& run) {
      const Expr count = count_before(round, row, start + (run * round.width), own);
      rank.set(rank.get() + count);
    });
    const Index new_place = as_index(rank.get(), {0, length_ - 1});
    if (!round.to) return sorting_->finish(row, new_place, own);
    round.to->set((row * length_) + new_place, cast(builder_->value(own), DType::Int64));
  }

  ProgramBuilder* builder_;
  const Sorting* sorting_;
  int64_t length_;
};

}  // namespace

void launch_merge_sort(ProgramBuilder& builder, const Sorting& sorting, const Target& target) {
  Sorter(builder, sorting).write(target);
}

void launch_sort(KernelWriter& writer, const Node& anchor, const Target& target) {
  ProgramBuilder& builder = writer.builder();
  const int64_t axis = anchor.attributes["axis"].integer();
  const Dimensions across = split_rows(anchor.type(), {axis}).across;
  const int64_t length = writer.type(anchor.inputs[0]).shape[axis];
  const SortedPlaces places = sorted_places(anchor.attributes, length);
  const auto at = [&](const Index& row, const Index& place) {
    Point point = moved(writer.point(Coordinates(anchor.type().rank())), across, row);
    point.at[axis] = place;
    return point;
  };
  const auto precedes = [&](const Index& row, const Index& first, const Index& second) {
    Expr x = writer.element(anchor.inputs[0], at(row, first));
    Expr y = writer.element(anchor.inputs[0], at(row, second));
    if (anchor.attributes["descending"].flag()) std::swap(x, y);
    const auto is_less = [](Expr left, Expr right) {
      return (left < right) | (is_nan(right) & !is_nan(left));
    };
    const Expr wins = is_less(x, y);
    const Expr loses = is_less(y, x);
    return wins | (builder.less(first, second) & !loses);
  };
  const auto finish = [&](const Index& row, const Index& place, const Index& position) {
    builder.branch(builder.inside(place - places.start, places.count), [&] {
      writer.finish_element(anchor, at(row, place - places.start),
                            cast(builder.value(position), DType::Int64));
    });
  };
  launch_merge_sort(builder, {count_of(across), length, precedes, finish}, target);
}

}  // namespace spanlight::codegen::gpu
