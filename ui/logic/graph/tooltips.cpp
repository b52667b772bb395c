#include "ui/logic/graph/tooltips.h"

#include <vector>

#include "core/support/text.h"
#include "ui/logic/wording.h"

namespace spanlight::ui {
namespace {

std::string lines_of(std::vector<std::string> lines) {
  std::erase(lines, "");
  return join(lines, "\n");
}

std::string kernel_text(const Group& kernel) { return lines_of({"Kernel " + kernel.name, kernel.reason}); }

std::string node_text(const BoxTree& tree, const StageIndex::Entry& entry, SpanNaming naming) {
  const Node& node = *entry.node;
  std::string title = node.label();
  for (const Result& result : node.results) title += "  " + shape_text(result.type, result.labels);
  const bool is_fused = entry.group != nullptr && entry.group->nodes.size() > 1;
  const bool falls_back = node.backend == kLibTorch && !tree.stage().is_source();
  return lines_of({title, tree.model().origins.name(node.home(), naming),
                   is_fused ? "In kernel " + entry.group->name : "", falls_back ? node.reason : ""});
}

}  // namespace

std::string tooltip_of(const BoxTree& tree, ItemId id, SpanNaming naming) {
  const Item& item = tree[id];
  if (item.is_outline()) return card_of(tree, id, naming).title;
  if (!item.can_close()) return node_text(tree, *item.entry, naming);
  std::vector<std::string> lines;
  if (item.kind() == ItemKind::Call || item.kind() == ItemKind::Container) {
    lines = {scope_title(tree.model().origins[item.scope]), tree.repeats().explanation(item.scope)};
  } else if (item.kind() == ItemKind::Stack) {
    lines = {cat(item.blocks, " blocks that are alike")};
  } else if (item.kind() != ItemKind::Kernel) {
    lines = {item.entry != nullptr ? node_text(tree, *item.entry, naming) : card_of(tree, id, naming).title};
  }
  if (item.is_fused) lines.push_back(kernel_text(*tree[tree.nodes_within(id).front()].entry->group));
  if (item.ops_elsewhere > 0)
    lines.push_back(cat("Drawn outside it: ", plural(item.ops_elsewhere, "op"), " that came from it too"));
  lines.emplace_back("Double-click to open or close");
  return lines_of(lines);
}

std::string tooltip_of(const BoxTree& tree, const Annex& tag, SpanNaming naming) {
  return lines_of({tag.text, node_text(tree, *tree.stage().find(tag.value.node), naming),
                   "Double-click to go to its other end"});
}

}  // namespace spanlight::ui
