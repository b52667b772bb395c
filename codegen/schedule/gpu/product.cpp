// The GPU schedules of matmul and convolution. A convolution's matrix of patches never exists in memory:
// each work-group gathers the slab that it needs.
#include "codegen/loops/operations.h"
#include "codegen/schedule/common/contraction.h"
#include "codegen/schedule/common/storage.h"
#include "codegen/schedule/gpu/schedules.h"
#include "codegen/schedule/gpu/teams.h"
#include "codegen/schedule/gpu/tiling.h"

namespace spanlight::codegen::gpu {
namespace {

/// A product's operands as plain matrices, whose depth runs over all taps. They are zero beyond their edges.
class Matrices {
 public:
  Matrices(KernelWriter& writer, const Node& anchor)
      : builder_(&writer.builder()),
        product_(anchor.is("conv2d") ? convolution_product(writer, anchor) : matmul_product(writer, anchor)) {
    builder_->uses(MicroKernel::Fma);
  }

  const ProductShape& shape() const { return product_.shape; }
  DType dtype() const { return shape().sum_dtype; }
  int64_t depth() const { return shape().taps * shape().depth; }

  /// Whether neighbours along the depth are neighbours in memory.
  bool is_left_along_depth() const { return product_.depth_stride == 1; }
  bool is_right_along_depth() const { return product_.right(0, 0, 1, 0) - product_.right(0, 0, 0, 0) == 1; }

  Expr left(const Index& batch, const Index& row, const Index& step) const {
    const RowStart start = product_.left(batch, row, step / shape().depth);
    const Expr is_term = builder_->less(step, depth());
    const Expr mask = builder_->less(row, shape().rows) & start.is_inside & is_term;
    const Index offset = start.offset + ((step % shape().depth) * product_.depth_stride);
    const Expr element = decode_left(shape(), load(product_.left_data(), offset, mask));
    // Beyond the depth the right operand is zero, so the padding's value does no harm there.
    return select(mask, element, element.like(static_cast<double>(product_.padding)));
  }

  Expr right(const Index& batch, const Index& column, const Index& step) const {
    const Expr mask = builder_->less(column, shape().columns) & builder_->less(step, depth());
    const Expr element =
        load_right(product_, batch, step / shape().depth, step % shape().depth, column, mask);
    return select(mask, element, element.like(0));
  }

  void finish(const Index& batch, const Index& row, const Index& column, Expr sum) const {
    product_.finish(batch, row, column, builder_->truth(true), sum);
  }

 private:
  ProgramBuilder* builder_;
  Product product_;
};

/// The part of one operand that a work-group holds in local memory: a line for each step along the depth.
class Slab {
 public:
  using Fetch = std::function<Expr(const Index& across, const Index& step)>;

  /// `place` is the item's number along this side of the tile.
  Slab(ProgramBuilder& builder, DType dtype, const TileSide& side, int64_t depth, Index place)
      : side_(side),
        depth_(depth),
        place_(std::move(place)),
        memory_(builder, AddressSpace::Local, dtype, depth * side.pitch()) {}

  /// The runs of neighbouring items are neighbours, which keeps their reads in different banks.
  Index own(const Index& run, int64_t within) const {
    return (((run * side_.items) + place_) * kRun) + within;
  }

  /// Reads the item's share of the next slab into registers, in the order of the operand's memory.
  void fetch(const Index& item, int64_t group_size, bool is_along_depth, const Fetch& element) {
    fetched_.clear();
    for (int64_t first = 0; first < depth_ * side_.size(); first += group_size) {
      const Index slot = item + first;
      const Index across = is_along_depth ? slot / depth_ : slot % side_.size();
      const Index step = is_along_depth ? slot % depth_ : slot / side_.size();
      fetched_.emplace_back((step * side_.pitch()) + across, element(across, step));
    }
  }

  void store_fetched() const {
    for (const auto& [slot, value] : fetched_) memory_.set(slot, value);
  }

  /// The elements of one line that the item multiplies.
  std::vector<Expr> own_elements(const Index& step) const {
    std::vector<Expr> elements;
    for (int64_t index = 0; index < side_.per_item; ++index)
      elements.push_back(memory_.get((step * side_.pitch()) + own(index / kRun, index % kRun)));
    return elements;
  }

 private:
  TileSide side_;
  int64_t depth_;
  Index place_;
  Scratch memory_;
  std::vector<std::pair<Index, Expr>> fetched_;
};

/// Writes what one item of a work-group does for the group's tile.
class TileWriter {
 public:
  /// `tile` is its batch, and its number among the rows and among the columns.
  TileWriter(ProgramBuilder& builder, const Matrices& matrices, const Tiling& tiling, const Coordinates& tile,
             const Index& item)
      : builder_(&builder),
        matrices_(&matrices),
        tiling_(tiling),
        item_(item),
        batch_(tile[0]),
        first_row_(tile[1] * tiling.rows.size()),
        first_column_(tile[2] * tiling.columns.size()),
        left_(builder, matrices.dtype(), tiling.rows, tiling.depth, item / tiling.columns.items),
        right_(builder, matrices.dtype(), tiling.columns, tiling.depth, item % tiling.columns.items) {}

