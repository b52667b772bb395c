// Only products get faster in a lower precision, so only they and what they read take it. Everything else
// computes in float32, and so do the sums of floats.
//
// A kernel has one result. So a value that a product reads narrow is stored only narrow, by the kernel that
// makes it, and its other readers under the same rule widen it again as they read:
//
//     conv -> relu -> quantize ==> conv -> relu -> quantize ==> conv -> add -> ...
//                         \\                                              ^
//                          `=========================> dequantize -------'       ==> is memory
//
// That is for images, which are large, unless another reader would magnify the rounding, as an index or a
// logarithm does. A matmul's operand is small beside its weight, so where it has other readers, as a
// transformer's residual does, those keep every bit, and the conversion is a kernel of its own.
//
// The pass first goes backwards, to find each value's narrow format. A wish for one travels up through views
// and max pooling, to the op that computes the value. It then goes forwards, and writes the conversions.
#include <algorithm>
#include <map>
#include <unordered_set>

#include "core/lower/lowerable_products.h"
#include "core/lower/narrow_caches.h"
#include "core/lower/quantize_operands.h"
#include "core/lower/widen_floats.h"
#include "core/ops/attention_forms.h"
#include "core/ops/op.h"
#include "core/ops/precisions.h"
#include "core/passes/graph_editor.h"
#include "core/passes/magnifiers.h"
#include "core/support/text.h"

namespace spanlight {
namespace {

using enum Precision;

/// How a value is held for the products that read it.
struct Format {
  Precision precision = Saved;
  /// For int8.
  Grid grid;
  friend auto operator<=>(const Format&, const Format&) = default;
};

DType float_dtype(Precision precision) { return precision == BFloat16 ? DType::BFloat16 : DType::Float16; }

/// Whether each element of its result is an element of its operands, whatever format those are in.
bool keeps_format(const Node& node) {
  return node.is("reshape") || node.is("transpose") || node.is("max_pool2d") || node.is("concat");
}

/// The least that it can be, where it comes from an activation that leaves little below zero.
std::optional<double> least_of(const Graph& graph, Value value) {
  constexpr double kLeastGelu = -0.171;
  constexpr double kLeastSilu = -0.28;
  const Node& node = graph.producer(value);
  if (node.is("reshape") || (node.is("cast") && is_conversion(graph, node)))
    return least_of(graph, node.inputs[0]);
  if (node.is("relu")) return 0;
  if (node.is("gelu")) return kLeastGelu;
  return node.is("silu") ? std::optional(kLeastSilu) : std::nullopt;
}

class PrecisionSetter {
 public:
  PrecisionSetter(const Graph& graph, LoweringContext& context, const ScopeRules& rules,
                  const ValueRanges& ranges)
      : graph_(&graph),
        context_(&context),
        rules_(&rules),
        ranges_(&ranges),
        uses_(graph),
        constants_(constants_of(graph)),
        in_attention_(products_of_attention(graph)),
        magnifiers_(graph),
        editor_(graph, context, [&context, &rules, &ranges](const Graph& region) {
          return PrecisionSetter(region, context, rules, ranges).run();
        }) {}

  Graph run() {
    for (auto node = graph_->nodes().rbegin(); node != graph_->nodes().rend(); ++node) wish_formats(**node);
    for (const NodePtr& node : graph_->nodes()) write(node);
    return editor_.finish();
  }

 private:
  Precision wanted_by(const Node& node) const {
    const PrecisionRule* rule = rules_->precision(node);
    const bool is_work = node.op->op_class != OpClass::Source && !constants_.contains(node.id);
    if (!rule || !is_work) return Saved;
    return rule->precision == Int8 && gains_by_bfloat16(node) ? BFloat16 : rule->precision;
  }

  /// Attention has no weight for int8, and takes bfloat16 instead where the processor is faster in that.
  bool gains_by_bfloat16(const Node& node) const {
    if (!in_attention_.contains(node.id) || constants_.contains(node.inputs[1].node)) return false;
    const TensorType& left = graph_->type(node.inputs[0]);
    return node.device.is_host() && context_->machine.host.has_avx512_bf16 && left.dtype == DType::Float32 &&
           left.shape.end()[-2] > kFewQueries;
  }

