#include "app/verify/lineage.h"

#include <algorithm>

#include "core/ops/conv3d.h"
#include "core/ops/gather_matmul.h"
#include "core/ops/op.h"
#include "core/ops/pairing.h"
#include "core/ops/precisions.h"
#include "core/support/text.h"

namespace spanlight {
namespace {

bool only_moves(const Node& node) {
  const OpClass op_class = node.op->op_class;
  return op_class == OpClass::Source || op_class == OpClass::Movement || op_class == OpClass::Copy ||
         op_class == OpClass::Control || is_among(node, {"relayout", "cast", "where"});
}

bool jumps(const Graph& graph, const Node& node) {
  const auto holds_floats = [&](Value input) { return is_float(graph.type(input).dtype); };
  if (node.results.empty() || !node.regions.empty() || std::ranges::none_of(node.inputs, holds_floats))
    return false;
  const auto is_discrete = [](const Result& result) {
    const DType dtype = result.type.dtype;
    return rounding_of(dtype) == Rounding::None || size_of(dtype) == 1;
  };
  return std::ranges::any_of(node.results, is_discrete) || node.label().starts_with("quantized") ||
         is_among(node, {"round", "floor", "ceil", "trunc", "sign", "floor_div", "remainder", "fmod",
                         "hardshrink"});
}

class Tracer {
 public:
  explicit Tracer(const std::function<bool(Value)>& is_shared) : is_shared_(is_shared) {}

  /// `entering` is that of the graph's inputs. Gives that of its outputs.
  Lineage trace(const Graph& graph, const Lineage& entering) {
    for (const NodePtr& node : graph.nodes()) {
      Lineage lineage = node->is("input") ? entering : read(node->inputs);
      const Lineage operands = lineage;
      for (const auto& region : node->regions) lineage.merge(trace(*region, operands));
      // A balance rounds only to choose powers of two, and any choice leaves the product right.
      const Node& constant =
          node->definition && is_balanced(*node) ? *node->definition->nodes().front() : *node;
      if (constant.definition) lineage.merge(trace_constant(*constant.definition));
      add_own(graph, *node, lineage);
      lineages_[node->id] = lineage;
    }
    return read(graph.outputs());
  }

  Lineages finish() && { return std::move(lineages_); }

 private:
  Lineage read(const std::vector<Value>& values) const {
    Lineage merged;
    for (const Value value : values) {
      if (!is_shared_(value)) merged.merge(lineages_.at(value.node));
    }
    return merged;
  }

  Lineage trace_constant(const Graph& definition) {
    if (const auto known = constants_.find(&definition); known != constants_.end()) return known->second;
    Lineage lineage;
    for (const NodePtr& part : definition.nodes()) {
      if (part->definition) lineage.merge(trace_constant(*part->definition));
      add_own(definition, *part, lineage);
    }
    return constants_[&definition] = lineage;
  }

  static void add_own(const Graph& graph, const Node& node, Lineage& lineage) {
    if (node.op->op_class == OpClass::Source) return;
    lineage.has_other_precision = lineage.has_other_precision || node.precision != Precision::Saved;
    if (jumps(graph, node)) {
      lineage.has_step = true;
      if (!lineage.step_function && lineage.has_arithmetic) lineage.step_function = &node;
    }
    if (node.op->op_class == OpClass::Contraction || node.is(kConv3d)) ++lineage.products;
    // An operand that differs in its last bit may round the other way, and TF32 has the digits of float16.
    const auto is_computed = [&](Value input) {
      return graph.producer(input).op->op_class != OpClass::Source;
    };
    if (rounds_to_tf32(node) && std::ranges::any_of(node.inputs, is_computed))
      lineage.rounding = std::max(lineage.rounding, Rounding::Float16);
    const bool divides_by_a_number = node.is("div") && graph.producer(node.inputs[1]).uniform_value();
    if (!only_moves(node) && !divides_by_a_number) {
      lineage.ends_in_logarithm = is_among(node, {"log"});
      lineage.may_cancel =
          is_among(node, {"add", "sub", "sum", "mean", "matmul", "log"}) || node.is(kGatherMatmul);
    }
    if (!lineage.random && node.is("opaque") && node.attributes.find("random")) lineage.random = &node;
    for (const Result& result : node.results) {
      const Rounding rounding = rounding_of(result.type.dtype);
      lineage.rounding = std::max(lineage.rounding, rounding);
      lineage.has_arithmetic = lineage.has_arithmetic || (rounding != Rounding::None && !only_moves(node));
    }
    lineage.only_adds =
        lineage.only_adds &&
        (only_moves(node) || is_among(node, {"add", "sub", "sum", "mean", "cumsum", "neg", "abs", "relu"}));
  }

  const std::function<bool(Value)>& is_shared_;
  Lineages lineages_;
  std::unordered_map<const Graph*, Lineage> constants_;
};

}  // namespace

bool is_among(const Node& node, std::initializer_list<std::string_view> names) {
  const std::string label = node.label();
  return std::ranges::find(names, label.substr(label.rfind(':') + 1)) != names.end();
}

void Lineage::merge(const Lineage& other) {
  rounding = std::max(rounding, other.rounding);
  has_arithmetic = has_arithmetic || other.has_arithmetic;
  only_adds = only_adds && other.only_adds;
  may_cancel = may_cancel || other.may_cancel;
  ends_in_logarithm = ends_in_logarithm || other.ends_in_logarithm;
  products = std::max(products, other.products);
  has_step = has_step || other.has_step;
  if (!step_function) step_function = other.step_function;
  if (!random) random = other.random;
  has_other_precision = has_other_precision || other.has_other_precision;
}

void excuse_ties(Comparison& result, const Lineage& lineage) {
  if (result.verdict != Verdict::Diverges || !lineage.step_function) return;
  if (result.nans != result.reference_nans || result.infinities != result.reference_infinities) return;
  const double share = std::max(kMostTies, Allowance::for_kernel(lineage.rounding).tolerance);
  if (static_cast<double>(result.mismatches) > share * static_cast<double>(result.type.elements())) return;
  result.verdict = Verdict::NotComparable;
  result.detail = cat("Rounding tips ", lineage.step_function->label(), " at a few ties. ", result.detail);
}

Lineages trace_lineages(const Graph& graph, const std::function<bool(Value)>& is_shared) {
  Tracer tracer(is_shared);
  tracer.trace(graph, {});
  return std::move(tracer).finish();
}

}  // namespace spanlight