  void write() {
    for (int64_t index = 0; index < tiling_.rows.per_item * tiling_.columns.per_item; ++index)
      sums_.emplace_back(constant_of(*builder_, 0, matrices_->dtype()), 1);
    // A turn multiplies the slabs of the turn before, while its own are on their way from memory.
    builder_->loop(0, ceil_divide(matrices_->depth(), tiling_.depth) + 1, [&](const Index& turn) {
      fetch(turn * tiling_.depth);
      builder_->branch(builder_->less(0, turn), [&] { multiply(); });
      builder_->barrier();
      left_.store_fetched();
      right_.store_fetched();
      builder_->barrier();
    });
    finish();
  }

 private:
  void fetch(const Index& first_step) {
    left_.fetch(item_, tiling_.group_size(), matrices_->is_left_along_depth(),
                [&](const Index& row, const Index& step) {
                  return matrices_->left(batch_, first_row_ + row, first_step + step);
                });
    right_.fetch(item_, tiling_.group_size(), matrices_->is_right_along_depth(),
                 [&](const Index& column, const Index& step) {
                   return matrices_->right(batch_, first_column_ + column, first_step + step);
                 });
  }

  void multiply() const {
    builder_->unrolled_loop(tiling_.depth, [&](const Index& step) {
      const std::vector<Expr> columns = right_.own_elements(step);
      auto sum = sums_.begin();
      for (const Expr row : left_.own_elements(step)) {
        for (const Expr column : columns) {
          sum->set(multiply_add(row, column, sum->get()));
          ++sum;
        }
      }
    });
  }

  /// Registers cannot be indexed. So each turn finishes the first run of sums and moves the others up, and a
  /// long epilogue is written only for one run.
  void finish() const {
    const int64_t runs_in_row = tiling_.columns.per_item / kRun;
    builder_->loop(0, tiling_.rows.per_item * runs_in_row, [&](const Index& turn) {
      const Index own_row = turn / runs_in_row;
      const Index row = first_row_ + left_.own(own_row / kRun, 0) + (own_row % kRun);
      builder_->branch(builder_->less(row, matrices_->shape().rows), [&] {
        for (int64_t within = 0; within < kRun; ++within) {
          const Index column = first_column_ + right_.own(turn % runs_in_row, within);
          builder_->branch(builder_->less(column, matrices_->shape().columns),
                           [&] { matrices_->finish(batch_, row, column, sums_[within].get()); });
        }
      });
      for (size_t index = kRun; index < sums_.size(); ++index) sums_[index - kRun].set(sums_[index].get());
    });
  }

  ProgramBuilder* builder_;
  const Matrices* matrices_;
  Tiling tiling_;
  Index item_;
  Index batch_;
  Index first_row_;
  Index first_column_;
  Slab left_;
  Slab right_;
  std::vector<Variable> sums_;
};

void launch_tiles(ProgramBuilder& builder, const Matrices& matrices, const Tiling& tiling) {
  const ProductShape& shape = matrices.shape();
  const Shape tiles{shape.batches, ceil_divide(shape.rows, tiling.rows.size()),
                    ceil_divide(shape.columns, tiling.columns.size())};
  builder.launch(element_count(tiles), tiling.group_size(), [&](const Index& group, const Index& item) {
    TileWriter(builder, matrices, tiling, unflatten(group, tiles), item).write();
  });
}

/// A team for each result, arranged to suit the memory of the larger operand.
void launch_dot_products(ProgramBuilder& builder, const Matrices& matrices, const Target& target) {
  const ProductShape& shape = matrices.shape();
  const Shape results{shape.batches, shape.rows, shape.columns};
  const bool is_contiguous =
      shape.rows > shape.columns ? matrices.is_left_along_depth() : matrices.is_right_along_depth();
  const Teams teams = form_teams(element_count(results), matrices.depth(), is_contiguous, target);
  launch_teams(builder, teams, [&](const Member& member) {
    const Coordinates at = unflatten(member.row(), results);
    const Expr sum = member.reduce(Primitive::Add, matrices.dtype(), [&](const Index& step) {
      const Expr left = matrices.left(at[0], at[1], step);
      return left * matrices.right(at[0], at[2], step);
    });
    member.once([&] { matrices.finish(at[0], at[1], at[2], sum); });
  });
}

}  // namespace

void launch_product(KernelWriter& writer, const Node& anchor, const Target& target) {
  const Matrices matrices(writer, anchor);
  if (const std::optional<Tiling> tiling = choose_tiling(writer.builder(), matrices.shape(), target)) {
    writer.builder().describe(cat("Schedule: a matrix product in tiles of ", tiling->rows.size(), " × ",
                                  tiling->columns.size(), ", with ", tiling->depth,
                                  " steps of the sum in local memory"));
    writer.builder().describe(cat("Register tile: ", tiling->rows.per_item, " × ", tiling->columns.per_item));
    launch_tiles(writer.builder(), matrices, *tiling);
  } else {
    writer.builder().describe(
        "Schedule: a dot product for each result, since the product is too thin for tiles");
    launch_dot_products(writer.builder(), matrices, target);
  }
}

}  // namespace spanlight::codegen::gpu
