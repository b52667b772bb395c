#include "ui/logic/graph/card.h"

#include <algorithm>
#include <tuple>
#include <unordered_set>

#include "core/ops/precisions.h"
#include "core/support/text.h"
#include "ui/logic/graph/defaults.h"
#include "ui/logic/graph/op_words.h"
#include "ui/logic/graph/value_names.h"
#include "ui/logic/graph/views.h"
#include "ui/logic/precisions.h"
#include "ui/logic/wording.h"

namespace spanlight::ui {
namespace {

constexpr size_t kMostNames = 2;
constexpr size_t kMostChips = 4;
constexpr size_t kMostMinorChips = 2;
constexpr size_t kMostBlockParts = 8;

/// `relu`, or `relu #2` for a module's second call of several.
std::string call_name(const Origins& origins, ScopeId scope, CallId call, ScopeId seen_from) {
  std::string name = relative_path(origins[scope].path, origins[seen_from].path);
  const bool repeats = origins[call].scope == scope &&
                       origins[scope].calls.size() > std::max<size_t>(origins[seen_from].calls.size(), 1);
  return repeats && !name.empty() ? cat(name, " #", origins[call].index + 1) : name;
}

std::string region_title(const Node& node, uint32_t index) {
  const std::string label = node.label();
  if (label == "if" || label == "prim::If" || label == "higher_order::cond")
    return index == 0 ? "then" : "else";
  return node.regions.size() == 2 && index == 0 ? "condition" : "body";
}

/// Keeps at most `most` chips, the last of which then counts those left out.
void shorten(std::vector<Chip>& chips, size_t most) {
  if (chips.size() <= most) return;
  chips[most - 1] = {nullptr, cat('+', chips.size() + 1 - most)};
  chips.resize(most);
}

OpClass class_of(const Item& op) { return op.entry->node->op->op_class; }

/// Writes the cards of one tree.
class CardWriter {
 public:
  CardWriter(const BoxTree& tree, SpanNaming naming)
      : tree_(tree), origins_(tree.model().origins), naming_(naming), defaults_(tree) {}

  Card card(ItemId id) const {
    Card card = words(id);
    card.form = form_of(tree_, id);
    return card;
  }

 private:
  /// The layers that an op came from, as seen from a scope, and whether its home is one within that scope.
  struct Layers {
    std::string names;
    bool is_own = false;
  };

  Card words(ItemId id) const {
    const Item& item = tree_[id];
    switch (item.kind()) {
      case ItemKind::Node:
        return item.entry->is_op ? op_card(id) : Card{.title = name_of_terminal(id), .note = "input"};
      case ItemKind::Output:
        return output_card(id);
      case ItemKind::List:
        return list_card(item);
      case ItemKind::Views:
        return views_card(item);
      case ItemKind::Offload:
        return {.title = cat(item.entry->node->backend, " region ", *tree_.region_of(*item.entry))};
      default:
        return box_card(id);
    }
  }

  std::string name_of_terminal(ItemId id) const {
    return terminal_name(tree_.model(), tree_.stage(), tree_[id].key);
  }

  Layers layers_of(const Item& op, ScopeId seen_from) const {
    const Node& node = *op.entry->node;
    const bool is_named_otherwise = naming_.by_op || naming_.parser_friendly;
    const ScopeId home = origins_[node.home()].scope;
    if (op.is_shared && !is_named_otherwise)
      return {"shared by " +
              with_numbers_starred(relative_path(origins_[home].path, origins_[seen_from].path))};
    std::vector<std::string> names;
    std::unordered_set<std::string> seen;
    for (const SpanId id : node.spans) {
      const Span& span = origins_[id];
      std::string name = is_named_otherwise ? origins_.name(id, naming_)
                                            : call_name(origins_, span.scope, span.call, seen_from);
      if (name.empty() && !tree_.stage().is_source()) name = span.source;
      if (seen.insert(name).second) names.push_back(std::move(name));
    }
    return {names.size() <= kMostNames ? join(names, ", ") : cat(names.front(), " +", names.size() - 1),
            home != seen_from && !op.is_shared};
  }

  const std::string& class_name(const Item& op) const {
    return origins_[origins_[op.entry->home].scope].class_name;
  }

  std::vector<Chip> chips_of(ItemId id) const {
    std::vector<Chip> chips;
    for (const Node* constant : tree_.constants(id))
      chips.push_back({constant, constant_text(*constant, *tree_[id].entry->node, tree_.constant_names())});
    shorten(chips, kMostChips);
    return chips;
  }

