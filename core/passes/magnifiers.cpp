// A backward data-flow analysis. Each value holds, for each kind of magnifier, one op of that kind which it
// reaches. Nodes are visited from the last to the first: an operand gets the marks of the node's results,
// less those that the node stops, and the node's own if it is a magnifier. A loop's regions are visited again
// until the marks on its carried values no longer change.
#include "core/passes/magnifiers.h"

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <optional>
#include <utility>

#include "core/ops/conv3d.h"
#include "core/ops/op.h"

namespace spanlight {
namespace {

using enum Magnifier;

/// An epsilon of this size keeps a divisor far enough from 0. One that was stored as float32 is a little
/// less.
constexpr double kSafeEpsilon = 0.99e-6;
/// How many ops a piece of an activation may have.
constexpr int kLongestPiece = 5;
constexpr double kSoftplusThreshold = 20;

bool is_among(const Node& node, std::initializer_list<OpName> names) {
  return std::ranges::find(names, node.op_name()) != names.end();
}

std::optional<double> number_of(const Graph& graph, Value value) {
  const Attribute* number = graph.producer(value).uniform_value();
  return number != nullptr ? std::optional(number->number()) : std::nullopt;
}

bool is_comparison(const Node& node) { return is_among(node, {"eq", "ne", "lt", "le", "gt", "ge"}); }

bool tests_for_nan_or_infinity(const Graph& graph, const Node& comparison) {
  const auto is_infinite = [&](Value input) { return std::isinf(number_of(graph, input).value_or(0)); };
  return comparison.inputs[0] == comparison.inputs[1] || std::ranges::any_of(comparison.inputs, is_infinite);
}

/// Whether `value` is sure to be 0 where `x` is.
bool vanishes_with(const Graph& graph, Value value, Value x, int most_ops = kLongestPiece) {
  if (value == x || number_of(graph, value) == 0.0) return true;
  if (most_ops == 0) return false;
  const Node& node = graph.producer(value);
  const auto vanishes = [&](Value input) { return vanishes_with(graph, input, x, most_ops - 1); };
  if (node.is("mul")) return std::ranges::any_of(node.inputs, vanishes);
  if (node.is("sub") && number_of(graph, node.inputs[1]) == 1.0) {
    const Node& power = graph.producer(node.inputs[0]);
    return power.is("exp") && vanishes(power.inputs[0]);
  }
  return is_among(node, {"div", "neg", "expm1", "tanh", "cast"}) && vanishes(node.inputs[0]);
}

/// `log1p(exp(x * beta)) / beta`, which past PyTorch's threshold rounds to x.
bool is_softplus(const Graph& graph, Value value) {
  const Node& node = graph.producer(value);
  if (node.is("div")) return is_softplus(graph, node.inputs[0]);
  return node.is("log1p") && graph.producer(node.inputs[0]).is("exp");
}

/// Whether a comparison only picks among pieces of an activation that meet at its threshold, as
/// `where(x > 0, x, x * slope)` does.
bool picks_piece(const Graph& graph, const Uses& uses, const Node& comparison) {
  const std::optional<double> threshold = number_of(graph, comparison.inputs[1]);
  if (!threshold || uses.is_output(comparison.id)) return false;
  const Value x = comparison.inputs[0];
  const auto meets = [&](Value piece) {
    return *threshold == 0 ? vanishes_with(graph, piece, x)
                           : piece == x || number_of(graph, piece) == threshold;
  };
  return std::ranges::all_of(uses.readers(comparison.id), [&](NodeId id) {
    const Node& reader = graph[id];
    if (!reader.is("where")) return false;
    if (*threshold >= kSoftplusThreshold && is_softplus(graph, reader.inputs[2])) return true;
    return meets(reader.inputs[1]) && meets(reader.inputs[2]);
  });
}

/// `x - mean(x)` or `x - min(x)`, with which a hand-written norm starts.
bool centres(const Graph& graph, const Node& node) {
  return node.is("sub") && is_among(graph.producer(node.inputs[1]), {"mean", "min"});
}

bool is_step(const Graph& graph, const Uses& uses, const Node& node) {
  if (is_comparison(node)) return !tests_for_nan_or_infinity(graph, node) && !picks_piece(graph, uses, node);
  if (node.is("cast")) return !is_float(node.type().dtype);
  // Whoever asks for a lower precision accepts a tipped step.
  if (node.is("quantize")) return node.precision == Precision::Saved;
  return is_among(node, {"sign", "floor", "ceil", "trunc", "round", "floor_div", "fmod", "remainder",
                         "hardshrink", "atan2", "copysign"});
}

bool compares_two_results(const Graph& graph, const Node& node) {
  const auto is_computed = [&](Value input) {
    const Node& producer = graph.producer(input);
    return producer.op->op_class != OpClass::Source && !producer.is("fill");
  };
  return is_comparison(node) && std::ranges::all_of(node.inputs, is_computed);
}

bool has_pole(const Graph& graph, const Node& node, size_t operand) {
  if (node.is("div")) return operand == 1;
  if (node.is("pow")) return operand == 0 && number_of(graph, node.inputs[1]).value_or(0) < 1;
  return is_among(node, {"sqrt", "rsqrt", "log", "log2", "log10", "lgamma"});
}

/// Whether the result is far from 0 where the operand is near it.
bool avoids_zero(const Graph& graph, const Node& node) {
  const auto is_safe = [&](Value input) { return number_of(graph, input).value_or(0) >= kSafeEpsilon; };
  if (node.is("add") || node.is("maximum")) return std::ranges::any_of(node.inputs, is_safe);
  const Attribute* least = node.is("clamp") ? node.attributes.find("min") : nullptr;
  if (least != nullptr) return least->number() >= kSafeEpsilon;
  return is_among(node, {"exp", "sigmoid", "softplus", "softmax"});
}

bool averages_whole_image(const Graph& graph, const Node& node) {
  if (node.is("avg_pool2d")) return node.type().shape[2] == 1 && node.type().shape[3] == 1;
  return node.is("mean") && graph.type(node.inputs[0]).rank() == 4 &&
         node.attributes["axes"].integers() == Axes{2, 3};
}

/// Zeros around a constant image give its result a border, and so a spread of its own.
bool pads_with_zeros(const Node& node) {
  if (!node.is("conv2d") && !node.is(kConv3d)) return node.is("pad");
  return std::ranges::any_of(node.attributes["padding"].integers(), [](int64_t size) { return size > 0; });
}

}  // namespace

Magnifiers::Magnifiers(const Graph& graph) : channel_axes_(graph) { visit(graph); }

const Node* Magnifiers::find(const Node& node, Magnifier kind) const {
  return kind == Spread && pads_with_zeros(node) ? nullptr : marks_of(node.value())[kind];
}

const Node* Magnifiers::find_against_any_method(const Node& product) const {
  for (const Magnifier kind : {Step, Pole, Unknown}) {
    if (const Node* reader = find(product, kind)) return reader;
  }
  return nullptr;
}

Magnifiers::Marks Magnifiers::marks_of(Value value) const {
  const auto found = marks_.find(value);
  return found != marks_.end() ? found->second : Marks{};
}

bool Magnifiers::mark(Value value, const Marks& marks) {
  bool is_changed = false;
  for (size_t kind = 0; kind < kKinds; ++kind) {
    if (marks.readers.at(kind) == nullptr) continue;
    const Node*& reader = marks_[value].readers.at(kind);
    is_changed = is_changed || reader == nullptr;
    if (reader == nullptr) reader = marks.readers.at(kind);
  }
  return is_changed;
}

void Magnifiers::visit(const Graph& graph) {
  const Uses uses(graph);
  for (auto next = graph.nodes().rbegin(); next != graph.nodes().rend(); ++next) {
    const Node& node = **next;
    if (node.op->op_class == OpClass::Control) {
      visit_control(node);
      continue;
    }
    const Marks passed = passed_back(graph, node);
    for (size_t operand = 0; operand < node.inputs.size(); ++operand) {
      const DType dtype = graph.type(node.inputs[operand]).dtype;
      if (dtype == DType::Bool || is_integer(dtype)) continue;
      Marks marks = passed;
      add_own_marks(graph, uses, node, operand, marks);
      mark(node.inputs[operand], marks);
    }
  }
}

void Magnifiers::visit_control(const Node& node) {
  if (node.regions.empty()) return;
  const bool is_loop = node.is("while");
  for (uint32_t result = 0; result < node.results.size(); ++result) {
    const Marks marks = marks_of(node.value(result));
    // A loop's first region gives only its condition, and the loop may run no iteration.
    mark(is_loop ? node.inputs[result] : node.regions[0]->outputs()[result], marks);
    mark(node.regions[1]->outputs()[result], marks);
  }
  const size_t first_operand = is_loop ? 0 : 1;
  bool is_changed = true;
  while (is_changed) {
    is_changed = false;
    for (const auto& region : node.regions) {
      visit(*region);
      for (size_t input = 0; input < region->inputs().size(); ++input) {
        const Marks marks = marks_of({region->inputs()[input]});
        mark(node.inputs[first_operand + input], marks);
        const bool is_carried = is_loop && input < node.results.size();
        if (is_carried && mark(node.regions[1]->outputs()[input], marks)) is_changed = true;
      }
    }
  }
}

/// The marks of a node's results that travel on to its operands.
Magnifiers::Marks Magnifiers::passed_back(const Graph& graph, const Node& node) const {
  Marks marks;
  if (averages_whole_image(graph, node)) return marks;
  for (uint32_t result = 0; result < node.results.size(); ++result) {
    Marks of_result = marks_of(node.value(result));
    for (size_t kind = 0; kind < kKinds; ++kind) {
      if (of_result.readers.at(kind) != nullptr) marks.readers.at(kind) = of_result.readers.at(kind);
    }
  }
  const auto drop = [&](std::initializer_list<Magnifier> kinds) {
    for (const Magnifier kind : kinds) marks[kind] = nullptr;
  };
  if (node.op->op_class == OpClass::Contraction || node.is(kConv3d)) drop({Step, Pole, Length, Unknown});
  // Each row of a 2-d product stands for a whole image, so it holds no pixels that could tie.
  if (node.is("matmul") && node.type().rank() == 2) drop({Tie, Spread});
  if (pads_with_zeros(node)) drop({Spread});
  if (avoids_zero(graph, node)) drop({Pole, Length});
  if (is_among(node, {"sum", "mean", "variance", "max"}) && marks[Pole] != nullptr)
    marks[Length] = std::exchange(marks[Pole], nullptr);
  return marks;
}

void Magnifiers::add_own_marks(const Graph& graph, const Uses& uses, const Node& node, size_t operand,
                               Marks& marks) const {
  if (node.is("opaque")) marks[Unknown] = &node;
  if (has_pole(graph, node, operand)) marks[Pole] = &node;
  if (is_step(graph, uses, node)) {
    marks[Step] = &node;
    if (compares_two_results(graph, node)) marks[Tie] = &node;
  }
  if (is_among(node, {"argmax", "argmin", "argsort"}) && !orders_channels(graph, node))
    marks[Step] = marks[Tie] = &node;
  if (operand > 0) return;
  if (is_among(node, {"layer_norm", "variance"}) || centres(graph, node)) marks[Spread] = &node;
  if (is_among(node, {"layer_norm", "rms_norm"}) && node.attributes["epsilon"].number() < kSafeEpsilon)
    marks[Length] = &node;
}

/// Whether an argmax, argmin or sort compares only channels, as a classifier's does. That is no magnifier:
/// equal filters round alike, so their ties stay. Only a sparse neighbour can make one of two equal columns
/// do without pairs.
bool Magnifiers::orders_channels(const Graph& graph, const Node& node) const {
  const TensorType& type = graph.type(node.inputs[0]);
  Axes axes =
      node.is("argsort") ? Axes{node.attributes["axis"].integer()} : node.attributes["axes"].integers();
  std::erase_if(axes, [&](int64_t axis) { return type.shape[axis] == 1; });
  const std::optional<int64_t> by_convention = type.rank() > 2 ? std::optional<int64_t>(1) : std::nullopt;
  const std::optional<int64_t> known = channel_axes_.of(node.inputs[0]);
  const std::optional<int64_t> channels = known ? known : by_convention;
  return axes.empty() || (axes.size() == 1 && axes[0] == channels);
}

}  // namespace spanlight
