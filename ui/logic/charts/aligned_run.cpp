#include "ui/logic/charts/aligned_run.h"

#include <unordered_set>

#include "core/analysis/tree_alignment.h"
#include "core/support/hashing.h"

namespace spanlight::ui {
namespace {

/// All that is known of a layer without children is its name, less any number.
std::vector<TreeLayer> tree_of_times(const std::vector<LayerTime>& layers) {
  std::vector<TreeLayer> tree;
  for (const LayerTime& layer : layers) {
    const std::string name = layer.path.substr(layer.path.rfind('.') + 1);
    // A workspace that was edited may name a parent that is not there.
    const uint32_t parent = layer.parent < tree.size() ? layer.parent : 0;
    if (!tree.empty()) tree[parent].structure.clear();
    tree.push_back({name, parent, {hash_text(name.substr(0, name.find_last_not_of("0123456789") + 1))}});
  }
  return tree;
}

void take_time(LayerTime& layer, const LayerTime& source) {
  layer.median_ms = source.median_ms;
  layer.spread_ms = source.spread_ms;
  layer.is_estimate = source.is_estimate;
}

/// The layers of `after` with the times of `before`. A wrapper has the sum of what it holds.
std::vector<LayerTime> with_earlier_times(const RunReport& before, const RunReport& after,
                                          const TreeAlignment& alignment) {
  std::vector<LayerTime> layers;
  for (const LayerTime& layer : after.layers) layers.push_back({layer.path, layer.parent});
  for (size_t index = layers.size(); index-- > 1;) {
    if (const auto earlier = alignment.of_b[index].layer) take_time(layers[index], before.layers[*earlier]);
    layers[layers[index].parent].median_ms += layers[index].median_ms;
    layers[layers[index].parent].spread_ms += layers[index].spread_ms;
  }
  take_time(layers.front(), before.layers.front());
  return layers;
}

}  // namespace

RunReport aligned_with(const RunReport& before, const RunReport& after) {
  if (before.layers.empty() || after.layers.empty()) return before;
  const std::vector<TreeLayer> earlier = tree_of_times(before.layers);
  const TreeAlignment alignment = align_trees(earlier, tree_of_times(after.layers));
  std::unordered_set<std::string_view> paths_in_use;
  for (const LayerTime& layer : after.layers) paths_in_use.insert(layer.path);

  RunReport aligned = before;
  aligned.layers = with_earlier_times(before, after, alignment);
  std::vector<uint32_t> places;
  for (size_t index = 0; index < earlier.size(); ++index) {
    const Counterpart& counterpart = alignment.of_a[index];
    const uint32_t parent = index > 0 ? places[earlier[index].parent] : 0;
    if (counterpart.layer || counterpart.holds_pairs) {
      places.push_back(counterpart.layer.value_or(parent));
      continue;
    }
    places.push_back(aligned.layers.size());
    LayerTime& gone = aligned.layers.emplace_back(before.layers[index]);
    gone.parent = parent;
    if (paths_in_use.contains(gone.path)) gone.path += " (before)";
  }
  for (std::vector<FusedPart>& kernel : aligned.fused_kernels) {
    for (FusedPart& part : kernel) part.layer = part.layer < places.size() ? places[part.layer] : 0;
  }
  return aligned;
}

}  // namespace spanlight::ui