  Card op_card(ItemId id) const {
    const Item& item = tree_[id];
    const Node& node = *item.entry->node;
    const Graph& graph = *item.entry->graph;
    const Layers layers = layers_of(item, item.scope);
    Card card{.caption = layers.names, .chips = chips_of(id)};
    if (tree_.stage().is_source()) {
      card.title = origins_.name(node.home(), {.by_op = true, .parser_friendly = naming_.parser_friendly});
      return card;
    }
    card.title = node.label();
    card.note = op_note(*item.entry);
    card.placement = item.entry->is_copy ? cat(graph.producer(node.inputs.front()).device, " → ", node.device)
                                         : defaults_.placement_of(item.tally);
    // A conversion's note names both its ends.
    const std::string precision = precision_of(graph, node);
    const bool is_product = !item.tally.products.empty();
    if ((is_product || is_notable_precision(precision)) && defaults_.is_said(precision) &&
        !is_conversion(graph, node))
      card.precision = precision;
    if (layers.is_own && form_of(tree_, id) == CardForm::Major) {
      card.ops.push_back({id, std::exchange(card.title, std::exchange(card.caption, {}))});
      if (card.note.empty()) card.note = class_name(item);
    }
    return card;
  }

  Card output_card(ItemId id) const {
    const std::string name = name_of_terminal(id);
    return {.title = name, .note = name.starts_with("output") ? "" : "output", .chips = chips_of(id)};
  }

  Card list_card(const Item& list) const {
    return {.title = with_numbers_starred(name_of_terminal(list.children.front())),
            .note = list.key.detail == 0 ? "inputs" : "outputs",
            .repeats = cat("×", list.children.size())};
  }

  Card views_card(const Item& views) const {
    Card card;
    for (const ItemId view : views.children) {
      card.ops.push_back({view, std::string(view_letter(*view_kind(tree_.stage(), *tree_[view].entry)))});
      // A view of a weight, before constants are folded.
      for (Chip& chip : chips_of(view)) card.chips.push_back(std::move(chip));
    }
    return card;
  }

  Card box_card(ItemId id) const {
    const Item& item = tree_[id];
    Card card{.placement = defaults_.placement_of(item.tally)};
    if (const std::string precision = precision_text(item.tally); defaults_.is_said(precision))
      card.precision = precision;
    if (item.lists_ops()) {
      list_ops(id, card);
    } else {
      card.caption = summary_of(item);
    }
    if (item.kind() == ItemKind::Region) {
      card.title = region_title(*item.entry->node, item.key.detail);
    } else if (item.kind() == ItemKind::Control) {
      card.title = item.entry->node->label();
      card.note = "control flow";
    } else if (item.kind() == ItemKind::Kernel) {
      name_kernel(item, card);
    } else if (item.kind() != ItemKind::Stack) {
      card.title = layer_title(item);
      card.note = origins_[item.scope].class_name;
    }
    if (item.blocks > 0) describe_stack(id, card);
    return card;
  }

  static std::string summary_of(const Item& box) {
    std::string text = plural(box.tally.ops + box.ops_elsewhere, "op");
    if (box.tally.flops > 0) text += " · " + quantity_text(static_cast<double>(box.tally.flops), "FLOP");
    if (box.tally.copies > 0) text += " · " + plural(box.tally.copies, "copy", "copies");
    return text;
  }

  std::string layer_title(const Item& item) const {
    const CallId call = item.kind() == ItemKind::Call ? CallId{item.key.id} : kRootCall;
    std::string title = call_name(origins_, item.scope, call, tree_[item.parent].scope);
    if (title.empty()) title = scope_title(origins_[item.scope]);
    ItemKey second_turn = item.key;
    second_turn.turn = 1;
    return item.key.turn > 0 || tree_.find(second_turn) ? cat(title, ", turn ", item.key.turn + 1) : title;
  }

  /// Of the constants, only the matrices and larger: biases and literals would crowd out the ops.
  void list_ops(ItemId box, Card& card) const {
    for (const ItemId op : tree_.nodes_within(box)) {
      card.ops.push_back({op, tree_[op].entry->node->label()});
      for (Chip& chip : chips_of(op)) {
        const bool is_large = chip.node != nullptr && chip.node->type().rank() > 1;
        if (is_large && std::ranges::count(card.chips, chip.node, &Chip::node) == 0)
          card.chips.push_back(std::move(chip));
      }
    }
    shorten(card.chips, kMostChips);
  }

