// The GPU schedules of matmul and convolution. A convolution's matrix of patches never exists in memory:
// each work-group gathers the slab that it needs.
#include <numeric>

#include "codegen/loops/warps.h"
#include "codegen/schedule/common/contraction.h"
#include "codegen/schedule/gpu/gather_matmul.h"
#include "codegen/schedule/gpu/schedules.h"
#include "codegen/schedule/gpu/tiling.h"
#include "core/ops/gather_matmul.h"

namespace spanlight::codegen::gpu {
namespace {

Product product_of(KernelWriter& writer, const Node& anchor, const Target& target) {
  if (anchor.is(kGatherMatmul)) return gather_matmul_product(writer, anchor, target);
  return anchor.is("conv2d") ? convolution_product(writer, anchor) : matmul_product(writer, anchor);
}

/// A product's operands as plain matrices, whose depth runs over all taps.
class Matrices {
 public:
  Matrices(KernelWriter& writer, const Node& anchor, const Target& target)
      : builder_(&writer.builder()),
        product_(product_of(writer, anchor, target)),
        right_dtype_(writer.type(anchor.inputs[1]).dtype) {}

  const ProductShape& shape() const { return product_.shape; }
  int64_t depth() const { return shape().taps * shape().depth; }

  Operand left(const Index& batch) const {
    const auto start = [this, batch](const Index& row, const Index& step) {
      return product_.left(batch, row, step / shape().depth);
    };
    const auto offset = [this, start](const Index& row, const Index& step) {
      return start(row, step).offset + (step % shape().depth * product_.depth_stride);
    };
    return {.dtype = shape().left_dtype,
            .lines = shape().rows,
            .depth = depth(),
            .tap_length = shape().depth,
            .is_along_depth = product_.depth_stride == 1,
            .term =
                [this, offset](const Index& row, const Index& step, Expr mask) {
                  return decode_left(shape(), load(product_.left_data(), offset(row, step), mask));
                },
            .is_inside = [start](const Index& row, const Index& step) { return start(row, step).is_inside; },
            .padding = product_.padding,
            .data = product_.left_data,
            .offset = offset};
  }

  Operand right(const Index& batch) const {
    return {
        .dtype = right_dtype_,
        .lines = shape().columns,
        .depth = depth(),
        .tap_length = shape().depth,
        .is_along_depth = product_.right(0, 0, shape().codes_in_word, 0) - product_.right(0, 0, 0, 0) == 1,
        .term =
            [this, batch](const Index& column, const Index& step, Expr mask) {
              return load_right(product_, batch, step / shape().depth, step % shape().depth, column, mask);
            },
        .data = product_.right_data,
        .offset =
            [this, batch](const Index& column, const Index& step) {
              return product_.right(batch, step / shape().depth, step % shape().depth, column);
            }};
  }

  /// `at` is the batch, the row and the column.
  void finish(const Coordinates& at, Expr sum) const {
    product_.finish(at[0], at[1], at[2], builder_->truth(true), sum);
  }

 private:
  ProgramBuilder* builder_;
  Product product_;
  DType right_dtype_;
};

class TileWriter {
 public:
  TileWriter(ProgramBuilder& builder, const Matrices& matrices, const Arithmetic& arithmetic,
             const Tiling& tiling, const Target& target)
      : builder_(&builder),
        matrices_(&matrices),
        arithmetic_(arithmetic),
        tiling_(tiling),
        target_(&target),
        results_{matrices.shape().batches, matrices.shape().rows, matrices.shape().columns},
        turns_(tiling.turns(matrices.shape(), arithmetic)),
        memory_(builder, arithmetic.unit(), tiling.local_units(arithmetic, target)) {}

  /// Each split leaves its sums in memory, and a second launch adds those in order. So every run gives the
  /// same bits.
  void write() const {
    const auto finish = [&](const Index&, const Coordinates& at, Expr sum) { matrices_->finish(at, sum); };
    if (tiling_.splits == 1) return launch_tiles(finish);
    const int64_t count = element_count(results_);
    const Scratch parts(*builder_, AddressSpace::Temporary, arithmetic_.sums, tiling_.splits * count);
    launch_tiles([&](const Index& split, const Coordinates& at, Expr sum) {
      parts.set((split * count) + flatten(at, results_), sum);
    });
    launch_over_runs(*builder_, count, kRun, *target_, [&](const Index& result) {
      Expr sum = parts.get(result);
      for (int64_t split = 1; split < tiling_.splits; ++split)
        sum = sum + parts.get(result + (split * count));
      matrices_->finish(unflatten(result, results_), sum);
    });
  }

 private:
  using Finish = std::function<void(const Index& split, const Coordinates& at, Expr sum)>;

  void launch_tiles(const Finish& finish) const {
    Shape groups = tiling_.tiles(matrices_->shape());
    groups.insert(groups.begin(), tiling_.splits);
    builder_->launch(element_count(groups), tiling_.group_size(), [&](const Index& group, const Index& item) {
      const Coordinates digits = unflatten(group, groups);
      const Coordinates corner{digits[2] * tiling_.rows.size(), digits[3] * tiling_.columns.size()};
      const RegisterTile tile(*builder_, arithmetic_, tiling_.rows, tiling_.columns, item, tiling_.slices);
      multiply(tile, digits[1], corner, digits[0] * turns_, item);
      tile.finish(memory_, corner, {results_[1], results_[2]},
                  [&](const Index& row, const Index& column, Expr sum) {
                    finish(digits[0], {digits[1], row, column}, sum);
                  });
    });
  }

  Slab left_slab(const Index& turn) const {
    return {memory_, turn % tiling_.stages * tiling_.slab_units(), arithmetic_, tiling_.rows.size(),
            tiling_.depth};
  }

