// Has large float32 matmuls by a weight pair their terms, as core/ops/pairing.h explains. The scaled weight
// and its balance become folded constants.
#include <algorithm>
#include <bit>
#include <functional>
#include <map>

#include "core/ir/tensor.h"
#include "core/lower/lowering.h"
#include "core/ops/pairing.h"
#include "core/passes/graph_editor.h"
#include "core/passes/magnifiers.h"
#include "core/passes/scope_rules.h"
#include "core/support/text.h"

namespace spanlight {
namespace {

/// With fewer, reading the weight takes as long as multiplying by it.
constexpr int64_t kFewestRows = 48;
/// With fewer columns, scaling the rows costs what the pairs save. With fewer terms, scaling the sums does.
constexpr int64_t kShortestSide = 256;
/// Mean squares beyond this and its inverse get no scale of their own.
constexpr double kWidestSquare = 0x1p80;
/// A pair's rounding comes from all of its row, and a sparse column means to ignore much of that.
constexpr double kNearZero = 0x1p-6;
constexpr double kSparseShare = 0.25;

bool is_eligible(const Graph& graph, const Node& node) {
  if (!node.is("matmul") || node.backend != kNative || node.device.kind != kCpu) return false;
  const TensorType& left = graph.type(node.inputs[0]);
  const Node& weight = graph.producer(node.inputs[1]);
  const TensorType& right = graph.type(node.inputs[1]);
  return weight.is("constant") && left.dtype == DType::Float32 && right.dtype == DType::Float32 &&
         right.rank() == 2 && std::ranges::min(right.shape) >= kShortestSide &&
         left.elements() >= kFewestRows * right.shape[0];
}

/// Writes the definitions of the two constants. Each reduction scales the weight anew, so that no copy of it
/// is held meanwhile.
class Balancer {
 public:
  Balancer(const NodePtr& weight, NodeIds& ids) : weight_(weight), build_(ids) {
    build_.stamp(stamp_of(build_.keep(weight)));
    // A row's size comes from the roots of its magnitudes, so that one large column does not decide it.
    const Value roots = mean(build_.op("sqrt", {build_.op("abs", {weight->value()})}), 1);
    const Value sizes = factors_for(square(square(roots)));
    row_factors_ = build_.op("mul", {sizes, row_signs()});
    column_squares_ = mean(square(build_.op("mul", {weight->value(), row_factors_})), 0);
    column_factors_ = factors_for(column_squares_);
  }

  Node scaled_weight() { return constant(scaled(), ""); }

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

  Value scaled() {
    return build_.op("mul", {build_.op("mul", {weight_->value(), row_factors_}), column_factors_});
  }

  int64_t depth() const { return weight_->type().shape[0]; }

  Value terms_of_pairs(int64_t place) {
    return build_.slice(scaled(), 0, place, depth() / kPairStep, kPairStep);
  }

  /// These cancel among neighbours, and also among the far pairs that one lane of a vector sums.
  Value row_signs() {
    return by_pair("signs", 1, [](uint64_t pair) { return std::popcount(pair) % 2 == 0 ? 1 : -1; });
  }

  /// A number for each row of the weight: `of_pair` for the first of a pair, and `otherwise` for the rest.
  Value by_pair(const char* name, double otherwise, std::function<double(uint64_t pair)> of_pair) {
    const auto load = [rows = depth(), otherwise, of_pair = std::move(of_pair)] {
      std::vector<double> values(rows, otherwise);
      for (int64_t pair = 0; pair < rows / kPairStep; ++pair) values[pair * kPairStep] = of_pair(pair);
      return Tensor::from_values(DType::Float32, {rows, 1}, values);
    };
    const TensorType type{DType::Float32, {depth(), 1}, {}};
    return build_.weight(name, std::make_shared<StoredTensor>(cat(name, " of pairs ", depth()), type, load));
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
  Builder build_;
  Value row_factors_;
  Value column_squares_;
  Value column_factors_;
};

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
    if (const Node* reader = magnifiers.find_against_any_method(*node)) {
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
    product.inputs = {node->inputs[0], operands[0], operands[1]};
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
