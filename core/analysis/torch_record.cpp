#include "core/analysis/torch_record.h"

#include <algorithm>
#include <set>

#include "core/runtime/steadiness.h"
#include "core/support/error.h"
#include "core/support/quantities.h"

namespace spanlight {
namespace {

/// A module without ops, such as an Identity, is in no file. It takes far less than this part of a run.
constexpr double kNotableUnknownPart = 0.02;

bool is_on_gpu(const TorchRecord& record) { return record.device != "cpu"; }

/// The path of the nearest layer around `scope` that is among `scopes`; empty for the model.
std::string enclosing(std::string scope, const std::set<std::string>& scopes) {
  for (size_t dot = scope.rfind('.'); dot != std::string::npos; dot = scope.rfind('.')) {
    scope.resize(dot);
    if (scopes.contains(scope)) return scope;
  }
  return {};
}

/// Empty where they agree, in whatever order. A TorchScript model takes its numbers as tensors here.
std::string input_mismatch(const TorchRecord& record, const ModelInfo& model) {
  std::multiset<std::string> ours;
  for (const Port& port : model.inputs) {
    if (!port.type) return {};
    ours.insert(cat(torch_name(port.type->dtype), port.type->shape));
  }
  for (const TorchInput& input : record.inputs) {
    const std::string type = cat(input.dtype, input.shape);
    const auto found = ours.find(type);
    if (found == ours.end())
      return cat("PyTorch ran on an input of ", type, ", which this model does not get");
    ours.erase(found);
  }
  return {};
}

}  // namespace

std::string record_title(const TorchRecord& record) {
  std::string title = cat("PyTorch", record.torch_version.empty() ? "" : " ", record.torch_version, ", ");
  title += record.compiled ? "compiled" : (record.source == "TorchScript" ? "TorchScript" : "eager");
  if (is_on_gpu(record))
    return cat(title, ", on ", record.device_name.empty() ? record.device : record.device_name);
  return record.threads > 0 ? cat(title, ", on ", plural(record.threads, "thread")) : title;
}

std::string record_accounts(const TorchRecord& record) {
  if (record.recorded_ms <= 0) return {};
  const double whole = is_on_gpu(record) ? record.median_ms : record.recorded_ms;
  std::string text = cat("No layer could claim ", time_text(record.unclaimed_ms), " (",
                         share_text(record.unclaimed_ms, whole), ')');
  if (record.own_ms > 0) text += cat(", of which ", time_text(record.own_ms), " is the model's own forward");
  text += is_on_gpu(record) ? ". That includes the GPU's waiting for the host. " : ". ";
  text += record.overhead_ms > 0 ? cat("Recording added ", time_text(record.overhead_ms), " (",
                                       share_text(record.overhead_ms, record.median_ms), ") to a run.")
                                 : "Recording added less than the runs' noise.";
  const std::vector<std::string> disturbances = find_disturbances(0, record.runs_ms, {});
  return disturbances.empty() ? text : cat(text, " PyTorch was unsteady: ", join(disturbances, ", "), '.');
}

TorchTimes::TorchTimes(const ModelInfo& model, TorchRecord recorded)
    : record(std::move(recorded)),
      by_scope(model.origins.scopes().size()),
      is_estimate(by_scope.size()),
      by_call(model.origins.calls().size()),
      spreads_(by_scope.size()) {
  const Origins& origins = model.origins;
  std::set<std::string> scopes;
  for (const TorchLayer& layer : record.layers) scopes.insert(layer.scope);
  std::vector<const TorchLayer*> unknown;
  by_scope.front() = record.own_ms;
  for (const TorchLayer& layer : record.layers) {
    if (layer.scope.empty()) continue;
    const std::string around = enclosing(layer.scope, scopes);
    const std::optional<ScopeId> scope = origins.find_scope(layer.scope);
    if (!scope && origins.find_scope(around)) unknown.push_back(&layer);
    if (around.empty()) {
      by_scope.front() += layer.median_ms;
      spreads_.front() += layer.spread_ms;
    }
    if (!scope) continue;
    has_common_layer_ = true;
    by_scope[scope->value] = layer.median_ms;
    spreads_[scope->value] = layer.spread_ms;
    is_estimate[scope->value] = layer.estimated;
    const std::vector<CallId>& calls = origins[*scope].calls;
    if (calls.size() != layer.calls_ms.size()) {
      if (calls.size() == 1) by_call[calls.front().value] = layer.median_ms;
      continue;
    }
    for (size_t call = 0; call < calls.size(); ++call) by_call[calls[call].value] = layer.calls_ms[call];
  }
  by_call.front() = by_scope.front();

  if (std::string mismatch = input_mismatch(record, model); !mismatch.empty())
    mismatches.push_back(std::move(mismatch));
  double unknown_ms = 0;
  for (const TorchLayer* layer : unknown) unknown_ms += layer->median_ms;
  if (unknown_ms > kNotableUnknownPart * by_scope.front()) {
    mismatches.push_back(cat(share_text(unknown_ms, by_scope.front()),
                             " of PyTorch's time is in layers that this model lacks, such as ",
                             std::ranges::max(unknown, {}, &TorchLayer::median_ms)->scope));
  }
}

void TorchTimes::require_same_model() const {
  if (has_common_layer_ || record.layers.empty()) return;
  fail("The record is of another model: this one has none of its layers, such as '",
       record.layers.front().scope, "'.");
}

std::vector<std::string> TorchTimes::differences(const RunReport& ours) const {
  std::vector<std::string> found = mismatches;
  const auto is_on_host = [](const KernelProfile& kernel) { return kernel.device.starts_with("cpu"); };
  const bool has_gpu = !std::ranges::all_of(ours.kernels, is_on_host);
  if (is_on_gpu(record) != has_gpu) {
    found.emplace_back(has_gpu ? "PyTorch ran on the CPU, and Spanlight on a GPU"
                               : "PyTorch ran on a GPU, and Spanlight on the CPU");
  } else if (!has_gpu && record.threads > 0 && record.threads != ours.threads) {
    found.push_back(
        cat("PyTorch ran on ", plural(record.threads, "thread"), ", and Spanlight on ", ours.threads));
  }
  return found;
}

RunReport TorchTimes::as_report(const Origins& origins) const {
  RunReport report{.median_ms = record.median_ms, .runs_ms = record.runs_ms, .threads = record.threads};
  report.outside_ms = std::max(record.median_ms - by_scope.front(), 0.0);
  // A report without one is taken for an earlier version's, which kept no record of its fused kernels.
  report.file_digest = "PyTorch";
  std::vector<uint32_t> layer_of(by_scope.size());
  for (size_t index = 0; index < by_scope.size(); ++index) {
    const Scope& scope = origins.scopes()[index];
    layer_of[index] = layer_of[scope.parent.value];
    if (index > 0 && by_scope[index] <= 0) continue;
    report.layers.push_back(
        {scope.path, layer_of[index], by_scope[index], spreads_[index], is_estimate[index]});
    layer_of[index] = report.layers.size() - 1;
  }
  for (const auto& kernel : record.fused_kernels) {
    std::vector<FusedPart>& parts = report.fused_kernels.emplace_back();
    for (const auto& [scope, milliseconds] : kernel)
      parts.push_back({layer_of[origins.find_scope(scope).value_or(kRootScope).value], milliseconds});
  }
  return report;
}

}  // namespace spanlight