  /// Whether it is a product that is not in its rule's precision yet.
  bool is_to_lower(const Node& node) const {
    const Precision precision = wanted_by(node);
    if (node.op->op_class != OpClass::Contraction || precision == Saved || precision == Float32) return false;
    if (!is_sixteen_bits(precision) || graph_->type(node.inputs[1]).dtype != float_dtype(precision))
      return true;
    // A narrowed cache is read by float32 rows, of which a step has too few to gain.
    const TensorType& left = graph_->type(node.inputs[0]);
    return node.is("matmul") && left.dtype == DType::Float32 && left.shape.end()[-2] > kFewQueries;
  }

  std::string refusal(const Node& product) const {
    const Precision precision = wanted_by(product);
    std::string cause = refusal_of(*graph_, product, precision, constants_.contains(product.inputs[1].node));
    if (!cause.empty() && precision != rules_->precision(product)->precision)
      return cat("its second operand is no weight, and in ", precision, ' ', cause);
    const bool lacks_range = precision == Int8 && product.is("conv2d") && !ranges_->contains(product.id);
    return cause.empty() && lacks_range ? "no sample has reached it to calibrate it" : cause;
  }

  /// The format in which a product that is lowered reads its activations, if that is fixed before the run.
  std::optional<Format> operand_format(const Node& product) const {
    const Precision precision = wanted_by(product);
    if (precision == Int8 && product.is("conv2d")) return Format{Int8, Grid::over(ranges_->at(product.id))};
    return is_sixteen_bits(precision) ? std::optional(Format{precision}) : std::nullopt;
  }

  void wish_formats(const Node& node) {
    if (is_to_lower(node) && refusal(node).empty()) {
      if (const std::optional<Format> format = operand_format(node)) {
        for (const Value operand : {node.inputs[0], node.inputs[1]}) {
          if (is_sixteen_bits(format->precision) &&
              graph_->type(operand).dtype == float_dtype(format->precision))
            continue;
          if (node.is("conv2d") || is_read_only_by_products(operand)) wish(operand, *format);
        }
      }
      return;
    }
    if (!keeps_format(node) || !formats_.contains(node.value())) return;
    // The range is known only after this node, so nothing else may read its operands clipped to that.
    if (!std::ranges::all_of(node.inputs, [&](Value input) { return uses_.is_private(input.node); })) return;
    const Format format = formats_.at(node.value());
    if (!can_all_read_narrow(node, format.precision) || wanted_by(node) != format.precision) return;
    moves_narrow_.insert(node.id);
    for (const Value input : node.inputs) wish(input, format);
  }

  void wish(Value value, const Format& format) {
    if (!constants_.contains(value.node)) formats_.emplace(value, format);
  }

  bool is_read_only_by_products(Value value) const {
    return std::ranges::all_of(uses_.readers(value.node), [&](NodeId reader) {
      return (*graph_)[reader].op->op_class == OpClass::Contraction;
    });
  }

  bool can_all_read_narrow(const Node& node, Precision precision) const {
    for (const Magnifier kind : {Magnifier::Step, Magnifier::Pole, Magnifier::Unknown}) {
      if (magnifiers_.find(node, kind) != nullptr) return false;
    }
    return !uses_.is_output(node.id) && std::ranges::all_of(uses_.readers(node.id), [&](NodeId id) {
      const Node& reader = (*graph_)[id];
      return wanted_by(reader) == precision && reader.op->type_rule && reader.device == node.device;
    });
  }

  void write(const NodePtr& original) {
    Node node = *editor_.updated(original);
    const Precision precision = wanted_by(node);
    if (precision == Saved) {
      editor_.keep(original, std::move(node));
    } else if (is_to_lower(*original) && refusal(*original).empty()) {
      lower_product(*original, std::move(node));
    } else if (moves_narrow_.contains(node.id)) {
      return move_narrow(original, std::move(node));
    } else {
      keep_precision(original, std::move(node));
    }
    if (!original->results.empty() && is_stored_narrow(*original))
      narrow(original->value(), formats_.at(original->value()), *original);
  }

  /// Whether the kernel that computes the node can convert its result, and need store nothing else.
  bool is_stored_narrow(const Node& node) const {
    const auto format = formats_.find(node.value());
    if (format == formats_.end() || !node.op->type_rule) return false;
    return moves_narrow_.contains(node.id) || (wanted_by(node) == format->second.precision &&
                                               can_all_read_narrow(node, format->second.precision));
  }

