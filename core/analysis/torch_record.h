// PyTorch's own time for a model and its layers, as `spanlight record` writes it, and how it fits a model.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "core/ir/model.h"
#include "core/runtime/profile.h"

namespace spanlight {

struct TorchInput {
  /// As PyTorch names it.
  std::string dtype;
  std::vector<int64_t> shape;
};

struct TorchLayer {
  std::string scope;
  /// With all that lies within it, and without.
  double median_ms = 0;
  double own_ms = 0;
  double spread_ms = 0;
  /// Whether it rests on shares of the kernels that torch.compile fused.
  bool estimated = false;
  std::vector<double> calls_ms;
};

struct TorchRecord {
  std::string torch_version;
  /// What ran: `module`, `exported graph` or `TorchScript`.
  std::string source;
  bool compiled = false;
  /// `cpu` or `cuda:0`, and what a GPU calls itself.
  std::string device = "cpu";
  std::string device_name;
  int threads = 0;
  std::vector<TorchInput> inputs;
  /// Of the runs that recorded nothing.
  double median_ms = 0;
  std::vector<double> runs_ms;
  /// It includes compiling.
  double warm_up_ms = 0;
  /// The median of the runs that recorded, and how much more that is.
  double recorded_ms = 0;
  double overhead_ms = 0;
  /// The time that is in no layer, and the part of it that is the model's own `forward`.
  double unclaimed_ms = 0;
  double own_ms = 0;
  /// Without the model itself.
  std::vector<TorchLayer> layers;
  /// For each kernel that layers share, their parts by scope.
  std::vector<std::map<std::string, double>> fused_kernels;
  std::vector<std::string> notes;
};

/// `PyTorch 2.13.0, eager, on 2 threads`
std::string record_title(const TorchRecord& record);
/// The sentences on what no layer could claim, on what recording cost, and on runs that disagree.
std::string record_accounts(const TorchRecord& record);

/// A record's times by the ids of one model. What was not recorded has 0.
struct TorchTimes {
  TorchRecord record;
  /// The root has the sum of the layers, and its own time.
  std::vector<double> by_scope;
  std::vector<bool> is_estimate;
  /// Only of a layer that PyTorch called as often as the model's file does.
  std::vector<double> by_call;
  /// Why the times may not be this model's, each in a clause: other inputs, or other layers.
  std::vector<std::string> mismatches;

  TorchTimes(const ModelInfo& model, TorchRecord recorded);
  /// Whether its times can be looked up by these ids.
  bool fits(const Origins& origins) const {
    return by_scope.size() == origins.scopes().size() && by_call.size() == origins.calls().size();
  }
  /// Throws where the record has layers, and the model has none of them.
  void require_same_model() const;
  /// The mismatches, and how `ours` was measured otherwise.
  std::vector<std::string> differences(const RunReport& ours) const;
  /// In the form that `summarised` gives, to be compared with a profile.
  RunReport as_report(const Origins& origins) const;

 private:
  std::vector<double> spreads_;
  bool has_common_layer_ = false;
};

}  // namespace spanlight