  /// After the op that does the most: its layer where it has one of its own, and otherwise its kind of work.
  void name_kernel(const Item& kernel, Card& card) const {
    const auto weight = [&](const ListedOp& op) {
      const Item& item = tree_[op.id];
      const bool is_map = class_of(item) == OpClass::Elementwise || class_of(item) == OpClass::Movement;
      return std::tuple(!is_map, origins_[item.entry->home].scope != kernel.scope, item.tally.flops);
    };
    const Item& chief = tree_[std::ranges::max(card.ops, {}, weight).id];
    const Layers layers = layers_of(chief, kernel.scope);
    if (layers.is_own) {
      card.title = layers.names;
      card.note = op_note(*chief.entry);
      if (card.note.empty()) card.note = class_name(chief);
      return;
    }
    card.title = chief.entry->node->label();
    if (class_of(chief) == OpClass::Elementwise) card.title = "elementwise";
    if (class_of(chief) == OpClass::Movement) card.title = "data movement";
    if (class_of(chief) == OpClass::Contraction && kernel.entry->group->plan.kind == KernelKind::Attention)
      card.title = "attention";
    card.note = chief.is_shared ? layers.names : "fused";
  }

  /// A stack says what one of its blocks consists of, as a paper's figure does.
  void describe_stack(ItemId stack, Card& card) const {
    ItemId first = stack + 1;
    while (!tree_[first].is_block) ++first;
    if (tree_[stack].kind() == ItemKind::Stack) {
      ItemId last = tree_[stack].end - 1;
      while (tree_[last].scope == tree_[stack].scope) --last;
      while (tree_[tree_[last].parent].scope != tree_[stack].scope) last = tree_[last].parent;
      card.title = range_title(layer_title(tree_[first]), layer_title(tree_[last]));
    }
    card.repeats = cat("×", tree_[stack].blocks);
    card.note = origins_[tree_[first].scope].class_name;
    for (const ItemId part : tree_[first].children) {
      if (tree_[part].kind() == ItemKind::Views) continue;
      // Those that will be left out need no names.
      card.chips.push_back({nullptr, card.chips.size() < kMostBlockParts ? part_name(part) : ""});
    }
    shorten(card.chips, kMostBlockParts);
  }

  std::string part_name(ItemId part) const {
    const Card said = card(part);
    const bool bears_layer = said.form == CardForm::Minor && layers_of(tree_[part], tree_[part].scope).is_own;
    return bears_layer ? said.caption : said.title;
  }

  /// `layer.1–5`
  static std::string range_title(const std::string& first, const std::string& last) {
    return cat(first, "–", last.substr(std::min(common_name(first, last).size() - 1, last.size())));
  }

  const BoxTree& tree_;
  const Origins& origins_;
  SpanNaming naming_;
  Defaults defaults_;
};

}  // namespace

CardForm form_of(const BoxTree& tree, ItemId id) {
  const Item& item = tree[id];
  if (item.kind() == ItemKind::Views) return CardForm::Views;
  if (item.kind() == ItemKind::Output || item.kind() == ItemKind::List) return CardForm::Terminal;
  if (item.is_box()) return CardForm::Major;
  if (!item.entry->is_op) return CardForm::Terminal;
  const size_t constants = tree.constants(id).size();
  if (tree.stage().is_source()) return constants > 0 ? CardForm::Major : CardForm::Minor;
  const OpClass op_class = class_of(item);
  const bool does_much =
      op_class == OpClass::Contraction || op_class == OpClass::Composite || op_class == OpClass::Opaque;
  return does_much || constants > kMostMinorChips ? CardForm::Major : CardForm::Minor;
}

Card card_of(const BoxTree& tree, ItemId id, SpanNaming naming) { return CardWriter(tree, naming).card(id); }

std::string edge_label(const StageIndex& stage, const std::vector<Value>& values) {
  const auto shape_of = [&](Value value) {
    const Result& result = stage.find(value.node)->node->results.at(value.index);
    return shape_text(result.type, result.labels);
  };
  std::string shape = shape_of(values.front());
  if (values.size() == 1) return shape;
  const bool are_alike = std::ranges::all_of(values, [&](Value value) { return shape_of(value) == shape; });
  return are_alike && !shape.empty() ? cat(values.size(), " of ", shape) : cat(values.size(), " values");
}

}  // namespace spanlight::ui
