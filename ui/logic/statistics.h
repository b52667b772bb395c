// What each layer holds and costs: parameters, ops, arithmetic and time.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <tuple>
#include <unordered_map>
#include <vector>

#include "core/runtime/profile.h"
#include "ui/logic/stage_index.h"

namespace spanlight::ui {

/// A device with a backend. Places sort by device, with native code before the libraries.
struct Place {
  std::string device;
  Backend backend;

  friend bool operator<(const Place& left, const Place& right) {
    const auto key = [](const Place& place) {
      return std::tuple(std::string_view(place.device), place.backend != kNative, place.backend);
    };
    return key(left) < key(right);
  }
};

/// A summary of some ops.
struct Tally {
  int64_t ops = 0;
  int64_t flops = 0;
  int64_t copies = 0;
  /// Each device and backend that occur together. A copy lies between places and adds none.
  std::set<Place> places;
  /// The arithmetic of the products, by the precision that they multiply in.
  std::map<std::string, int64_t> products;

  /// Counts an op, leaving out its `flops`, which belong to its home alone.
  void count(const StageIndex& stage, const StageIndex::Entry& entry);
  void add(const Tally& other);
};

/// By id. A layer counts each op that came from it, which are those that selecting it highlights.
struct Statistics {
  std::vector<Tally> by_scope;
  std::vector<Tally> by_call;
  /// Elements, with tied weights once and without buffers.
  std::vector<int64_t> parameters;
  /// By name: the first weight that shares its values, where that is another.
  std::unordered_map<std::string, std::string> tied_to;

  Statistics() = default;
  /// `stage` is null for a file that holds no graph.
  Statistics(const Origins& origins, const StageIndex* stage);
};

/// A profile, shared out among the layers. Milliseconds by id.
struct Timings {
  RunReport report;
  std::vector<double> by_span;
  std::vector<double> by_scope;
  std::vector<double> by_call;
  /// Which of those rest on a share of a fused kernel. `time_text` marks such a time with ≈.
  Estimates estimates;

  Timings(const Origins& origins, RunReport profile);
  double total() const { return by_scope.front(); }
  const KernelProfile* kernel(const Group& group) const;
  /// After fusion a node has its part of its kernel's time; before, its part of its home's.
  std::unordered_map<NodeId, double> by_node(const StageIndex& stage) const;
  /// One node's time as `by_node` has it, without the work for all the others.
  std::optional<double> of(const StageIndex& stage, const StageIndex::Entry& entry) const;
  /// Whether that time is a share. Only a copy and a kernel's sole op are measured alone.
  bool is_estimate(const StageIndex& stage, const StageIndex::Entry& entry) const;
  /// Whether the sum of these spans' times is.
  bool is_estimate(const std::vector<SpanId>& spans) const;

 private:
  std::unordered_map<std::string, size_t> kernel_by_name_;
  /// By span id, the kernels that it has a share in.
  std::vector<std::vector<uint32_t>> kernels_by_span_;
};

/// One bar of the chart: a layer, or with `own` only the ops that are in none of its other bars.
struct LayerBar {
  ScopeId scope;
  bool own = false;
  double milliseconds = 0;
  std::vector<SpanId> spans;
};

/// Divides the time of `root` among its layers, in the order they run. A wrapper, or a layer that has nearly
/// all of it, is divided in turn, since one tall bar says nothing.
std::vector<LayerBar> layer_bars(const Origins& origins, const Timings& timings, ScopeId root);

/// For each scope the number of the first call within it, or past all calls where there is none.
std::vector<uint32_t> running_order(const Origins& origins);

}  // namespace spanlight::ui
