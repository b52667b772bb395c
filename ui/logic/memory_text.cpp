#include "ui/logic/memory_text.h"

#include <algorithm>
#include <vector>

#include "core/analysis/run_wording.h"
#include "core/support/text.h"
#include "ui/logic/wording.h"

namespace spanlight::ui {
namespace {

/// The scales and biases of narrow weights do not make a layer mixed.
constexpr double kNearlyAll = 0.8;

using DTypeBytes = std::pair<std::string, int64_t>;

std::vector<DTypeBytes> largest_first(const LayerMemory& layer) {
  std::vector<DTypeBytes> parts(layer.by_dtype.begin(), layer.by_dtype.end());
  std::ranges::stable_sort(parts, std::ranges::greater(), &DTypeBytes::second);
  return parts;
}

}  // namespace

int64_t layer_bytes(const LayerMemory& layer, bool is_model) {
  return layer.bytes.total() - (is_model ? 0 : layer.bytes.arena);
}

std::string layer_bytes_explanation(const LayerMemory& layer, bool is_model) {
  std::vector<std::string> lines;
  const auto add = [&](int64_t bytes, const char* before, const char* after) {
    if (bytes > 0) lines.push_back(cat(before, bytes_text(bytes), after));
  };
  add(layer.bytes.weights, "", " of weights");
  add(layer.bytes.state, "", " of state");
  add(layer.bytes.io, "", " of inputs and outputs");
  if (is_model) {
    add(layer.bytes.arena, "", " of arena, for intermediate values");
  } else {
    add(layer.bytes.arena, "Not counted: its results fill up to ", " of the arena, which all layers share");
  }
  return join(lines, "\n");
}

std::string dtype_text(const LayerMemory& layer) {
  if (layer.by_dtype.empty()) return {};
  const auto& [dtype, bytes] =
      *std::ranges::max_element(layer.by_dtype, {}, [](const auto& part) { return part.second; });
  const auto all = static_cast<double>(layer.bytes.weights + layer.bytes.state);
  return static_cast<double>(bytes) >= kNearlyAll * all ? dtype : "mixed";
}

std::string dtype_shares_text(const LayerMemory& layer) {
  std::vector<std::string> parts;
  for (const auto& [dtype, bytes] : largest_first(layer)) parts.push_back(cat(dtype, ' ', bytes_text(bytes)));
  return join(parts, ", ");
}

}  // namespace spanlight::ui
