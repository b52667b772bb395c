#include "ui/logic/graph/value_names.h"

#include <algorithm>
#include <set>

#include "core/support/text.h"
#include "ui/logic/graph/views.h"

namespace spanlight::ui {
namespace {

constexpr size_t kMostTags = 6;
constexpr size_t kLongestDerivation = 24;

using Entry = StageIndex::Entry;

/// A view or a copy is its operand, as far as a name goes.
const Entry& before_views(const StageIndex& stage, const Entry& entry) {
  const Entry* origin = &entry;
  while ((origin->is_copy || view_kind(stage, *origin)) && !stage.producers(*origin).empty())
    origin = &stage.entries()[stage.producers(*origin).front()];
  return *origin;
}

bool is_weight(const Node& node) { return node.is("constant") && node.attributes.find("name") != nullptr; }

/// The one input that a value is made of, by a few ops that read no weight. Null for any other value.
const Entry* sole_input(const StageIndex& stage, const Entry& entry) {
  const Entry* input = nullptr;
  std::set<uint32_t> seen;
  for (std::vector<uint32_t> pending{stage.position(entry)}; !pending.empty();) {
    const Entry& next = stage.entries()[pending.back()];
    pending.pop_back();
    if (!seen.insert(stage.position(next)).second) continue;
    const bool is_input = next.node->is("input");
    if (seen.size() > kLongestDerivation || is_weight(*next.node) || (is_input && input != nullptr))
      return nullptr;
    if (is_input) input = &next;
    pending.insert(pending.end(), stage.producers(next).begin(), stage.producers(next).end());
  }
  return input;
}

/// The last two names of a path, with the numbers between them: `encoder.layer_norm`, `layers.3.fc`.
std::string path_ending(const std::string& path) {
  const std::vector<std::string> segments = split(path, '.');
  auto first = segments.end();
  for (int names = 0; first != segments.begin() && names < 2;) {
    if (with_numbers_starred(*--first) != "*") ++names;
  }
  return join({first, segments.end()}, ".");
}

}  // namespace

ValueNames::ValueNames(const BoxTree& tree) : tree_(tree) {
  const std::vector<Value>& outputs = tree.stage().graph().outputs();
  for (uint32_t index = 0; index < outputs.size(); ++index) outputs_.emplace(outputs[index], index);
}

std::string ValueNames::name_of(Value value) const {
  const StageIndex& stage = tree_.stage();
  const auto input_name = [&](const Entry& input) {
    return terminal_name(tree_.model(), stage, {ItemKind::Node, input.node->id.value});
  };
  const Entry& entry = *stage.find(value.node);
  if (entry.node->is("input")) return input_name(entry);
  if (const auto output = outputs_.find(value); output != outputs_.end())
    return terminal_name(tree_.model(), stage, {ItemKind::Output, output->second});
  const Entry& origin = before_views(stage, entry);
  std::string op = split(origin.node->label(), ':').back();
  if (const Entry* input = sole_input(stage, origin))
    return cat(input == &origin ? split(entry.node->label(), ':').back() : op, '(', input_name(*input), ')');
  const std::optional<ItemId> item = tree_.find(origin);
  if (item && tree_[*item].is_shared) return "shared " + op;
  const Origins& origins = tree_.model().origins;
  const Scope& layer = origins[origins[origin.home].scope];
  if (layer.path.empty()) return op;
  return layer.children.empty() ? path_ending(layer.path) : cat(path_ending(layer.path), ": ", op);
}

std::string ValueNames::of(const std::vector<Value>& values) {
  std::string name = name_of(values.front());
  if (values.size() > 1) name = cat(common_name(name, name_of(values.back())), " ×", values.size());
  ++uses_[name];
  return name;
}

void ValueNames::finish(std::vector<Tag>& tags) const {
  for (Tag& tag : tags) {
    if (uses_.at(tag.name) == 1) continue;
    tag.name += cat(" %", tag.value.node, tag.value.index > 0 ? cat('.', tag.value.index) : "");
  }
  if (tags.size() <= kMostTags) return;
  // The others are named one by one at their other ends.
  tags[kMostTags - 1].name += cat(" +", tags.size() - kMostTags);
  tags.resize(kMostTags);
}

std::string common_name(const std::string& first, const std::string& last) {
  if (first == last) return first;
  const std::string start(first.begin(), std::ranges::mismatch(first, last).in1);
  return start.substr(0, start.find_last_not_of("0123456789") + 1) + '*';
}

}  // namespace spanlight::ui
