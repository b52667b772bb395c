// The cheapest test that can decide comes first: equal hashes, then equal hashes after simplifying, then the
// same ops with other settings. What is left may be another function or only another spelling, as a
// decomposed `hardswish` is, and is run to find out.
#include "app/diff/op_changes.h"

#include <algorithm>
#include <iterator>

#include "app/diff/probe.h"
#include "core/support/text.h"

namespace spanlight {
namespace {

constexpr size_t kMostNamed = 5;

/// `conv2d ×2, relu`, in the order that they first occur.
std::string counted(const std::vector<std::string>& names) {
  std::vector<std::string> distinct;
  std::map<std::string, int64_t> counts;
  for (const std::string& name : names) {
    if (counts[name]++ == 0) distinct.push_back(name);
  }
  for (std::string& name : distinct) name += counts[name] > 1 ? cat(" ×", counts[name]) : "";
  if (distinct.size() <= kMostNamed) return join(distinct, ", ");
  const size_t more = distinct.size() - kMostNamed;
  distinct.resize(kMostNamed);
  return cat(join(distinct, ", "), " and ", more, " more");
}

/// In their order, with each as often as `others` lacks it.
template <typename Item>
std::vector<Item> without(const std::vector<Item>& items, const std::vector<Item>& others) {
  std::map<Item, int64_t> counts;
  for (const Item& other : others) ++counts[other];
  std::vector<Item> rest;
  std::ranges::copy_if(items, std::back_inserter(rest),
                       [&](const Item& item) { return counts[item]-- <= 0; });
  return rest;
}

std::vector<std::string> names_of(const std::vector<OpOutline>& outline) {
  std::vector<std::string> names;
  for (const OpOutline& op : outline) names.push_back(op.name);
  return names;
}

std::string arrow_text(const std::string& before, const std::string& after) {
  if (before.empty() || after.empty()) return before.empty() ? "adds " + after : "drops " + before;
  return cat(before, " → ", after);
}

/// Empty where both have each op as often.
std::string changed_names_text(const std::vector<OpOutline>& a, const std::vector<OpOutline>& b) {
  const std::string gone = counted(without(names_of(a), names_of(b)));
  const std::string come = counted(without(names_of(b), names_of(a)));
  return gone.empty() && come.empty() ? "" : arrow_text(gone, come);
}

/// `conv2d: stride=[1,1] → stride=[2,2]`, for two lists of the same ops.
std::string changed_settings_text(const std::vector<OpOutline>& a, const std::vector<OpOutline>& b) {
  std::vector<OpOutline> come = without(b, a);
  std::vector<std::string> texts;
  for (const OpOutline& before : without(a, b)) {
    const auto after = std::ranges::find(come, before.name, &OpOutline::name);
    texts.push_back(cat(before.name, ": ",
                        arrow_text(join(without(before.settings, after->settings), " "),
                                   join(without(after->settings, before.settings), " "))));
    come.erase(after);
  }
  return counted(texts);
}

std::string outline_change_text(const std::vector<OpOutline>& a, const std::vector<OpOutline>& b) {
  const std::string names = changed_names_text(a, b);
  return names.empty() ? changed_settings_text(a, b) : names;
}

/// A call to LibTorch that gives more arguments may only be spelling out their defaults.
bool has_other_settings(const std::vector<OpOutline>& a, const std::vector<OpOutline>& b) {
  if (!changed_names_text(a, b).empty()) return false;
  const std::vector<OpOutline> come = without(b, a);
  return std::ranges::any_of(without(a, b), [&](const OpOutline& before) {
    const OpOutline& after = *std::ranges::find(come, before.name, &OpOutline::name);
    return before.name.find("::") == std::string::npos || before.settings.size() == after.settings.size();
  });
}

std::string types_text(const std::vector<TensorType>& types) {
  std::vector<std::string> texts;
  for (const TensorType& type : types) texts.push_back(to_string(type));
  return types.empty() ? "nothing" : counted(texts);
}

std::string outputs_text(const BodySummary& a, const BodySummary& b) {
  return cat("gives ", types_text(a.output_types), " → ", types_text(b.output_types));
}

/// For bodies that are known to differ.
std::string difference_text(const BodySummary& a, const BodySummary& b) {
  std::string text = outline_change_text(a.outline, b.outline);
  if (text.empty()) text = outline_change_text(a.outline_with_axes, b.outline_with_axes);
  if (text.empty() && a.output_types != b.output_types) text = outputs_text(a, b);
  return text.empty() ? "the same ops, but other slices, constants or connections" : text;
}

std::vector<Shape> shapes_of(const std::vector<TensorType>& types) {
  std::vector<Shape> shapes;
  for (const TensorType& type : types) shapes.push_back(type.shape);
  std::ranges::sort(shapes);
  return shapes;
}

/// Neither hashes nor a run can compare these, so only their ops and settings count.
std::string change_across_types(const BodySummary& a, const BodySummary& b) {
  if (a.outline_with_axes != b.outline_with_axes || a.input_types.size() != b.input_types.size())
    return difference_text(a, b);
  const bool has_same_shapes = shapes_of(a.input_types) == shapes_of(b.input_types);
  const bool gives_other_shapes = shapes_of(a.output_types) != shapes_of(b.output_types);
  if (shapes_of(a.weight_types) != shapes_of(b.weight_types))
    return gives_other_shapes ? outputs_text(a, b)
                              : cat("takes ", types_text(a.input_types), " → ", types_text(b.input_types));
  return has_same_shapes && gives_other_shapes ? outputs_text(a, b) : "";
}

/// A run in float64 cannot see where a body rounds.
std::optional<DType> narrowest_float(const Graph& graph) {
  std::optional<DType> narrowest;
  for (const NodePtr& node : graph.nodes()) {
    if (node->is("constant") || node->results.empty() || !is_float(node->type().dtype)) continue;
    const DType dtype = node->type().dtype;
    if (!narrowest || std::pair(size_of(dtype), dtype) < std::pair(size_of(*narrowest), *narrowest))
      narrowest = dtype;
  }
  return narrowest;
}

std::string change_between(const ProbedBody& a, const ProbedBody& b) {
  const BodySummary& left = a.summary;
  const BodySummary& right = b.summary;
  if (left.hash == right.hash) return {};
  if (left.input_types != right.input_types || left.weight_types != right.weight_types)
    return change_across_types(left, right);
  if (has_other_settings(left.outline, right.outline) || left.output_types != right.output_types)
    return difference_text(left, right);
  const std::optional<DType> narrowest_a = narrowest_float(*a.body.graph);
  const std::optional<DType> narrowest_b = narrowest_float(*b.body.graph);
  if (narrowest_a && narrowest_b && narrowest_a != narrowest_b)
    return cat("rounds to ", torch_name(*narrowest_a), " → ", torch_name(*narrowest_b));
  const ProbeResult result = probe(a, b);
  if (result == ProbeResult::Same) return {};
  return difference_text(left, right) +
         (result == ProbeResult::Untested ? " (not tested for equal results)" : "");
}

}  // namespace

const std::string& OpComparer::compare(const std::vector<uint32_t>& ops_a,
                                       const std::vector<uint32_t>& ops_b) {
  const LayerBody cut_a = cut_body(a_, ops_a);
  const LayerBody cut_b = cut_body(b_, ops_b);
  const std::pair hashes(summarise(cut_a).hash, summarise(cut_b).hash);
  const auto [known, is_new] = known_.try_emplace(hashes);
  if (is_new && hashes.first != hashes.second) {
    const LayerBody body_a = simplified(cut_a, a_.origins());
    const LayerBody body_b = simplified(cut_b, b_.origins());
    known->second =
        change_between({body_a, summarise(body_a), a_.origins()}, {body_b, summarise(body_b), b_.origins()});
  }
  return known->second;
}

std::string OpComparer::compare(ScopeId layer_a, ScopeId layer_b) {
  return compare(a_.own_ops(layer_a), b_.own_ops(layer_b));
}

bool OpComparer::are_same_within(ScopeId layer_a, ScopeId layer_b) {
  return compare(a_.ops_within(layer_a), b_.ops_within(layer_b)).empty();
}

std::string ops_text(const ModelLayers& model, const std::vector<uint32_t>& ops) {
  std::vector<std::string> computing;
  std::vector<std::string> arranging;
  for (const uint32_t index : ops) {
    const Node& node = *model.ops()[index].node;
    (only_arranges(node) ? arranging : computing).push_back(node.label());
  }
  return counted(computing.empty() ? arranging : computing);
}

}  // namespace spanlight
