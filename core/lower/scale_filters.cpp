// A squeeze-and-excitation block multiplies each channel of an image by a gate, for a convolution to read.
// The gate can as well multiply the filters, and those are often far smaller.
#include <algorithm>
#include <array>

#include "core/passes/rewriter.h"

namespace spanlight {
namespace {

/// The filters have to be packed as well, which takes longer for each element than scaling an image.
constexpr int64_t kLeastSaving = 4;

/// Larger filters would lose Winograd's method, and padding must not meet a gate that is not finite.
bool is_pointwise_convolution(const Rewriter& rewriter, const Node& node) {
  const auto is_float32 = [&](Value input) { return rewriter.type(input).dtype == DType::Float32; };
  if (!node.is("conv2d") || node.backend != kNative || !node.device.is_host()) return false;
  const Shape& filters = rewriter.shape(node.inputs[1]);
  return filters[2] * filters[3] == 1 && node.attributes["padding"].integers() == Axes(4, 0) &&
         node.attributes["groups"].integer() == 1 && std::ranges::all_of(node.inputs, is_float32);
}

Replacement move_gate(Rewriter& rewriter, const Node& convolution) {
  if (!is_pointwise_convolution(rewriter, convolution) || !rewriter.is_constant(convolution.inputs[1]))
    return {};
  const TensorType& image = rewriter.type(convolution.inputs[0]);
  if (rewriter.type(convolution.inputs[1]).elements() * kLeastSaving > image.elements()) return {};
  const Node* product = rewriter.match_private(convolution.inputs[0], "mul");
  if (!product) return {};
  const size_t gate = rewriter.shape(product->inputs[0]) == image.shape ? 1 : 0;
  if (rewriter.shape(product->inputs[gate]) != Shape{1, image.shape[1], 1, 1} ||
      rewriter.shape(product->inputs[1 - gate]) != image.shape)
    return {};
  // The products round differently.
  if (rewriter.reaches(Magnifier::Step) || rewriter.reaches(Magnifier::Pole)) return {};

  std::vector<Value> inputs = convolution.inputs;
  inputs[0] = product->inputs[1 - gate];
  inputs[1] = rewriter.build().op("mul", {inputs[1], product->inputs[gate]});
  return rewriter.build().op("conv2d", std::move(inputs), convolution.attributes);
}

}  // namespace

Graph scale_filters(const Graph& graph, PassContext& context) {
  if (std::ranges::none_of(graph.all_nodes(), [](const Node* node) { return node->is("conv2d"); }))
    return graph;
  return rewrite(graph, context, std::array<Rule, 1>{move_gate});
}

}  // namespace spanlight
