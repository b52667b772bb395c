// Has large float32 products by a weight pair their terms, as core/ops/pairing.h explains. The scaled weight
// and its balance become folded constants.
#include <algorithm>
#include <bit>
#include <functional>
#include <map>

#include "core/ir/tensor.h"
#include "core/lower/lowering.h"
#include "core/ops/pairing.h"
#include "core/ops/winograd.h"
#include "core/passes/graph_editor.h"
#include "core/passes/magnifiers.h"
#include "core/passes/scope_rules.h"
#include "core/support/text.h"

namespace spanlight {
namespace {

/// With fewer, reading the weight takes as long as multiplying by it.
constexpr int64_t kFewestRows = 48;
/// The rows of a register tile pair together, so it cannot be cut. 64 threads should each get one.
constexpr int64_t kFewestSums = int64_t{64} * 7 * 48;
/// With fewer columns, scaling the rows costs what the pairs save. With fewer terms, or channels in a tap,
/// scaling the sums does. With fewer multiplications, the threads' wait for the scaled rows does.
constexpr int64_t kFewestColumns = 128;
constexpr int64_t kFewestTerms = 96;
constexpr int64_t kFewestMultiplications = int64_t{1} << 23U;
/// A larger copy of the rows leaves the cache. It pays only for wide products, and must not repeat pixels.
constexpr int64_t kMostCachedTerms = int64_t{1} << 21U;
constexpr int64_t kSideOfLargeCopy = 256;
/// Mean squares beyond this and its inverse get no scale of their own.
constexpr double kWidestSquare = 0x1p80;
/// A pair's rounding comes from all of its row, and a sparse column means to ignore much of that.
constexpr double kNearZero = 0x1p-6;
constexpr double kSparseShare = 0.25;

bool has_form_for_pairs(const Graph& graph, const Node& node) {
  if (node.backend != kNative || node.device.kind != kCpu) return false;
  if (!node.is("matmul") && !node.is("conv2d")) return false;
  const TensorType& weight = graph.type(node.inputs[1]);
  if (!graph.producer(node.inputs[1]).is("constant") || weight.dtype != DType::Float32 ||
      graph.type(node.inputs[0]).dtype != DType::Float32)
    return false;
  if (node.is("matmul")) return weight.rank() == 2;
  return node.attributes["groups"].integer() == 1 && winograd_tile(node.attributes) == 0 &&
         weight.shape[1] >= kFewestTerms;
}

bool is_eligible(const Graph& graph, const Node& node) {
  if (!has_form_for_pairs(graph, node)) return false;
  const Shape& weight = graph.type(node.inputs[1]).shape;
  const auto [depth, columns] = balance_parts(weight);
  if (depth < kFewestTerms || columns < kFewestColumns) return false;
  const int64_t rows = node.type().elements() / columns;
  const bool copies_windows = node.is("conv2d") && depth > weight[1];
  const bool is_worth_copying =
      rows * depth <= kMostCachedTerms || (!copies_windows && std::min(depth, columns) >= kSideOfLargeCopy);
  return rows >= kFewestRows && rows * columns >= kFewestSums &&
         rows * depth * columns >= kFewestMultiplications && is_worth_copying;
}

/// Writes the definitions of the two constants. Each reduction scales the weight anew, so that no copy of it
/// is held meanwhile.
class Balancer {
 public:
  Balancer(const NodePtr& weight, NodeIds& ids)
      : weight_(weight), parts_(balance_parts(weight->type().shape)), build_(ids) {
    build_.stamp(stamp_of(build_.keep(weight)));
    // A row's size comes from the roots of its magnitudes, so that one large column does not decide it.
    const Value roots = mean(build_.op("sqrt", {build_.op("abs", {matrix()})}), 1);
    const Value sizes = factors_for(square(square(roots)));
    row_factors_ = build_.op("mul", {sizes, row_signs()});
    column_squares_ = mean(square(build_.op("mul", {matrix(), row_factors_})), 0);
    column_factors_ = factors_for(column_squares_);
  }

  Node scaled_weight() {
    const Shape& shape = weight_->type().shape;
    if (shape.size() == 2) return constant(scaled(), "");
    const Value by_taps = build_.reshape(scaled(), {shape[2], shape[3], shape[1], shape[0]});
    return constant(build_.transpose(by_taps, {3, 2, 0, 1}), "");
  }

  Node balance() {
    const Value is_near_zero = build_.op("lt", {build_.op("abs", {scaled()}), number(kNearZero)});
    const Value sparsity = reduce("mean", build_.cast(is_near_zero, DType::Float32), 0);
    const Value can_pair =
        build_.op("and", {build_.op("lt", {sparsity, number(kSparseShare)}), is_in_range(column_squares_)});
    const Value former = terms_of_pairs(0);
    const Value excess = reduce("sum", build_.op("mul", {former, terms_of_pairs(1)}), 0);
    std::vector<Value> parts{build_.op("div", {number(1), row_factors_}),
                             build_.op("div", {number(1), column_factors_}),
                             build_.op("where", {can_pair, excess, number(kPlainColumn)}),
                             by_pair("marks", 0, [](uint64_t) { return 1; })};
    for (Value& part : parts) part = build_.reshape(part, {build_.type(part).elements()});
    return constant(build_.op("concat", parts, {{"axis", int64_t{0}}}), "_balance");
  }

