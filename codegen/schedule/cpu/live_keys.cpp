#include "codegen/schedule/cpu/live_keys.h"

#include <limits>

#include "codegen/loops/operations.h"
#include "codegen/schedule/common/formula_lowering.h"
#include "codegen/schedule/common/sweep.h"
#include "codegen/schedule/cpu/product_block.h"

namespace spanlight::codegen {
namespace {

/// Reading this many keys costs less than a phase that finds the live ones.
constexpr int64_t kMostKeysReadWhole = 32;

}  // namespace

LiveKeys::LiveKeys(KernelWriter& writer, const Node& scoring, const Node& softmax, int64_t blocks,
                   int64_t lanes)
    : writer_(&writer),
      mask_(writer, scoring, softmax),
      keys_(softmax.type().shape.back()),
      lanes_(lanes),
      shape_(mask_.shape(softmax.type().rank())),
      tasks_(shape_.begin(), shape_.end() - 1) {
  if (shape_.back() <= kMostKeysReadWhole) return;
  if (tasks_.back() > 1) tasks_.back() = blocks;
  ProgramBuilder& builder = writer.builder();
  builder.describe("Keys: from the first to the last that the mask leaves");
  ranges_ = builder.add_buffer({"live", AddressSpace::Temporary, DType::Int32, 2 * element_count(tasks_)});
  builder.phase(element_count(tasks_), [&](const Index& task) { find_range(task); });
}

void LiveKeys::find_range(const Index& task) const {
  ProgramBuilder& builder = writer_->builder();
  const int64_t key_axis = std::ssize(shape_) - 1;
  const Sweep along{.inner = {{key_axis, keys_}}, .lanes = lanes_};
  const Expr hidden = builder.real(-std::numeric_limits<double>::infinity(), DType::Float32);
  const Variable first(builder.integer(keys_, DType::Int32), lanes_);
  const Variable last(builder.integer(-1, DType::Int32), lanes_);
  Coordinates row = unflatten(task, tasks_);
  const Portion queries(shape_.end()[-2], tasks_.back(), row.back());
  row.emplace_back(0);
  const auto scan_row = [&](const Index& query) {
    row.end()[-2] = query;
    // A finite penalty hides a key only where another has none.
    const Variable mildest(hidden, lanes_);
    sweep_in_order(builder, along, writer_->point(row), [&](const Point& point, const Index&) {
      const Expr penalty = mask_.penalty(point);
      mildest.set(select(point.mask & (mildest.get() < penalty), penalty, mildest.get()));
    });
    const Expr peak = combine_lanes(Primitive::Max, mildest.get());
    sweep_in_order(builder, along, writer_->point(row), [&](const Point& point, const Index&) {
      const Expr is_live = point.mask & !mask_.hides(point, peak);
      const Expr key = cast(builder.value(point.at.back()), DType::Int32);
      first.set(select(is_live, minimum(first.get(), key), first.get()));
      last.set(select(is_live, maximum(last.get(), key), last.get()));
    });
  };
  builder.loop(queries.begin, queries.end, scan_row, queries.most);
  const Expr end = combine_lanes(Primitive::Max, last.get()) + builder.integer(1, DType::Int32);
  store(builder.address(ranges_), task * 2, minimum(combine_lanes(Primitive::Min, first.get()), end));
  store(builder.address(ranges_), (task * 2) + 1, end);
}

KeyRange LiveKeys::of(const Coordinates& head, const Index& block) const {
  if (shape_.back() <= kMostKeysReadWhole) return {0, keys_};
  Coordinates at = head;
  at.push_back(block);
  const Index task = flatten(broadcast_source({at, {}}, tasks_).at, tasks_);
  const auto bound = [&](int64_t side) {
    return as_index(cast(load(writer_->builder().address(ranges_), (task * 2) + side), DType::Int64),
                    {0, keys_});
  };
  return {bound(0), bound(1)};
}

}  // namespace spanlight::codegen