  void stamp_for(const Node& node, Precision precision, const std::string& deed) {
    Node stamped{.spans = node.spans, .device = node.device, .reason = node.reason, .precision = precision};
    explain(stamped, cat(*rules_->precision(node), ' ', deed));
    editor_.builder().stamp(stamp_of(stamped));
  }

  /// A value of the old graph in a format. The conversion belongs to the layer of `owner`.
  Value narrow(Value value, const Format& format, const Node& owner) {
    if (const auto known = narrowed_.find({value, format}); known != narrowed_.end()) return known->second;
    Builder& build = editor_.builder();
    stamp_for(owner, format.precision, cat("has products read it in ", format.precision));
    const Value wide = graph_->producer(value).id == owner.id ? editor_.current({value})[0] : read(value);
    const Value result = format.precision == Int8 ? format.grid.quantize(build, wide)
                                                  : build.cast(wide, float_dtype(format.precision));
    const Result& source = graph_->producer(value).results[value.index];
    if (result != wide && owner.id == value.node) build.describe(result, source.equals, source.labels);
    return narrowed_[{value, format}] = result;
  }

  /// A value of the old graph in its own dtype. Each reader widens for itself, so that its kernel can do so.
  Value read(Value value) {
    const Node& producer = graph_->producer(value);
    if (!is_stored_narrow(producer)) return editor_.current({value})[0];
    Builder& build = editor_.builder();
    const Format& format = formats_.at(value);
    const Value stored = narrowed_.at({value, format});
    return build.cast(format.precision == Int8 ? format.grid.dequantize(build, stored) : stored,
                      producer.type().dtype);
  }

  void keep_precision(const NodePtr& original, Node node) {
    const PrecisionRule& rule = *rules_->precision(node);
    stamp_for(node, rule.precision, "stores its operand narrow");
    for (size_t index = 0; index < node.inputs.size(); ++index)
      node.inputs[index] = read(original->inputs[index]);
    if (node.is("opaque")) {
      explain(node, cat(rule, " gives way, since LibTorch runs it as it was saved"));
    } else if (is_to_lower(*original)) {
      explain(node, cat(rule, " gives way, since ", refusal(*original)));
    } else if (node.op->op_class == OpClass::Contraction || rule.precision == Float32) {
      if (node.precision == Saved) explain(node, cat(rule, " finds nothing to change"));
    } else if (node.precision == Saved) {
      explain(node, cat(rule, " leaves it as it is, since only products gain"));
    }
    const auto is_narrow = [&](Value input) { return is_stored_narrow(graph_->producer(input)); };
    if (std::ranges::any_of(original->inputs, is_narrow))
      explain(node, cat("it reads a value that is stored in ", rule.precision));
    editor_.keep(original, std::move(node));
  }

  void move_narrow(const NodePtr& original, Node node) {
    const Format& format = formats_.at(node.value());
    for (size_t index = 0; index < node.inputs.size(); ++index)
      node.inputs[index] = narrow(original->inputs[index], format, *original);
    node.results[0].type.dtype = editor_.builder().dtype(node.inputs[0]);
    node.precision = format.precision;
    explain(node, cat(*rules_->precision(node), " has it move ", format.precision));
    narrowed_[{node.value(), format}] = node.value();
    editor_.keep(original, std::move(node));
  }

  void lower_product(const Node& original, Node product) {
    Builder& build = editor_.builder();
    const size_t first_new = build.size();
    const Value result = build.cast(lowered(original, product), product.type().dtype);
    build.describe(result, product.results[0].equals, product.results[0].labels);
    editor_.redirect(product.value(), result);
    const auto made = std::span(build.nodes()).subspan(first_new);
    const auto is_product = [](const NodePtr& node) { return node->op->op_class == OpClass::Contraction; };
    context_->fates[product.id] = {Fate::Kind::Rewritten, (*std::ranges::find_if(made, is_product))->id};
  }

