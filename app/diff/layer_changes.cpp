#include "app/diff/layer_changes.h"

#include <algorithm>
#include <set>

#include "app/diff/merged_tree.h"
#include "app/diff/op_changes.h"
#include "app/diff/rule_changes.h"
#include "app/diff/weight_changes.h"
#include "app/diff/wiring.h"
#include "core/support/quantities.h"
#include "core/support/text.h"

namespace spanlight {
namespace {

void add_change(DiffLayer& row, LayerChange change, const std::string& words) {
  if (std::ranges::count(row.changes, change) == 0) row.changes.push_back(change);
  row.detail += row.detail.empty() || words.empty() ? words : "; " + words;
}

int64_t values_within(const ModelLayers& model, ScopeId layer) {
  int64_t count = 0;
  for (const LayerWeight& weight : model.weights(layer)) count += weight.type.elements();
  for (const ScopeId child : model.origins()[layer].children) count += values_within(model, child);
  return count;
}

/// `BasicBlock: conv2d ×2, relu ×2; 73984 values in weights`
std::string contents_text(const ModelLayers& model, ScopeId layer) {
  std::vector<std::string> parts;
  if (!model.ops_within(layer).empty()) parts.push_back(ops_text(model, model.ops_within(layer)));
  if (const int64_t values = values_within(model, layer); values > 0)
    parts.push_back(plural(values, "value") + " in weights");
  const std::string& class_name = model.origins()[layer].class_name;
  return cat(class_name, class_name.empty() || parts.empty() ? "" : ": ", join(parts, "; "));
}

/// What a wrapper does besides wrapping; empty where that is nothing.
std::string own_contents_text(const ModelLayers& model, ScopeId layer, bool with_ops) {
  std::vector<std::string> parts;
  if (with_ops && !model.own_ops(layer).empty()) parts.push_back(ops_text(model, model.own_ops(layer)));
  for (const LayerWeight& weight : model.weights(layer)) parts.push_back(weight.short_name);
  return join(parts, ", ");
}

std::string path_text(const LayerSide& side) { return side.path.empty() ? "the whole model" : side.path; }

class LayerComparer {
 public:
  LayerComparer(const ComparedModel& a, const ComparedModel& b, const ProgressSink& progress)
      : model_a_(a), model_b_(b), progress_(progress) {}

  DiffReport compare() {
    report_.layers = merge_trees(a_, b_, alignment_);
    report_.have_nothing_in_common = alignment_.have_nothing_in_common;
    for (DiffLayer& row : rows()) {
      if (!row.a || !row.b) mark_unpaired(row);
    }
    if (report_.have_nothing_in_common) return std::move(report_);
    if (have_graphs_) {
      compare_ops();
      compare_rules();
    } else {
      compare_classes();
    }
    compare_weights();
    compare_names();
    return std::move(report_);
  }

 private:
  std::vector<DiffLayer>& rows() { return report_.layers; }

  bool is_wrapper(const DiffLayer& row) const {
    return (row.a ? alignment_.trees.of_a : alignment_.trees.of_b)[row.side().scope.value].holds_pairs;
  }

  void mark_unpaired(DiffLayer& row) {
    const ModelLayers& model = row.a ? a_ : b_;
    const ScopeId layer = row.side().scope;
    const LayerChange change = row.a ? LayerChange::Removed : LayerChange::Added;
    const DiffLayer& parent = rows()[row.parent];
    if (is_wrapper(row)) {
      const std::string own = own_contents_text(model, layer, have_graphs_);
      if (own.empty()) return;
      add_change(row, layer == kRootScope ? LayerChange::Ops : change,
                 cat(row.a ? "drops " : "adds ", own, " around the layers that both have"));
    } else if ((parent.a && parent.b) || is_wrapper(parent)) {
      add_change(row, change, contents_text(model, layer));
    }
  }

  void compare_ops() {
    if (progress_) progress_("Comparing ops", 0, 0);
    std::vector<std::string> changes(rows().size());
    for (size_t index = 0; index < rows().size(); ++index) {
      const DiffLayer& row = rows()[index];
      if (!row.a || !row.b) continue;
      changes[index] = ops_.compare(row.a->scope, row.b->scope);
      if (changes[index].empty())
        changes[index] = wiring_change(a_, row.a->scope, b_, row.b->scope, alignment_);
    }
    forgive_moved_ops(changes);
    for (size_t index = 0; index < rows().size(); ++index) {
      DiffLayer& row = rows()[index];
      if (changes[index].empty()) continue;
      add_change(
          row, LayerChange::Ops,
          have_other_classes(row) ? cat(classes_text(row), " (", changes[index], ')') : changes[index]);
    }
  }

