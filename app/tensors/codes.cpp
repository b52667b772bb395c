#include "app/tensors/codes.h"

namespace spanlight {
namespace {

bool passes_codes_on(const Node& node) {
  return node.is("reshape") || node.is("transpose") || node.is("relayout") || node.is("device_copy") ||
         node.is("max_pool2d") || node.is("concat") || node.is("pad");
}

}  // namespace

Tensor CodeGrid::numbers_of(const Tensor& codes) const {
  Tensor numbers = codes.converted(DType::Float32);
  for (float& number : numbers.elements<float>())
    number = (number - static_cast<float>(zero_point)) * static_cast<float>(scale);
  return numbers;
}

const Node* quantizer_of(const Graph& graph, Value value) {
  const Node* node = &graph.producer(value);
  while (passes_codes_on(*node)) node = &graph.producer(node->inputs[0]);
  return node->is("quantize") ? node : nullptr;
}

std::optional<CodeGrid> grid_of(const Graph& graph, Value value) {
  const Node* quantizer = quantizer_of(graph, value);
  const Attribute* scale = quantizer ? graph.producer(quantizer->inputs[1]).uniform_value() : nullptr;
  if (!scale) return std::nullopt;
  if (quantizer->inputs.size() < 3) return CodeGrid{scale->number()};
  const Attribute* zero_point = graph.producer(quantizer->inputs[2]).uniform_value();
  return zero_point ? std::optional(CodeGrid{scale->number(), zero_point->integer()}) : std::nullopt;
}

}  // namespace spanlight
