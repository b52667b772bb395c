// The schedule of argsort: a stable merge sort of each row's positions, from runs of one upwards.
#include <bit>

#include "codegen/loops/operations.h"
#include "codegen/schedule/common/sweep.h"
#include "codegen/schedule/cpu/schedules.h"

namespace spanlight::codegen {
namespace {

class RowSorter {
 public:
  RowSorter(KernelWriter& writer, const Node& anchor, Point row)
      : writer_(&writer),
        builder_(&writer.builder()),
        anchor_(&anchor),
        row_(std::move(row)),
        axis_(anchor.attributes["axis"].integer()),
        length_(anchor.type().shape[axis_]) {}

  /// `orders` has room for two rows of positions. Each round merges from one into the other.
  void write(Expr orders) {
    const auto order = [&](const Index& round) { return offset(orders, (round % 2) * length_); };
    const auto rounds = static_cast<int64_t>(std::bit_width(static_cast<uint64_t>(length_ - 1)));
    builder_->loop(0, length_, [&](const Index& place) { store(orders, place, builder_->value(place)); });
    builder_->loop(0, rounds, [&](const Index& round) {
      merge_runs(order(round), order(round + 1),
                 apply(Opcode::ShiftLeft, {builder_->integer(1), builder_->value(round)}));
    });
    builder_->loop(0, length_, [&](const Index& place) {
      writer_->finish_element(*anchor_, at(place), load(order(rounds), place));
    });
  }

 private:
  Point at(const Index& place) const {
    Point point = row_;
    point.at[axis_] = place;
    return point;
  }

  Index within_row(Expr place) const {
    return as_index(minimum(place, builder_->integer(length_ - 1)), {0, length_ - 1});
  }

  /// Whether the element at position `first` must come before the one at `second`.
  Expr precedes(Expr first, Expr second) const {
    if (anchor_->attributes["descending"].flag()) std::swap(first, second);
    const Expr x = writer_->element(anchor_->inputs[0], at(within_row(first)));
    const Expr y = writer_->element(anchor_->inputs[0], at(within_row(second)));
    return (x < y) | (is_nan(y) & !is_nan(x));
  }

  void merge_runs(Expr from, Expr to, Expr width) const {
    const Expr length = builder_->integer(length_);
    const Variable left(length.like(0), 1);
    const Variable right(length.like(0), 1);
    builder_->loop(0, length_, [&](const Index& place) {
      const Expr start = builder_->value(place) & (width * width.like(-2));
      builder_->branch(equal(start, builder_->value(place)), [&] {
        left.set(start);
        right.set(start + width);
      });
      const Expr from_left = load(from, within_row(left.get()));
      const Expr from_right = load(from, within_row(right.get()));
      const Expr has_right = right.get() < minimum(start + width + width, length);
      const Expr takes_right =
          has_right & (equal(left.get(), start + width) | precedes(from_right, from_left));
      store(to, place, select(takes_right, from_right, from_left));
      left.set(left.get() + cast(!takes_right, DType::Int64));
      right.set(right.get() + cast(takes_right, DType::Int64));
    });
  }

  KernelWriter* writer_;
  ProgramBuilder* builder_;
  const Node* anchor_;
  Point row_;
  int64_t axis_;
  int64_t length_;
};

}  // namespace

LoopProgram schedule_sort(const KernelSource& source, const Node& anchor) {
  KernelWriter writer(source);
  ProgramBuilder& builder = writer.builder();
  const TensorType& type = anchor.type();
  const int64_t axis = anchor.attributes["axis"].integer();
  Dimensions across = dimensions_of(type);
  std::erase_if(across, [&](const Dimension& dimension) { return dimension.axis == axis; });
  builder.describe("Schedule: a merge sort of each row");
  const size_t orders =
      builder.add_buffer({"orders", AddressSpace::Temporary, DType::Int64, 2 * type.elements()});
  sweep_in_parallel(
      builder, scalar_sweep(across), type.rank(), type.shape[axis], [&](const Point& row, const Index& step) {
        RowSorter(writer, anchor, row).write(offset(builder.address(orders), step * (2 * type.shape[axis])));
      });
  return builder.finish();
}

}  // namespace spanlight::codegen
