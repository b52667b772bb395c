// The picked matrices may be on either side of the product, and transposed. Several may also be joined into
// one wider matrix, as `einsum` does with those that one token picks.
#include "core/passes/picked_matrices.h"

#include <algorithm>

#include "core/ir/state.h"
#include "core/ops/gather_matmul.h"

namespace spanlight {
namespace {

struct PickedMatrices {
  const Node* gather = nullptr;
  /// Whether the weight's matrices are [N, K].
  bool is_transposed = false;
};

/// Anything else would be packed whole on every run, however few of its matrices are picked.
bool is_weight(Rewriter& rewriter, Value value) {
  if (const Node* constant = rewriter.match(value, "constant")) return !is_state(*constant);
  const Node* view = rewriter.match(value, "transpose");
  if (!view) view = rewriter.match(value, "reshape");
  return view && is_weight(rewriter, view->inputs[0]);
}

int64_t count_matrices(const Shape& shape) { return element_count({shape.begin(), shape.end() - 2}); }

/// Matches reshape(transpose(gather(weight, picks))), of which each view may be missing.
std::optional<PickedMatrices> match_operand(Rewriter& rewriter, const Node& product, size_t side) {
  const Node* reshape = rewriter.match_private(product.inputs[side], "reshape");
  const Value ordered = reshape ? reshape->inputs[0] : product.inputs[side];
  const Node* transpose = rewriter.match_private(ordered, "transpose");
  const Node* gather = rewriter.match_private(transpose ? transpose->inputs[0] : ordered, "gather");
  if (!gather || gather->inputs.size() != 2 || gather->attributes["axis"].integer() != 0) return {};
  const TensorType& weight = rewriter.type(gather->inputs[0]);
  if (weight.rank() != 3 || weight.elements() == 0 || !is_weight(rewriter, gather->inputs[0])) return {};

  const Shape& operand = rewriter.shape(product.inputs[side]);
  const int64_t matrices = count_matrices(operand);
  if (matrices != count_matrices(product.type().shape)) return {};
  // The sum runs along the last axis on the left, and on the right along the first axis within a matrix.
  const Shape& sizes = rewriter.shape(ordered);
  Axes order = transpose ? transpose->attributes["order"].integers() : gather->type().plain().order();
  const int64_t pick_axes = std::ssize(order) - 2;
  const auto summed = side == 0
                          ? order.end() - 1
                          : std::ranges::find_if(order, [&](int64_t axis) { return axis >= pick_axes; });
  const auto summed_size = sizes.begin() + (summed - order.begin());
  if (*summed < pick_axes || *summed_size != operand.end()[side == 0 ? -1 : -2]) return {};
  if (side == 1 && element_count({sizes.begin(), summed_size}) != matrices) return {};
  const bool is_transposed = *summed > pick_axes;
  order.erase(summed);
  const bool keeps_picks = rewriter.type(gather->inputs[1]).elements() % matrices == 0;
  if (!keeps_picks || !std::ranges::is_sorted(order)) return {};
  return PickedMatrices{gather, is_transposed};
}

Value swap_last_axes(Builder& build, Value value) {
  Axes order = build.type(value).plain().order();
  std::swap(order.end()[-1], order.end()[-2]);
  return build.transpose(value, order);
}

/// `rows` is [..., M, K], and `result` the shape of its product with the picked matrices.
Value multiply(Builder& build, const Node& product, const PickedMatrices& picked, Value rows,
               const Shape& result) {
  const Value weight = picked.gather->inputs[0];
  const Value numbers = build.op(
      "arange", {}, {{"start", 0}, {"step", 1}, {"length", build.shape(weight)[0]}, {"dtype", DType::Int64}});
  // A gather still wraps the picks, and refuses one that is out of range.
  const Value picks = build.op("gather", {numbers, picked.gather->inputs[1]}, picked.gather->attributes);

  Shape all_rows = result;
  const int64_t depth = all_rows.back() = build.shape(rows).back();
  const int64_t batches = count_matrices(result);
  const int64_t height = result.end()[-2];
  const int64_t joined = build.type(picks).elements() / batches;
  const Value spread_rows =
      build.broadcast(build.reshape(build.broadcast(rows, all_rows), {batches, height, 1, depth}),
                      {batches, height, joined, depth});
  const Value spread_picks =
      build.broadcast(build.reshape(picks, {batches, 1, joined}), {batches, height, joined});
  const int64_t count = batches * height * joined;
  const Value sums = build.op(
      kGatherMatmul,
      {build.reshape(spread_rows, {count, depth}),
       picked.is_transposed ? swap_last_axes(build, weight) : weight, build.reshape(spread_picks, {count})},
      product.attributes);
  return build.reshape(sums, result);
}

}  // namespace

Replacement recognise_picked_matrices(Rewriter& rewriter, const Node& product) {
  if (!product.is("matmul") || product.type().elements() == 0) return {};
  Shape result = product.type().shape;
  if (const auto right = match_operand(rewriter, product, 1))
    return multiply(rewriter.build(), product, *right, product.inputs[0], result);
  const auto left = match_operand(rewriter, product, 0);
  if (!left) return {};
  Builder& build = rewriter.build();
  std::swap(result.end()[-1], result.end()[-2]);
  return swap_last_axes(build,
                        multiply(build, product, *left, swap_last_axes(build, product.inputs[1]), result));
}

}  // namespace spanlight
