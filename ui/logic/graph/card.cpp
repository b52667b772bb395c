#include "ui/logic/graph/card.h"

#include <algorithm>
#include <unordered_set>

#include "core/ops/precisions.h"
#include "core/support/text.h"
#include "ui/logic/precisions.h"
#include "ui/logic/wording.h"

namespace spanlight::ui {
namespace {

constexpr size_t kMostNames = 2;
constexpr size_t kMostChips = 4;

/// `relu`, or `relu #2` for a module's second call of several.
std::string call_name(const Origins& origins, ScopeId scope, CallId call, ScopeId seen_from) {
  std::string name = relative_path(origins[scope].path, origins[seen_from].path);
  const bool repeats = origins[call].scope == scope &&
                       origins[scope].calls.size() > std::max<size_t>(origins[seen_from].calls.size(), 1);
  return repeats && !name.empty() ? cat(name, " #", origins[call].index + 1) : name;
}

std::string origin_caption(const BoxTree& tree, const Item& item, SpanNaming naming) {
  const Origins& origins = tree.model().origins;
  const Node& node = *item.entry->node;
  std::vector<std::string> names;
  std::unordered_set<std::string> seen;
  for (const SpanId id : node.spans) {
    const Span& span = origins[id];
    std::string name = naming.by_op || naming.parser_friendly
                           ? origins.name(id, naming)
                           : call_name(origins, span.scope, span.call, item.scope);
    if (name.empty() && !tree.stage().is_source()) name = span.source;
    if (seen.insert(name).second) names.push_back(std::move(name));
  }
  if (names.size() <= kMostNames) return join(names, ", ");
  return cat(names.front(), " +", names.size() - 1);
}

/// A few digits of a number.
std::string brief_number(const Attribute& value) {
  constexpr size_t kLongestNumber = 7;
  std::string text = to_string(value);
  const size_t exponent = std::min(text.find('e'), text.size());
  if (exponent <= kLongestNumber || text.find('.') >= kLongestNumber - 1) return text;
  return cat(text.substr(0, kLongestNumber), "…", text.substr(exponent));
}

std::optional<std::string> quantization_note(const Node& node) {
  for (const auto& [scale_name, zero_name] : {std::pair{"scale", "zero_point"},
                                              {"output_scale", "output_zero_point"},
                                              {"Y_scale_i", "Y_zero_point_i"}}) {
    const Attribute* scale = node.attributes.find(scale_name);
    const Attribute* zero = node.attributes.find(zero_name);
    if (scale != nullptr && zero != nullptr && scale->is_number() && zero->is_number()) {
      return cat("scale ", brief_number(*scale), ", zero ", *zero);
    }
  }
  return std::nullopt;
}

/// The word for a constant that gives the grid of a quantized value; empty for any other.
std::string_view grid_role(const Node& constant, const Node& reader) {
  const bool is_product = reader.is("packed_matmul");
  if (!is_product && !reader.is("quantize") && !reader.is("dequantize")) return {};
  const auto is_operand = [&](size_t position) {
    return position < reader.inputs.size() && reader.inputs[position].node == constant.id;
  };
  const size_t scale = is_product ? 2 : 1;
  if (is_operand(scale)) return "scale";
  return is_operand(scale + 1) ? "zero" : "";
}

/// `weight 64×3×7×7`, or a literal's value.
std::string constant_text(const Node& constant, const Node& reader) {
  const Attribute* value = constant.uniform_value();
  const std::string shape = shape_text(constant.type(), constant.results.front().labels);
  if (const std::string_view role = grid_role(constant, reader); !role.empty())
    return cat(role, ' ', value != nullptr ? brief_number(*value) : shape);
  if (value != nullptr) return brief_number(*value);
  // A folded constant is named after its largest weight, which for a bias may be the norm's.
  if (reader.is("conv2d") && reader.inputs.size() > 2 && reader.inputs[2].node == constant.id)
    return "bias " + shape;
  const Attribute* name = constant.attributes.find("name");
  if (name == nullptr) return "folded " + shape;
  return cat(name->text().substr(name->text().rfind('.') + 1), ' ', shape);
}

/// What tells one use of an op from the next at a glance.
std::string op_note(const StageIndex::Entry& entry) {
  const Node& node = *entry.node;
  if (node.is("device_copy") && node.type().is_static()) {
    return quantity_text(static_cast<double>(node.type().bytes()), "B");
  }
  if (std::string conversion = conversion_text(entry); !conversion.empty()) return conversion;
  if (node.is("opaque")) return quantization_note(node).value_or("opaque");
  if (node.offload && entry.group != nullptr && entry.group->nodes.front() == node.id)
    return node.offload->pattern;
  const Attribute* stride = node.attributes.find("stride");
  if (stride == nullptr || stride->get_if<Attribute::List>() == nullptr) return {};
  const std::vector<int64_t> steps = stride->integers();
  if (std::ranges::all_of(steps, [](int64_t step) { return step == 1; })) return {};
  return "stride " + shape_text({.shape = steps});
}

std::vector<Chip> chips_of(const BoxTree& tree, ItemId id) {
  const std::vector<const Node*> constants = tree.constants(id);
  const size_t shown = constants.size() > kMostChips ? kMostChips - 1 : constants.size();
  std::vector<Chip> chips;
  chips.reserve(shown + 1);
  for (size_t index = 0; index < shown; ++index)
    chips.push_back({constants[index], constant_text(*constants[index], *tree[id].entry->node)});
  if (shown < constants.size()) chips.push_back({nullptr, cat('+', constants.size() - shown)});
  return chips;
}

Card node_card(const BoxTree& tree, ItemId id, SpanNaming naming) {
  const Item& item = tree[id];
  const Node& node = *item.entry->node;
  const Origins& origins = tree.model().origins;
  if (node.is("input")) {
    const Attribute* name = node.attributes.find("name");
    return {.title = name != nullptr ? name->text() : origins[node.home()].source, .note = "input"};
  }
  Card card{.caption = origin_caption(tree, item, naming), .chips = chips_of(tree, id)};
  if (tree.stage().is_source()) {
    card.title = origins.name(node.home(), {.by_op = true, .parser_friendly = naming.parser_friendly});
    return card;
  }
  card.title = node.label();
  card.note = op_note(*item.entry);
  card.placement = placement_text(item.tally);
  // A conversion's note names both its ends.
  const std::string precision = precision_of(*item.entry->graph, node);
  if (is_notable_precision(precision) && !is_conversion(*item.entry->graph, node)) card.precision = precision;
  if (node.is("device_copy")) {
    card.placement = cat(item.entry->graph->producer(node.inputs.front()).device, " → ", node.device);
  }
  return card;
}

std::string region_title(const Node& node, uint32_t index) {
  const std::string label = node.label();
  if (label == "if" || label == "prim::If" || label == "higher_order::cond")
    return index == 0 ? "then" : "else";
  return node.regions.size() == 2 && index == 0 ? "condition" : "body";
}

Card box_card(const BoxTree& tree, const Item& item) {
  const Origins& origins = tree.model().origins;
  Card card{.caption = plural(item.tally.ops, "op"), .placement = placement_text(item.tally)};
  if (precision_text(item.tally) != kPlainPrecision) card.precision = precision_text(item.tally);
  if (item.tally.flops > 0)
    card.caption += " · " + quantity_text(static_cast<double>(item.tally.flops), "FLOP");
  if (item.tally.copies > 0) card.caption += " · " + plural(item.tally.copies, "copy", "copies");
  if (item.kind() == ItemKind::Region) {
    card.title = region_title(*item.entry->node, item.key.detail);
  } else if (item.kind() == ItemKind::Control) {
    card.title = item.entry->node->label();
    card.note = "control flow";
  } else {
    const CallId call = item.kind() == ItemKind::Call ? CallId{item.key.id} : kRootCall;
    card.title = call_name(origins, item.scope, call, tree[item.parent].scope);
    if (card.title.empty()) card.title = scope_title(origins[item.scope]);
    ItemKey second_turn = item.key;
    second_turn.turn = 1;
    if (item.key.turn > 0 || tree.find(second_turn)) card.title += cat(", turn ", item.key.turn + 1);
    card.note = origins[item.scope].class_name;
    const ScopeId list = origins[item.scope].parent;
    card.repeats = tree.repeats().mark(item.scope, list != kRootScope && tree[item.parent].scope == list);
  }
  return card;
}

}  // namespace

Card card_of(const BoxTree& tree, ItemId id, SpanNaming naming) {
  const Item& item = tree[id];
  if (item.kind() == ItemKind::Node) return node_card(tree, id, naming);
  if (item.kind() == ItemKind::Kernel) return {.title = item.entry->group->name};
  if (item.kind() == ItemKind::Offload) {
    return {.title = cat(item.entry->node->backend, " region ", *tree.region_of(*item.entry))};
  }
  if (item.kind() != ItemKind::Output) return box_card(tree, item);
  const std::vector<Port>& outputs = tree.model().outputs;
  const bool is_named = outputs.size() == tree.stage().graph().outputs().size();
  const std::string name = is_named ? outputs[item.key.id].name : cat("output ", item.key.id);
  return {.title = name, .note = name.starts_with("output") ? "" : "output", .chips = chips_of(tree, id)};
}

std::string edge_label(const StageIndex& stage, Value value) {
  const Result& result = stage.find(value.node)->node->results.at(value.index);
  return shape_text(result.type, result.labels);
}

}  // namespace spanlight::ui
