// Compares two runs layer by layer, and says what changed by more than their noise.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/analysis/change.h"
#include "ui/logic/charts/items.h"

namespace spanlight::ui {

/// Its items are its changes: the whole run, the copies, the time outside kernels, and then the layers.
class RunComparison {
 public:
  static constexpr ChartItem kWholeRun = 0;
  static constexpr ChartItem kCopies = 1;
  static constexpr ChartItem kOutside = 2;
  /// The layer that is the whole model.
  static constexpr ChartItem kKernels = 3;

  /// Both are reports that `summarised` made. `globs` are those of the rules that differ.
  RunComparison(const RunReport& before, const RunReport& after, const std::vector<std::string>& globs = {});

  const Change& operator[](ChartItem item) const { return entries_[item].change; }
  std::optional<ChartItem> find_layer(const std::string& path) const;
  /// What the globs name or, failing that, the layer that accounts for the largest significant change.
  /// Several layers are one more item, whose bars they are. A layer whose time is an estimate is taken
  /// together with what it is fused to, so that it has a verdict.
  std::optional<ChartItem> subject() const { return subject_; }
  /// The level that shows the subject best.
  ChartItem first_level() const;

  /// The layers that divide `layer`, where one that has nearly all the time is divided in turn.
  std::vector<ChartItem> bars_of(ChartItem layer) const;
  /// The layer among whose bars `layer` is, or that is divided to show it.
  ChartItem level_showing(ChartItem layer) const;
  /// The totals and then the bars of `level`.
  std::vector<ChartItem> rows_of(ChartItem level) const;

  /// These refer to this object, and to `origins`.
  Figure figure(ChartItem level) const;
  Items items(const Origins& origins) const;

 private:
  struct Entry {
    Change change;
    ChartItem parent = kKernels;
    std::vector<ChartItem> children;
    /// It is the part of its parent that is in no other child.
    bool is_own = false;
    /// For an item of the subject, the layers that it stands for.
    std::vector<ChartItem> layers;
  };

  /// The kernels of one run that several layers share. Here a part's `layer` is an item.
  using FusedKernels = std::vector<std::vector<FusedPart>>;

  FusedKernels add_layers(const RunReport& report, double Change::* side, bool Change::* is_estimate);
  void add_own_parts();
  void add_subject(const std::vector<std::string>& globs);
  void find_named(ChartItem layer, const std::vector<std::string>& globs,
                  std::vector<ChartItem>& named) const;
  std::optional<ChartItem> largest_change() const;
  Change own_change(ChartItem layer) const;
  Change sum_of(const std::set<ChartItem>& own_parts) const;
  Change measured_change(std::string name, const std::vector<ChartItem>& layers) const;
  std::vector<std::string> bar_names(ChartItem level, const std::vector<ChartItem>& bars) const;
  void add_bars(ChartItem layer, const Change& whole, std::vector<ChartItem>& bars) const;
  bool contains(ChartItem outer, ChartItem inner) const;

  std::vector<Entry> entries_;
  std::unordered_map<std::string, ChartItem> by_path_;
  FusedKernels fused_before_;
  FusedKernels fused_after_;
  std::optional<ChartItem> subject_;
};

}  // namespace spanlight::ui
