// Folds a batch norm into the weight and bias of the convolution before it.
#include <algorithm>
#include <array>

#include "core/ops/composite.h"
#include "core/passes/rewriter.h"

namespace spanlight {
namespace {

Replacement fold(Rewriter& rewriter, const Node& norm) {
  const Node* conv = norm.is("batch_norm") ? rewriter.match_private(norm.inputs[0], "conv2d") : nullptr;
  if (!conv) return {};
  // Scaled weights would have to be rounded again in a 16-bit type.
  const DType stored = rewriter.type(conv->inputs[1]).dtype;
  if (stored != compute_type(stored)) return {};
  const auto has_constant_parameters = [&](const Node& node) {
    return std::all_of(node.inputs.begin() + 1, node.inputs.end(),
                       [&](Value value) { return rewriter.is_constant(value); });
  };
  if (!has_constant_parameters(*conv) || !has_constant_parameters(norm)) return {};
  // Scaled weights are no whole numbers any more, so a sum that was exactly 0 would not be.
  if (rewriter.reaches(Magnifier::Step) || rewriter.reaches(Magnifier::Pole)) return {};

  Builder& build = rewriter.build();
  const auto [scale, shift] = batch_norm_affine(build, norm.inputs, norm.attributes);
  const Value weight =
      build.op("mul", {conv->inputs[1], build.reshape(scale, {conv->type().shape[1], 1, 1, 1})});
  const Value bias =
      conv->inputs.size() > 2 ? build.op("add", {build.op("mul", {conv->inputs[2], scale}), shift}) : shift;
  return build.op("conv2d", {conv->inputs[0], weight, bias}, conv->attributes);
}

}  // namespace

Graph fold_batch_norm(const Graph& graph, PassContext& context) {
  return rewrite(graph, context, std::array<Rule, 1>{fold});
}

}  // namespace spanlight