  /// The float32 result. `product` reads the new graph's values.
  Value lowered(const Node& original, const Node& product) {
    Builder& build = editor_.builder();
    const Precision precision = wanted_by(original);
    const bool is_as_asked = precision == rules_->precision(original)->precision;
    const auto start_product = [&] {
      stamp_for(original, precision,
                cat("has it multiply in ", precision,
                    is_as_asked ? "" : ", since its second operand is no weight"));
    };
    if (precision == Tf32) {
      start_product();
      return with_bias(
          build, product,
          product_on(build, product, read(original.inputs[0]), read(original.inputs[1]), {{"tf32", true}}));
    }
    const std::optional<Format> format = operand_format(original);
    if (is_sixteen_bits(precision)) {
      const Value left = narrow(original.inputs[0], *format, original);
      const Value right = narrow(original.inputs[1], *format, original);
      start_product();
      return with_bias(build, product, product_on(build, product, left, right));
    }
    const std::optional<Value> codes =
        format ? std::optional(narrow(original.inputs[0], *format, original)) : std::nullopt;
    start_product();
    const Quantized& weight = quantized_weight(product, precision);
    if (codes) return integer_product(build, product, format->grid.of(build, *codes), weight);
    if (precision == Int8) return integer_product(build, product, quantized_rows(original), weight);
    const Value left = read(original.inputs[0]);
    return precision == W4 ? packed_product(build, left, weight, 4)
                           : product_by_codes(build, product, left, weight.codes, weight.scale);
  }

  const Quantized& quantized_weight(const Node& product, Precision precision) {
    Builder& build = editor_.builder();
    const Value weight = product.inputs[1];
    const auto [entry, is_new] = weights_.try_emplace({weight, precision == W4, product.is("conv2d")});
    if (is_new)
      entry->second =
          precision == W4 ? quantize_in_groups(build, weight) : quantize_by_column(build, product, weight);
    return entry->second;
  }

  /// The projections of attention share theirs.
  const Quantized& quantized_rows(const Node& product) {
    const auto [entry, is_new] = rows_.try_emplace(product.inputs[0]);
    if (!is_new) return entry->second;
    const Value rows = read(product.inputs[0]);
    const std::optional<double> least = least_of(*graph_, product.inputs[0]);
    entry->second = least ? quantize_skewed_rows(editor_.builder(), rows, *least)
                          : quantize_by_row(editor_.builder(), rows);
    return entry->second;
  }

  const Graph* graph_;
  LoweringContext* context_;
  const ScopeRules* rules_;
  const ValueRanges* ranges_;
  Uses uses_;
  std::unordered_set<NodeId> constants_;
  std::unordered_set<NodeId> in_attention_;
  Magnifiers magnifiers_;
  GraphEditor editor_;
  /// That of a value's last reader, where its readers differ.
  std::unordered_map<Value, Format> formats_;
  /// The nodes that take narrow operands and give a narrow result.
  std::unordered_set<NodeId> moves_narrow_;
  std::map<std::pair<Value, Format>, Value> narrowed_;
  /// By the weight, whether it is in 4 bits, and whether a convolution reads it.
  std::map<std::tuple<Value, bool, bool>, Quantized> weights_;
  std::unordered_map<Value, Quantized> rows_;
};

void collect_int8_convolutions(const Graph& graph, const ScopeRules& rules, std::vector<NodeId>& found) {
  const std::unordered_set<NodeId> constants = constants_of(graph);
  for (const NodePtr& node : graph.nodes()) {
    for (const auto& region : node->regions) collect_int8_convolutions(*region, rules, found);
    const PrecisionRule* rule = rules.precision(*node);
    if (!rule || rule->precision != Int8 || !node->is("conv2d") || constants.contains(node->id)) continue;
    if (refusal_of(graph, *node, Int8, constants.contains(node->inputs[1].node)).empty())
      found.push_back(node->id);
  }
}

}  // namespace

Graph set_precision(const Graph& graph, LoweringContext& context) {
  const ScopeRules rules(context.origins, context.options);
  const Graph widened = narrow_caches(widen_floats(graph, context, rules), context, rules);
  std::vector<NodeId> to_calibrate;
  collect_int8_convolutions(widened, rules, to_calibrate);
  const bool can_calibrate = context.calibrate && !to_calibrate.empty();
  const ValueRanges ranges = can_calibrate ? context.calibrate(widened, to_calibrate) : ValueRanges{};
  return PrecisionSetter(widened, context, rules, ranges).run();
}

}  // namespace spanlight