 private:
  Value number(double value) { return build_.literal(value, DType::Float32); }
  Value wide_number(double value) { return build_.literal(value, DType::Float64); }
  Value square(Value x) { return build_.op("mul", {x, x}); }
  Value is_in_range(Value squares) { return build_.op("lt", {squares, wide_number(kWidestSquare)}); }

  Value reduce(OpName op, Value x, int64_t axis) {
    return build_.op(op, {x}, {{"axes", Axes{axis}}, {"keep", true}});
  }

  /// In float64, so that no order of summing tips the choice of a factor.
  Value mean(Value x, int64_t axis) { return reduce("mean", build_.cast(x, DType::Float64), axis); }

  /// The powers of two that bring these mean squares nearest to 1.
  Value factors_for(Value squares) {
    const Value octaves =
        build_.op("log2", {build_.op("maximum", {squares, wide_number(1 / kWidestSquare)})});
    const Value power =
        build_.op("exp2", {build_.op("round", {build_.op("div", {octaves, wide_number(-2)})})});
    return build_.cast(build_.op("where", {is_in_range(squares), power, wide_number(1)}), DType::Float32);
  }

  Value matrix() {
    if (weight_->type().rank() == 2) return weight_->value();
    return build_.reshape(build_.transpose(weight_->value(), {2, 3, 1, 0}), {parts_.depth, parts_.columns});
  }

  Value scaled() { return build_.op("mul", {build_.op("mul", {matrix(), row_factors_}), column_factors_}); }

  Value terms_of_pairs(int64_t place) { return build_.slice(scaled(), 0, place, parts_.pairs(), kPairStep); }

  /// These cancel among neighbours, and also among the far pairs that one lane of a vector sums.
  Value row_signs() {
    return by_pair("signs", 1, [](uint64_t pair) { return std::popcount(pair) % 2 == 0 ? 1 : -1; });
  }

  /// A number for each row of the weight: `of_pair` for the first of a pair, and `otherwise` for the rest.
  Value by_pair(const char* name, double otherwise, std::function<double(uint64_t pair)> of_pair) {
    const auto load = [rows = parts_.depth, otherwise, of_pair = std::move(of_pair)] {
      std::vector<double> values(rows, otherwise);
      for (int64_t pair = 0; pair < rows / kPairStep; ++pair) values[pair * kPairStep] = of_pair(pair);
      return Tensor::from_values(DType::Float32, {rows, 1}, values);
    };
    const TensorType type{DType::Float32, {parts_.depth, 1}, {}};
    return build_.weight(name,
                         std::make_shared<StoredTensor>(cat(name, " of pairs ", parts_.depth), type, load));
  }

  Node constant(Value value, const std::string& suffix) const {
    Node constant{.results = {{.type = build_.type(value)}},
                  .definition = std::make_shared<Graph>(build_.finish({value}))};
    if (const Attribute* name = weight_->attributes.find("name"))
      constant.attributes.set("name", name->text() + suffix);
    constant.attributes.set("folded", std::string(kBalanced));
    return constant;
  }

  NodePtr weight_;
  BalanceParts parts_;
  Builder build_;
  Value row_factors_;
  Value column_squares_;
  Value column_factors_;
};

const Node* magnifier_of(const Node& product, const Magnifiers& magnifiers) {
  if (const Node* reader = magnifiers.find_against_any_method(product)) return reader;
  // Equal pixels round alike only if both are paired, which depends on their neighbours.
  return product.is("conv2d") ? magnifiers.find(product, Magnifier::Tie) : nullptr;
}

Graph pair_in(const Graph& graph, const Magnifiers& magnifiers, LoweringContext& context) {
  GraphEditor editor(graph, context,
                     [&](const Graph& region) { return pair_in(region, magnifiers, context); });
  Builder& builder = editor.builder();
  std::map<NodeId, std::vector<Value>> operands_by_weight;
  for (const NodePtr& original : graph.nodes()) {
    const NodePtr node = editor.updated(original);
    if (!is_eligible(graph, *node)) {
      builder.keep(node);
      continue;
    }
    Node product = *node;
    if (const Node* reader = magnifier_of(*node, magnifiers)) {
      explain(product,
              cat("its terms are not paired, since ", reader->label(), " could magnify the rounding"));
      editor.keep(node, std::move(product));
      continue;
    }
    const NodePtr& weight = graph.nodes()[graph.position(node->inputs[1].node)];
    std::vector<Value>& operands = operands_by_weight[weight->id];
    if (operands.empty()) {
      Balancer balancer(weight, context.ids);
      builder.stamp(stamp_of(*weight));
      operands.push_back(builder.add("constant", balancer.scaled_weight()).value());
      operands.push_back(builder.add("constant", balancer.balance()).value());
    }
    product.inputs[1] = operands[0];
    product.inputs.push_back(operands[1]);
    if (product.is("conv2d")) product.attributes.set("paired", true);
    editor.keep(node, std::move(product));
  }
  return editor.finish();
}

bool has_eligible(const Graph& graph) {
  return std::ranges::any_of(graph.nodes(), [&](const NodePtr& node) {
    return is_eligible(graph, *node) ||
           std::ranges::any_of(node->regions, [](const auto& region) { return has_eligible(*region); });
  });
}

}  // namespace

Graph pair_terms(const Graph& graph, LoweringContext& context) {
  const bool gains = context.machine.host.has_separate_adders && has_eligible(graph);
  return gains ? pair_in(graph, Magnifiers(graph), context) : graph;
}

}  // namespace spanlight
