// Time by layer, one level of the scope tree at a time.
#pragma once

#include <optional>
#include <vector>

#include "ui/logic/charts/items.h"
#include "ui/logic/charts/profile_text.h"

namespace spanlight::ui {

/// What one chart divides: a scope, or only the ops that are in none of its children.
struct Level {
  ScopeId scope = kRootScope;
  bool is_own = false;
  friend bool operator==(Level, Level) = default;
};

/// The bars of a level, which are its items: layers or, where it has none, source ops.
class LayerBars {
 public:
  LayerBars(const NamedProfile& profile, Level level);

  const std::vector<LayerBar>& bars() const { return bars_; }
  std::string name(ChartItem bar) const;
  std::string title(ChartItem bar) const;
  /// With ≈ where it is an estimate.
  std::string time(ChartItem bar) const;
  /// Absent where there is nothing within the bar to chart.
  std::optional<Level> inside(ChartItem bar) const;
  /// The steps with a share in any bar, and the copies for them.
  std::vector<ChartItem> steps() const;

  /// These refer to this object.
  Figure figure() const;
  Items items() const;

 private:
  NamedProfile profile_;
  Level level_;
  std::vector<LayerBar> bars_;
  bool are_ops_ = false;
};

/// The last segment of a path, with the one before where it is only a number: `layer.3`.
std::string short_name(const std::string& path);

/// Each path without the segments that all of them begin and end with: `layers.0`, `layers.1`.
std::vector<std::string> distinct_names(const std::vector<std::string>& paths);

/// Bars at 0, 1, 2... under these names, with times up to `tallest`. Few bars do not turn into slabs.
Figure bar_frame(std::vector<std::string> names, double tallest);

}  // namespace spanlight::ui
