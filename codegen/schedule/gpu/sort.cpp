// The GPU schedule of argsort: a merge sort with a launch for each round. Every work-item takes one element,
// and counts those that come before it in the sorted runs that the round merges.
#include <algorithm>
#include <bit>
#include <optional>
#include <utility>

#include "codegen/loops/operations.h"
#include "codegen/schedule/common/rows.h"
#include "codegen/schedule/gpu/schedules.h"
#include "codegen/schedule/gpu/teams.h"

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
  Sorter(KernelWriter& writer, const Node& anchor)
      : writer_(&writer),
        builder_(&writer.builder()),
        anchor_(&anchor),
        axis_(anchor.attributes["axis"].integer()),
        length_(anchor.type().shape[axis_]),
        across_(split_rows(anchor.type(), {axis_}).across) {}

  void write(const Target& target) const {
    const int64_t elements = anchor_->type().elements();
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
  Point at(const Index& row, const Index& place) const {
    Point point = moved(writer_->point(Coordinates(anchor_->type().rank())), across_, row);
    point.at[axis_] = place;
    return point;
  }

  Index position_at(const Round& round, const Index& row, const Index& place) const {
    return round.from ? as_index(round.from->get((row * length_) + place), {0, length_ - 1}) : place;
  }

  /// Of equal elements, the one at the earlier position comes first.
  Expr precedes(const Index& row, const Index& first, const Index& second) const {
    Expr x = writer_->element(anchor_->inputs[0], at(row, first));
    Expr y = writer_->element(anchor_->inputs[0], at(row, second));
    if (anchor_->attributes["descending"].flag()) std::swap(x, y);
    const auto is_less = [](Expr left, Expr right) {
      return (left < right) | (is_nan(right) & !is_nan(left));
    };
    const Expr wins = is_less(x, y);
    const Expr loses = is_less(y, x);
    return wins | (builder_->less(first, second) & !loses);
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
          const Expr is_before = precedes(row, position_at(round, row, place), own);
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
    const Expr position = cast(builder_->value(own), DType::Int64);
    if (round.to) {
      round.to->set((row * length_) + new_place, position);
    } else {
      writer_->finish_element(*anchor_, at(row, new_place), position);
    }
  }

  KernelWriter* writer_;
  ProgramBuilder* builder_;
  const Node* anchor_;
  int64_t axis_;
  int64_t length_;
  Dimensions across_;
};

}  // namespace

void launch_sort(KernelWriter& writer, const Node& anchor, const Target& target) {
  Sorter(writer, anchor).write(target);
}

}  // namespace spanlight::codegen::gpu
