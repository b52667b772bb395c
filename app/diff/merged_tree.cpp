#include "app/diff/merged_tree.h"

#include <algorithm>
#include <ranges>

namespace spanlight {
namespace {

/// What of a model there is to compare with the other.
class Substance {
 public:
  Substance(const ModelLayers& model, const ModelLayers& other) : own_(model.size()), within_(model.size()) {
    // A checkpoint has no ops, and may leave out some weights.
    const bool is_beside_checkpoint = model.graph() != nullptr && other.graph() == nullptr;
    const auto counts = [&](const LayerWeight& weight) {
      return !is_beside_checkpoint || !weight.is_optional;
    };
    for (auto index = static_cast<uint32_t>(model.size()); index-- > 0;) {
      const ScopeId layer{index};
      own_[index] = std::ranges::any_of(model.weights(layer), counts) ||
                    (!is_beside_checkpoint && !model.own_ops(layer).empty());
      within_[index] = within_[index] || own_[index];
      if (within_[index]) within_[model.origins()[layer].parent.value] = true;
    }
  }

  bool has_own(ScopeId layer) const { return own_[layer.value]; }
  bool has_any(ScopeId layer) const { return within_[layer.value]; }

 private:
  std::vector<bool> own_;
  std::vector<bool> within_;
};

/// A layer without ops follows the sibling that the file lists before it.
std::vector<ScopeId> children_in_order(const ModelLayers& model, ScopeId layer) {
  std::vector<std::pair<uint32_t, ScopeId>> starts;
  uint32_t start = 0;
  for (const ScopeId child : model.origins()[layer].children) {
    if (!model.ops_within(child).empty()) start = model.ops_within(child).front();
    starts.emplace_back(start, child);
  }
  std::ranges::sort(starts);
  const auto children = std::views::values(starts);
  return {children.begin(), children.end()};
}

LayerSide side_of(const ModelLayers& model, ScopeId layer) {
  const Scope& scope = model.origins()[layer];
  return {layer, scope.path, scope.class_name};
}

class TreeMerger {
 public:
  TreeMerger(const ModelLayers& a, const ModelLayers& b, const Alignment& alignment)
      : a_(a), b_(b), alignment_(alignment), in_a_(a, b), in_b_(b, a), row_of_a_(a.size()) {}

  std::vector<DiffLayer> merge() {
    add_from_a(kRootScope, 0);
    std::optional<uint32_t> none;
    add_from_b(kRootScope, 0, none);
    std::vector<DiffLayer> walked;
    walk(0, 0, walked);
    return walked;
  }

 private:
  uint32_t add_row(DiffLayer row, uint32_t parent) {
    row.parent = parent;
    rows_.push_back(std::move(row));
    children_.emplace_back();
    return rows_.size() - 1;
  }

  void add_from_a(ScopeId layer, uint32_t parent) {
    const std::optional<ScopeId> other = alignment_.in_b[layer.value];
    const bool is_shown = other || in_a_.has_any(layer) || alignment_.trees.of_a[layer.value].holds_pairs;
    if (!is_shown) return;
    const uint32_t row = row_of_a_[layer.value] =
        add_row({side_of(a_, layer), other ? std::optional(side_of(b_, *other)) : std::nullopt}, parent);
    if (row > 0) children_[parent].push_back(row);
    for (const ScopeId child : children_in_order(a_, layer)) add_from_a(child, row);
  }

  /// `previous` is the row of the layer that B has before this one, and becomes this one's.
  void add_from_b(ScopeId layer, uint32_t parent, std::optional<uint32_t>& previous) {
    const std::optional<ScopeId> other = alignment_.in_a[layer.value];
    const bool is_wrapper = alignment_.trees.of_b[layer.value].holds_pairs;
    if (!other && is_wrapper && !in_b_.has_own(layer)) {
      for (const ScopeId child : children_in_order(b_, layer)) add_from_b(child, parent, previous);
      return;
    }
    if (!other && !in_b_.has_any(layer)) return;
    const uint32_t row = other ? row_of_a_[other->value] : insert_row(layer, parent, previous);
    previous = row;
    std::optional<uint32_t> previous_child;
    for (const ScopeId child : children_in_order(b_, layer)) add_from_b(child, row, previous_child);
  }

  uint32_t insert_row(ScopeId layer, uint32_t parent, std::optional<uint32_t> previous) {
    const uint32_t row = add_row({std::nullopt, side_of(b_, layer)}, parent);
    std::vector<uint32_t>& siblings = children_[parent];
    const auto before = std::ranges::find(siblings, previous);
    siblings.insert(!previous ? siblings.begin() : before + (before != siblings.end() ? 1 : 0), row);
    return row;
  }

  void walk(uint32_t row, uint32_t parent, std::vector<DiffLayer>& walked) {
    const auto position = static_cast<uint32_t>(walked.size());
    walked.push_back(std::move(rows_[row]));
    walked.back().parent = parent;
    for (const uint32_t child : children_[row]) walk(child, position, walked);
  }

  const ModelLayers& a_;
  const ModelLayers& b_;
  const Alignment& alignment_;
  Substance in_a_;
  Substance in_b_;
  std::vector<DiffLayer> rows_;
  std::vector<std::vector<uint32_t>> children_;
  std::vector<uint32_t> row_of_a_;
};

}  // namespace

std::vector<DiffLayer> merge_trees(const ModelLayers& a, const ModelLayers& b, const Alignment& alignment) {
  return TreeMerger(a, b, alignment).merge();
}

}  // namespace spanlight