  Slab right_slab(const Index& turn) const {
    const Index start =
        (turn % tiling_.stages * tiling_.slab_units()) + (tiling_.rows.size() * tiling_.depth);
    return {memory_, start, arithmetic_, tiling_.columns.size(), tiling_.depth};
  }

  /// Local memory is a ring of stages. While a turn multiplies the slabs in one, those for the others are on
  /// their way.
  void multiply(const RegisterTile& tile, const Index& batch, const Coordinates& corner,
                const Index& first_turn, const Index& item) const {
    const Fetcher fetcher{builder_, item, tiling_.group_size(), target_->has_async_copies};
    const auto fill = [&](const Index& turn, const ProgramBuilder::Body& meanwhile) {
      const Index step = (first_turn + turn) * (tiling_.depth * arithmetic_.terms_in_unit());
      const Slab left = left_slab(turn);
      const Slab right = right_slab(turn);
      const auto rows = left.fetch(fetcher, matrices_->left(batch), corner[0], step);
      const auto columns = right.fetch(fetcher, matrices_->right(batch), corner[1], step);
      fetcher.end_copies();
      meanwhile();
      left.store(rows);
      right.store(columns);
    };
    const int64_t ahead = std::max<int64_t>(tiling_.stages - 1, 1);
    const auto arrive = [&] {
      fetcher.await_copies(ahead - 1);
      builder_->barrier();
    };
    const auto multiply_turn = [&](const Index& turn) { tile.multiply(left_slab(turn), right_slab(turn)); };
    builder_->loop(0, ahead, [&](const Index& turn) { fill(turn, [] {}); });
    builder_->loop(0, turns_ - ahead, [&](const Index& turn) {
      arrive();
      fill(turn + ahead, [&] { multiply_turn(turn); });
    });
    builder_->loop(turns_ - ahead, turns_, [&](const Index& turn) {
      arrive();
      fetcher.end_copies();
      multiply_turn(turn);
    });
    builder_->barrier();
  }

  ProgramBuilder* builder_;
  const Matrices* matrices_;
  Arithmetic arithmetic_;
  Tiling tiling_;
  const Target* target_;
  Shape results_;
  int64_t turns_;
  LocalMemory memory_;
};

/// The terms that a member of a team takes at a time: one wide load of the right operand, if a warp still has
/// work.
int64_t terms_in_step(const ProductShape& shape) {
  constexpr int64_t kWidestLoadBits = 128;
  int64_t terms = std::gcd(shape.depth, kWidestLoadBits / shape.right_bits);
  while (terms > kRun && shape.taps * shape.depth / terms < kWarp) terms /= 2;
  return terms;
}

/// A team for each result, arranged to suit the memory of the larger operand.
void launch_dot_products(ProgramBuilder& builder, const Matrices& matrices, Arithmetic arithmetic,
                         const Target& target) {
  const ProductShape& shape = matrices.shape();
  const Shape results{shape.batches, shape.rows, shape.columns};
  const bool is_contiguous =
      (shape.rows > shape.columns ? matrices.left(0) : matrices.right(0)).is_along_depth;
  const int64_t terms = is_contiguous ? terms_in_step(shape) : 1;
  arithmetic.mma_left.reset();
  builder.uses(MicroKernel::Fma);
  const Teams teams = form_teams(element_count(results), matrices.depth() / terms, is_contiguous, target);
  launch_teams(builder, teams, [&](const Member& member) {
    const Coordinates at = unflatten(member.row(), results);
    const Expr sum = member.reduce(Primitive::Add, shape.sum_dtype, [&](const Index& step) {
      const auto left = read_units(builder, matrices.left(at[0]), arithmetic, at[1], step * terms, terms);
      const auto right = read_units(builder, matrices.right(at[0]), arithmetic, at[2], step * terms, terms);
      Expr total = arithmetic.rounded(left[0]) * arithmetic.rounded(right[0]);
      for (int64_t term = 1; term < terms; ++term)
        total = multiply_add(arithmetic.rounded(left[term]), arithmetic.rounded(right[term]), total);
      return total;
    });
    member.once([&] { matrices.finish(at, sum); });
  });
}

}  // namespace

void launch_product(KernelWriter& writer, const Node& anchor, const Target& target,
                    const std::string& choice) {
  ProgramBuilder& builder = writer.builder();
  const Matrices matrices(writer, anchor, target);
  const ProductShape& shape = matrices.shape();
  const Arithmetic arithmetic = arithmetic_for(writer.body(), anchor, target);
  const bool copies = target.has_async_copies && has_plain_runs(matrices.left(0), arithmetic) &&
                      has_plain_runs(matrices.right(0), arithmetic);
  const std::optional<Tiling> tiling = choose_tiling(builder, choice, {shape, arithmetic, target, copies});
  if (!tiling) {
    builder.describe("Schedule: a dot product for each result, since the product is too thin for tiles");
    return launch_dot_products(builder, matrices, arithmetic, target);
  }
  builder.describe(cat("Schedule: a matrix product in tiles of ", tiling->rows.size(), " × ",
                       tiling->columns.size(), ", with ", tiling->depth * arithmetic.terms_in_unit(),
                       " steps of the sum in each of ", tiling->stages, " stages"));
  builder.describe(cat("Register tile: ", tiling->rows.per_item, " × ", tiling->columns.per_item,
                       arithmetic.mma_left ? ", on tensor cores" : ""));
  if (tiling->slices > 1)
    builder.describe(cat("Each work-group takes the sum in ", tiling->slices, " slices at once"));
  if (tiling->splits > 1) builder.describe(cat("The sum is split among ", tiling->splits, " work-groups"));
  TileWriter(builder, matrices, arithmetic, *tiling, target).write();
}

}  // namespace spanlight::codegen::gpu
