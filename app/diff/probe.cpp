// Both run in float64, where two spellings of one function agree to many digits, and two functions as near as
// GELU and its approximation do not. The values come in several sizes, since only small ones show a norm's
// epsilon, and only large ones show where ReLU6 is not ReLU.
#include "app/diff/probe.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <random>

#include "app/program/load.h"
#include "app/session/session.h"
#include "app/tensors/tensor_values.h"
#include "core/support/error.h"

namespace spanlight {
namespace {

constexpr std::array kValueSizes{1.0, 1e-3, 1e2, 1e5};
/// Of the root mean square. A constant that one form has rounded to float32 stays below it.
constexpr double kTolerance = 1e-6;
/// In the inputs, and in the largest result: 256 MB each.
constexpr int64_t kMostElements = int64_t{1} << 25U;

DType widened(DType dtype) { return is_native(dtype) && is_float(dtype) ? DType::Float64 : dtype; }

bool can_be_run(const ProbedBody& probed) {
  int64_t input_elements = 0;
  for (const NodePtr& node : probed.body.graph->nodes()) {
    for (const Result& result : node->results) {
      if (!result.type.is_static() || !is_native(result.type.dtype)) return false;
      if (node->is("input")) input_elements += result.type.elements();
      if (std::max(result.type.elements(), input_elements) > kMostElements) return false;
    }
  }
  return !probed.body.has_control_flow;
}

/// `quantize` and `dequantize` themselves take only float32.
Value spelt_out(Builder& build, const Node& node) {
  const auto operand = [&](size_t index) {
    return index < node.inputs.size() ? build.cast(node.inputs[index], DType::Float64)
                                      : build.literal(0, DType::Float64);
  };
  if (node.is("dequantize")) return build.op("mul", {build.op("sub", {operand(0), operand(2)}), operand(1)});
  const Value reciprocal = build.op("div", {build.literal(1, DType::Float64), operand(1)});
  const Value steps = build.op("round", {build.op("mul", {operand(0), reciprocal})});
  const Attributes range{{"min", node.attributes["min"]}, {"max", node.attributes["max"]}};
  return build.cast(build.op("clamp", {build.op("add", {steps, operand(2)})}, range), node.type().dtype);
}

Node with_widened_floats(Node node) {
  for (Result& result : node.results) result.type.dtype = widened(result.type.dtype);
  const Attribute* dtype = node.attributes.find("dtype");
  if (dtype != nullptr && dtype->get_if<DType>() != nullptr)
    node.attributes.set("dtype", widened(dtype->dtype()));
  if (const std::shared_ptr<const StoredTensor> table = node.weight) {
    node.weight = std::make_shared<StoredTensor>(
        table->key, node.type(), [table] { return table->load().converted(widened(table->type.dtype)); });
  }
  return node;
}

std::shared_ptr<const Graph> in_float64(const Graph& graph) {
  NodeIds ids(graph);
  Builder build(ids);
  std::unordered_map<Value, Value> replaced;
  const auto current = [&](std::vector<Value> values) {
    for (Value& value : values) value = replaced.contains(value) ? replaced.at(value) : value;
    return values;
  };
  for (const NodePtr& original : graph.nodes()) {
    Node node = with_widened_floats(*original);
    node.inputs = current(node.inputs);
    build.stamp({node.spans});
    if (node.is("quantize") || node.is("dequantize")) {
      replaced[node.value()] = spelt_out(build, node);
    } else {
      build.keep(std::make_shared<const Node>(std::move(node)));
    }
  }
  return std::make_shared<const Graph>(build.finish(current(graph.outputs())));
}

/// Floats lie on both sides of `centre`. Integers are often indices, and so start at 0.
Tensor made_up(const TensorType& type, double centre, double radius, std::mt19937_64& generator) {
  Tensor tensor = Tensor::allocate({widened(type.dtype), type.shape, {}});
  if (is_float(type.dtype)) {
    std::uniform_real_distribution<double> real(centre - radius, centre + radius);
    for (double& element : tensor.elements<double>()) element = real(generator);
    return tensor;
  }
  std::uniform_int_distribution<int64_t> whole(0, type.dtype == DType::Bool ? 1 : std::llround(radius / 3));
  for (int64_t offset = 0, count = type.elements(); offset < count; ++offset)
    tensor.set_integer(offset, whole(generator));
  return tensor;
}

/// A vector may be a variance, so it is positive. A matrix keeps the size of what it multiplies.
Tensor made_up_weight(const TensorType& type, std::mt19937_64& generator) {
  if (!is_float(type.dtype)) return made_up(type, 0, 3, generator);
  if (type.rank() < 2 || type.elements() == 0) return made_up(type, 1, 0.5, generator);
  const int64_t terms = type.elements() / type.shape[0];
  return made_up(type, 0, std::sqrt(3.0 / static_cast<double>(terms)), generator);
}

class Runner {
 public:
  explicit Runner(const ProbedBody& probed) : probed_(probed) {
    const Lowering lowering =
        lower({in_float64(*probed.body.graph), probed.origins, {.optimization = 1}, this_machine()});
    program_ = load_program(lowering.stages.back().graph, probed.origins, Session().program_options(0));
  }

