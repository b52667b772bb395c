// A model and a machine whose times and errors are planted, for tests of the search that time nothing.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "app/tune/bench.h"

namespace spanlight::test {

/// Eight blocks, each of `attention` with a product of activations and a `qkv`, and of `mlp.up` and
/// `mlp.down`; then a `head`. Each layer takes a millisecond in float32.
class PlantedBench final : public tuning::Bench {
 public:
  PlantedBench();

  // By precision, of any layer that takes it.
  std::map<std::string, double> layer_ms{{"float32", 1}, {"int8", 0.3}, {"bfloat16", 0.6},
                                         {"float16", 1}, {"w8", 0.95},  {"w4", 1.2}};
  std::map<std::string, double> layer_error{{"float32", 0},    {"int8", 0.002}, {"bfloat16", 0.0005},
                                            {"float16", 1e-4}, {"w8", 0.001},   {"w4", 0.02}};
  /// By a layer's path, its error in int8: on all samples, and on those from `first_odd_sample` on.
  std::map<std::string, double> outliers;
  std::map<std::string, double> late_outliers;
  size_t first_odd_sample = 0;
  /// That of the model under any rules.
  double least_error = 0;
  size_t sample_count = 1;
  /// Whether int8 is calibrated.
  bool calibrates = false;
  /// Between two neighbours in different precisions, and on different devices. The profile tells only of
  /// copies.
  double conversion_ms = 0;
  double copy_ms = 0;
  /// What a layer's time is multiplied by on a device or in a backend. The machine has only those listed.
  std::map<std::string, std::function<double(const std::string& path)>> factors;
  /// What each timing is multiplied by, given whether it is of the final, and how many rules it has.
  std::function<double(bool is_final, size_t rules)> disturbance = [](bool, size_t) { return 1; };
  /// A precision that cannot be compiled.
  std::string broken;

  /// What the rules really take, and the precision that they give a layer.
  double true_ms(const ModelOptions& rules) const;
  std::string precision_of(const ModelOptions& rules, const std::string& path) const;
  /// For each call that measured an error, how many samples it took, and how many calibrated.
  std::vector<std::pair<size_t, size_t>> error_runs;

  const Origins& origins() const override { return origins_; }
  const std::vector<tuning::Layer>& layers() const override { return layers_; }
  size_t samples() const override { return sample_count; }
  std::vector<VirtualDevice> devices(std::vector<std::string>& notes) override;
  std::vector<Backend> backends() const override;
  double seconds() const override { return seconds_; }
  tuning::Outline outline(const ModelOptions& rules) override;
  tuning::Deviations deviations(const ModelOptions& rules, size_t count, size_t first_held_out) override;
  std::vector<tuning::Timing> time_in_turn(std::span<const ModelOptions> rules, double seconds,
                                           int turns) override;

 private:
  /// By layer. A place is the device, or on the host the backend.
  std::vector<tuning::Form> forms_of(const ModelOptions& rules) const;
  std::vector<double> layers_ms(const ModelOptions& rules) const;
  tuning::Deviation deviation(const ModelOptions& rules, size_t begin, size_t end) const;
  const std::string& path_of(size_t layer) const { return origins_[layers_[layer].scope].path; }

  Origins origins_;
  std::vector<tuning::Layer> layers_;
  double seconds_ = 0;
};

}  // namespace spanlight::test