  /// PyTorch's fast paths do all of a layer's work in one op, so that one form has ops in its children, and
  /// the other in the layer itself. Such a layer is compared as a whole.
  void forgive_moved_ops(std::vector<std::string>& changes) {
    for (size_t index = 0; index < rows().size(); ++index) {
      const DiffLayer& row = rows()[index];
      if (changes[index].empty()) continue;
      const auto has_only_own = [](const ModelLayers& model, ScopeId layer) {
        return model.own_ops(layer).size() == model.ops_within(layer).size();
      };
      if (has_only_own(a_, row.a->scope) == has_only_own(b_, row.b->scope)) continue;
      if (!ops_.are_same_within(row.a->scope, row.b->scope)) continue;
      changes[index].clear();
      for (size_t inner = index + 1; inner < rows().size() && rows()[inner].parent >= index; ++inner)
        changes[inner].clear();
    }
  }

  static bool have_other_classes(const DiffLayer& row) {
    return !row.a->class_name.empty() && !row.b->class_name.empty() && row.a->class_name != row.b->class_name;
  }
  static std::string classes_text(const DiffLayer& row) {
    return cat(row.a->class_name, " → ", row.b->class_name);
  }

  /// Without ops to compare, a class is the only sign of what a layer does.
  void compare_classes() {
    for (DiffLayer& row : rows()) {
      if (row.a && row.b && have_other_classes(row) && a_.origins()[row.a->scope].children.empty())
        add_change(row, LayerChange::Ops, classes_text(row));
    }
  }

  void compare_rules() {
    const RuleComparer rules(model_a_, a_, model_b_, b_);
    for (DiffLayer& row : rows()) {
      const std::string change = row.a && row.b ? rules.compare(row.a->scope, row.b->scope) : "";
      if (!change.empty()) add_change(row, LayerChange::Ops, "by rule, " + change);
    }
  }

  void compare_weights() {
    const ModelOptions& a = model_a_.options;
    const ModelOptions& b = model_b_.options;
    WeightComparer weights(a_, b_, a.path == b.path && a.program == b.program, progress_);
    for (DiffLayer& row : rows()) {
      if (row.a && row.b) row.weights = weights.compare(row.a->scope, row.b->scope);
      for (const WeightChange& weight : row.weights) add_change(row, LayerChange::Weights, weight.text);
    }
    if (weights.uncompared() > 0) {
      report_.notes.push_back(cat("Only the types of ", plural(weights.uncompared(), "weight"),
                                  " were compared, since a file holds no values for them."));
    }
  }

  void compare_names() {
    std::vector<const DiffLayer*> wrapped;
    std::vector<const DiffLayer*> renumbered;
    for (DiffLayer& row : rows()) {
      if (!row.a || !row.b) continue;
      const Naming naming = alignment_.trees.of_a[row.a->scope.value].naming;
      row.is_renumbered = naming == Naming::Renumbered;
      if (naming == Naming::Renamed) add_change(row, LayerChange::Renamed, "now " + row.b->path);
      if (row.is_renumbered) renumbered.push_back(&row);
      if (naming == Naming::Same && is_in_other_wrappers(row)) wrapped.push_back(&row);
    }
    add_note("Wrappers aside", wrapped);
    add_note("After a layer that was added or removed", renumbered);
  }

  bool is_in_other_wrappers(const DiffLayer& row) const {
    const Scope& a = a_.origins()[row.a->scope];
    const Scope& b = b_.origins()[row.b->scope];
    const bool keeps_parent = alignment_.in_b[a.parent.value] == b.parent;
    return a.path != b.path && (a.name != b.name || !keeps_parent);
  }

  void add_note(const std::string& cause, const std::vector<const DiffLayer*>& moved) {
    if (moved.empty()) return;
    const std::string others =
        moved.size() > 1 ? cat(", and likewise ", plural(std::ssize(moved) - 1, "more layer")) : "";
    report_.notes.push_back(cat(cause, ", ", path_text(*moved.front()->a), " of ", model_a_.name, " is ",
                                path_text(*moved.front()->b), " of ", model_b_.name, others, '.'));
  }

  const ComparedModel& model_a_;
  const ComparedModel& model_b_;
  const ProgressSink& progress_;
  ModelLayers a_{model_a_.view()};
  ModelLayers b_{model_b_.view()};
  bool have_graphs_ = a_.graph() != nullptr && b_.graph() != nullptr;
  Alignment alignment_ = align_layers(a_, b_);
  OpComparer ops_{a_, b_};
  DiffReport report_;
};

}  // namespace

DiffReport compare_layers(const ComparedModel& a, const ComparedModel& b, const ProgressSink& progress) {
  return LayerComparer(a, b, progress).compare();
}

}  // namespace spanlight