  /// Absent where the body refuses the values, as it does an index that is out of range.
  std::optional<std::vector<Tensor>> run(const std::vector<Tensor>& values) {
    const Graph& graph = program_->graph();
    std::vector<Tensor> inputs;
    for (size_t next = 0; const NodeId input : graph.inputs()) {
      const bool is_read = next < values.size() && probed_.summary.read_inputs[next] == inputs.size();
      inputs.push_back(is_read ? values[next++] : Tensor::allocate(graph[input].type()));
    }
    try {
      std::vector<Tensor> outputs = program_->run(inputs);
      std::ranges::transform(outputs, outputs.begin(), row_major);
      return outputs;
    } catch (const Error&) {
      return std::nullopt;
    }
  }

 private:
  const ProbedBody& probed_;
  std::unique_ptr<Program> program_;
};

bool agree(const Tensor& a, const Tensor& b) {
  // A mask's huge numbers would hide any difference among the rest.
  constexpr double kMask = -1e30;
  if (a.type != b.type) return false;
  double squares = 0;
  double squared_differences = 0;
  for (int64_t offset = 0, count = a.type.elements(); offset < count; ++offset) {
    const double left = a.number(offset);
    const double right = b.number(offset);
    if (is_float(a.type.dtype) && std::isfinite(left) && left > kMask) {
      squares += left * left;
      squared_differences += (left - right) * (left - right);
    } else if (left != right && !(std::isnan(left) && std::isnan(right))) {
      return false;
    }
  }
  return squared_differences <= kTolerance * kTolerance * squares;
}

/// The outputs come in no order.
bool all_agree(const std::vector<Tensor>& a, const std::vector<uint32_t>& ranks_a,
               const std::vector<Tensor>& b, const std::vector<uint32_t>& ranks_b) {
  std::vector<bool> is_taken(b.size());
  for (size_t one = 0; one < a.size(); ++one) {
    size_t other = 0;
    while (other < b.size() &&
           (is_taken[other] || ranks_a[one] != ranks_b[other] || !agree(a[one], b[other])))
      ++other;
    if (other == b.size()) return false;
    is_taken[other] = true;
  }
  return true;
}

ProbeResult run_both(const ProbedBody& a, const ProbedBody& b) {
  Runner runner_a(a);
  Runner runner_b(b);
  std::mt19937_64 generator;
  const std::vector<TensorType>& inputs = a.summary.input_types;
  std::vector<Tensor> values(inputs.size());
  for (const TensorType& weight : a.summary.weight_types) values.push_back(made_up_weight(weight, generator));
  ProbeResult result = ProbeResult::Untested;
  for (const double size : kValueSizes) {
    for (size_t index = 0; index < inputs.size(); ++index)
      values[index] = made_up(inputs[index], 0, 3 * size, generator);
    const auto outputs_a = runner_a.run(values);
    const auto outputs_b = runner_b.run(values);
    if (!outputs_a || !outputs_b) continue;
    if (!all_agree(*outputs_a, a.body.ranks, *outputs_b, b.body.ranks)) return ProbeResult::Different;
    result = ProbeResult::Same;
  }
  return result;
}

}  // namespace

ProbeResult probe(const ProbedBody& a, const ProbedBody& b) {
  if (!can_be_run(a) || !can_be_run(b)) return ProbeResult::Untested;
  try {
    return run_both(a, b);
  } catch (const Error&) {
    // Not every op takes float64.
    return ProbeResult::Untested;
  }
}

}  // namespace spanlight
