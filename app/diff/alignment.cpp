#include "app/diff/alignment.h"

#include <algorithm>
#include <set>

#include "app/diff/weight_reader.h"
#include "core/support/hashing.h"
#include "core/support/text.h"

namespace spanlight {
namespace {

/// A few values from the middle of a weight stand for it. One hash is of the values themselves. The others
/// are of their signs, most of which outlast fine-tuning, a narrower dtype and quantization.
void add_content(const StoredTensor& weight, std::vector<uint64_t>& content) {
  constexpr int64_t kSignsInHash = 12;
  constexpr int64_t kSampled = 4 * kSignsInHash;
  const int64_t count = std::min(weight.type.elements(), kSampled);
  if (count == 0) return;
  WeightReader reader(weight);
  const std::span<const double> sample = reader.numbers((weight.type.elements() - count) / 2, count);
  // A norm's ones and zeros are the same in every block.
  if (std::ranges::adjacent_find(sample, std::not_equal_to()) == sample.end()) return;
  content.push_back(hash_text({reinterpret_cast<const char*>(sample.data()), sample.size_bytes()}));
  for (int64_t first = 0; first + kSignsInHash <= count; first += kSignsInHash) {
    uint64_t signs = 0;
    for (const double value : sample.subspan(first, kSignsInHash)) signs = (2 * signs) + (value < 0 ? 1 : 0);
    if (signs != 0) content.push_back(combine_hashes(first, signs));
  }
}

std::vector<uint64_t> op_features(const ModelLayers& model, ScopeId layer) {
  std::set<uint64_t> features;
  for (const uint32_t index : model.own_ops(layer)) {
    const Node& node = *model.ops()[index].node;
    if (!only_arranges(node)) features.insert(hash_text(node.label()));
  }
  // The class of a container says little: it is `Sequential`, or a wrapper's.
  if (!model.own_ops(layer).empty()) features.insert(hash_text("class " + model.origins()[layer].class_name));
  return {features.begin(), features.end()};
}

/// Beside a checkpoint, only weights can tell which layer is which.
std::vector<TreeLayer> tree_of(const ModelLayers& model, bool with_ops) {
  std::vector<TreeLayer> tree;
  for (const Scope& scope : model.origins().scopes()) {
    const ScopeId id{static_cast<uint32_t>(tree.size())};
    TreeLayer& layer = tree.emplace_back(scope.name, scope.parent.value);
    if (with_ops) layer.structure = op_features(model, id);
    for (const LayerWeight& weight : model.weights(id)) {
      layer.structure.push_back(hash_text(to_string(weight.type.shape)));
      if (weight.values) add_content(*weight.values, layer.content);
    }
  }
  return tree;
}

/// The shape of a layer's largest weight, where that has two axes or more.
const Shape* matrix_shape(const ModelLayers& model, ScopeId layer) {
  const std::vector<LayerWeight>& weights = model.weights(layer);
  const auto largest =
      std::ranges::max_element(weights, {}, [](const LayerWeight& weight) { return weight.type.elements(); });
  return largest != weights.end() && largest->type.rank() >= 2 ? &largest->type.shape : nullptr;
}

size_t count_matrices(const ModelLayers& model) {
  size_t count = 0;
  for (uint32_t layer = 0; layer < model.size(); ++layer)
    count += matrix_shape(model, ScopeId{layer}) != nullptr ? 1 : 0;
  return count;
}

/// Any two models share an activation, a norm, or one layer that is called `fc`. What counts are the layers
/// with matrices or filters: a tenth of the smaller model's must have a counterpart of their shape, or of
/// their name and kind.
bool share_matrices(const ModelLayers& a, const ModelLayers& b, const TreeAlignment& trees, size_t fewer) {
  constexpr size_t kOneIn = 10;
  size_t same_shapes = 0;
  size_t same_names = 0;
  for (uint32_t layer = 0; layer < a.size(); ++layer) {
    const Counterpart& other = trees.of_a[layer];
    const Shape* shape_a = matrix_shape(a, ScopeId{layer});
    const Shape* shape_b = other.layer ? matrix_shape(b, ScopeId{*other.layer}) : nullptr;
    if (shape_a == nullptr || shape_b == nullptr || shape_a->size() != shape_b->size()) continue;
    same_shapes += *shape_a == *shape_b ? 1 : 0;
    same_names += *shape_a != *shape_b && other.naming == Naming::Same ? 1 : 0;
  }
  const bool is_one_name = same_shapes == 0 && same_names == 1 && count_matrices(a) + count_matrices(b) > 2;
  return !is_one_name && kOneIn * (same_shapes + same_names) >= fewer;
}

bool have_something_in_common(const ModelLayers& a, const ModelLayers& b, const TreeAlignment& trees) {
  const size_t fewer = std::min(count_matrices(a), count_matrices(b));
  if (fewer > 0) return share_matrices(a, b, trees, fewer);
  const auto is_paired = [](const Counterpart& counterpart) { return counterpart.layer.has_value(); };
  const auto has_own = [](const ModelLayers& model) {
    return !model.own_ops(kRootScope).empty() || !model.weights(kRootScope).empty() || model.size() == 1;
  };
  return std::any_of(trees.of_a.begin() + 1, trees.of_a.end(), is_paired) ||
         std::any_of(trees.of_b.begin() + 1, trees.of_b.end(), is_paired) || (has_own(a) && has_own(b));
}

std::vector<std::optional<ScopeId>> scopes_of(const std::vector<Counterpart>& counterparts) {
  std::vector<std::optional<ScopeId>> scopes;
  for (const Counterpart& counterpart : counterparts)
    scopes.push_back(counterpart.layer ? std::optional(ScopeId{*counterpart.layer}) : std::nullopt);
  return scopes;
}

}  // namespace

Alignment align_layers(const ModelLayers& a, const ModelLayers& b) {
  const bool with_ops = a.graph() != nullptr && b.graph() != nullptr;
  TreeAlignment trees = align_trees(tree_of(a, with_ops), tree_of(b, with_ops));
  const bool are_unrelated = !have_something_in_common(a, b, trees);
  if (are_unrelated) {
    trees = {std::vector<Counterpart>(a.size()), std::vector<Counterpart>(b.size())};
    trees.of_a[0].layer = trees.of_b[0].layer = 0;
  }
  return {scopes_of(trees.of_a), scopes_of(trees.of_b), are_unrelated, std::move(trees)};
}

Alignment align_layers(const ModelView& a, const ModelView& b) {
  return align_layers(ModelLayers(a), ModelLayers(b));
}

std::string nothing_in_common_text(const std::string& name_a, const std::string& name_b) {
  return cat(name_a, " and ", name_b,
             " have nothing in common: their layers pair up neither by path nor by structure.");
}

std::string port_types_text(const std::vector<Port>& ports) {
  std::vector<std::string> types;
  for (const Port& port : ports) types.push_back(port.type ? to_string(port.type->plain()) : "?");
  return types.empty() ? "nothing" : join(types, ", ");
}

std::string input_mismatch_text(const std::string& name_a, const std::vector<Port>& inputs_a,
                                const std::string& name_b, const std::vector<Port>& inputs_b) {
  const auto fits = [](const Port& a, const Port& b) {
    return a.type && b.type && a.type->shape == b.type->shape &&
           is_float(a.type->dtype) == is_float(b.type->dtype);
  };
  if (std::ranges::equal(inputs_a, inputs_b, fits)) return {};
  return cat("The two cannot run on the same inputs: ", name_a, " takes ", port_types_text(inputs_a),
             ", but ", name_b, " takes ", port_types_text(inputs_b), '.');
}

}  // namespace spanlight
