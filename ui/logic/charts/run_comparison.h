// Compares two runs layer by layer, and says what changed by more than their noise.
#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/options/options.h"
#include "ui/logic/charts/items.h"

namespace spanlight::ui {

/// One time in both runs, in milliseconds.
struct Change {
  std::string name;
  double before = 0;
  double after = 0;
  /// A difference up to this says nothing.
  double noise = 0;

  bool is_significant() const;
  /// `22% slower`, `3.1× faster`, `within noise`
  std::string verdict() const;
  /// `layer2: 4.10 ms → 5.00 ms, 22% slower`
  std::string sentence() const;
};

/// Its items are its changes: the whole run, the copies, the time outside kernels, and then the layers.
class RunComparison {
 public:
  static constexpr ChartItem kWholeRun = 0;
  static constexpr ChartItem kCopies = 1;
  static constexpr ChartItem kOutside = 2;
  /// The layer that is the whole model.
  static constexpr ChartItem kKernels = 3;

  /// Both are reports that `summarised` made.
  RunComparison(const RunReport& before, const RunReport& after);

  const Change& operator[](ChartItem item) const { return entries_[item].change; }
  std::optional<ChartItem> find_layer(const std::string& path) const;
  /// The first layer that one of the globs names or, failing that, the one that accounts for the largest
  /// significant change.
  std::optional<ChartItem> layer_of_interest(const std::vector<std::string>& globs) const;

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
  };

  void add_layers(const RunReport& report, double Change::* side);
  void add_own_parts();
  void add_bars(ChartItem layer, const Change& whole, std::vector<ChartItem>& bars) const;
  bool contains(ChartItem outer, ChartItem inner) const;

  std::vector<Entry> entries_;
  std::unordered_map<std::string, ChartItem> by_path_;
};

/// What the second has otherwise than the first, in words: `+ offload layer2=dnnl`.
std::vector<std::string> differences(const ModelOptions& before, const ModelOptions& after);

}  // namespace spanlight::ui
