// The GPU schedule of scatter. Updates may meet in one element, and their order counts, so atomic operations
// would give other bits on every run. The places of the indices are sorted by the element that they pick
// instead, and one item applies all the updates of an element, in their order.
#include <bit>

#include "codegen/loops/operations.h"
#include "codegen/schedule/common/elements.h"
#include "codegen/schedule/common/rows.h"
#include "codegen/schedule/gpu/schedules.h"
#include "codegen/schedule/gpu/sort.h"
#include "core/runtime/in_place.h"

namespace spanlight::codegen::gpu {
namespace {

/// One item goes through so many sooner than they are sorted.
constexpr int64_t kFewIndices = 32;

class ScatterWriter {
 public:
  ScatterWriter(KernelWriter& writer, const Node& anchor, const TensorType& updates, const Target& target)
      : writer_(&writer),
        builder_(&writer.builder()),
        anchor_(&anchor),
        target_(&target),
        rank_(updates.rank()),
        first_axis_(anchor.attributes["axis"].integer()),
        indexed_axes_(std::ssize(anchor.inputs) - 2) {
    Axes among_indices;
    for (int64_t axis = 0; axis < rank_ - (anchor.type().rank() - indexed_axes_); ++axis)
      among_indices.push_back(first_axis_ + axis);
    dimensions_ = split_rows(updates, among_indices);
    count_ = count_of(dimensions_.along);
  }

  void write() const {
    if (count_ > kFewIndices) return write_sorted();
    launch_over(*builder_, count_of(dimensions_.across), *target_, [&](const Index& free) {
      builder_->loop(0, count_,
                     [&](const Index& position) { write_update(*writer_, *anchor_, at(free, position)); });
    });
  }

 private:
  /// An update, by its position along the axes that no index picks, and among the indices.
  Point at(const Index& free, const Index& position) const {
    return moved(moved(writer_->point(Coordinates(rank_)), dimensions_.across, free), dimensions_.along,
                 position);
  }

  Scratch table() const { return {*builder_, AddressSpace::Temporary, DType::Int64, count_}; }

  /// A number for the element that the indices at a position pick.
  Expr key_of(const Index& position) const {
    const Coordinates picked = writer_->indexed(*anchor_, 2, at(0, position)).at;
    const auto coordinates = picked.begin() + first_axis_;
    const auto sizes = anchor_->type().shape.begin() + first_axis_;
    const Index key = flatten({coordinates, coordinates + indexed_axes_}, {sizes, sizes + indexed_axes_});
    return cast(builder_->value(key), DType::Int64);
  }

  void write_sorted() const {
    builder_->describe(
        "Schedule: a copy, a sort of the indices, and an item for each element that they pick");
    const Scratch keys = table();
    const Scratch sorted_keys = table();
    const Scratch positions = table();
    launch_over(*builder_, count_, *target_,
                [&](const Index& position) { keys.set(position, key_of(position)); });
    const auto precedes = [&](const Index&, const Index& first, const Index& second) {
      const Expr x = keys.get(first);
      const Expr y = keys.get(second);
      return (x < y) | (equal(x, y) & builder_->less(first, second));
    };
    const auto finish = [&](const Index&, const Index& place, const Index& position) {
      sorted_keys.set(place, keys.get(position));
      positions.set(place, cast(builder_->value(position), DType::Int64));
    };
    launch_merge_sort(*builder_, {1, count_, precedes, finish}, *target_);
    const int64_t free_count = count_of(dimensions_.across);
    launch_over(*builder_, count_ * free_count, *target_, [&](const Index& item) {
      for_each_equal(sorted_keys, item / free_count, [&](const Index& place) {
        write_update(*writer_, *anchor_,
                     at(item % free_count, as_index(positions.get(place), {0, count_ - 1})));
      });
    });
  }

  /// Where `first` is the first place of its key, visits all places of that key. The last is found bit by
  /// bit.
  void for_each_equal(const Scratch& keys, const Index& first, const VisitPosition& visit) const {
    const Expr key = keys.get(first);
    const Expr is_new = differ(key, keys.get(builder_->maximum(first - 1, 0)));
    builder_->branch(is_new | builder_->less(first, 1), [&] {
      const Variable last(cast(builder_->value(first), DType::Int64), 1);
      const int64_t bits = std::bit_width(static_cast<uint64_t>(count_));
      builder_->branch(equal(key, keys.get(builder_->minimum(first + 1, count_ - 1))), [&] {
        builder_->loop(0, bits, [&](const Index& bit) {
          const Expr shift = cast(builder_->value(Index(bits - 1) - bit), DType::Int64);
          const Expr further = last.get() + apply(Opcode::ShiftLeft, {builder_->integer(1), shift});
          if_below(*builder_, as_index(further, {0, 2 * count_}), count_, [&](const Index& place) {
            last.set(select(equal(keys.get(place), key), further, last.get()));
          });
        });
      });
      builder_->loop(first, as_index(last.get(), {0, count_ - 1}) + 1, visit, 1);
    });
  }

  KernelWriter* writer_;
  ProgramBuilder* builder_;
  const Node* anchor_;
  const Target* target_;
  /// Of the updates.
  int64_t rank_;
  int64_t first_axis_;
  int64_t indexed_axes_;
  RowDimensions dimensions_;
  /// The positions among the indices.
  int64_t count_ = 0;
};

}  // namespace

void launch_scatter(KernelWriter& writer, const Node& anchor, const Target& target) {
  if (!writer.builder().program().choices.contains(kInPlaceChoice))
    launch_copy(writer, anchor.inputs[0], target);
  const TensorType updates{anchor.type().dtype, updates_shape(writer.body(), anchor), {}};
  if (updates.elements() > 0) ScatterWriter(writer, anchor, updates, target).write();
}

}  // namespace spanlight::codegen::gpu
