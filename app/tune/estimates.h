// What the search has learnt of each layer: its time in each setting, and its share of each precision's
// error. These are estimates, which only say what to measure next.
#pragma once

#include <map>
#include <optional>
#include <vector>

#include "app/tune/mix.h"
#include "app/tune/noise_shares.h"

namespace spanlight::tuning {

/// One way to run a layer.
struct Setting {
  VirtualDevice device = VirtualDevice::host();
  Backend backend = kNative;
  Precision precision = Precision::Saved;
  friend bool operator==(const Setting&, const Setting&) = default;
};

/// A setting that was measured on the whole model.
struct Uniform {
  Setting setting;
  std::vector<Form> forms;
  Timing timing;
  double error = 0;
};

struct Proposal {
  /// By layer, among the uniforms.
  std::vector<size_t> choices;
  /// Beyond that of the most exact uniform.
  double noise = 0;
  /// Of its layers and copies.
  double ms = 0;
};

/// Two halves of a part, which are worth trying alone in a uniform's setting.
struct Split {
  size_t uniform = 0;
  NoiseShares::Part whole;
  size_t middle = 0;
};

class LayerEstimates {
 public:
  /// There must be a layer and a uniform. `layers` must outlive it.
  LayerEstimates(const std::vector<Layer>& layers, std::vector<Uniform> uniforms);

  /// Its times are pooled among equal layers.
  void add(Uniform uniform);
  const std::vector<Uniform>& uniforms() const { return uniforms_; }
  /// Of those that it began with, the one with the least error.
  const Uniform& exact() const { return uniforms_.front(); }
  /// What an error adds to that one's.
  double noise_of(double error) const;
  /// By layer, in a uniform's setting.
  std::vector<double> noises(size_t uniform) const;

  std::optional<Proposal> propose(double most_noise, double switch_ms) const;

  /// The one that could gain most, or none where no gain is worth a trial in a run of that time.
  std::optional<Split> next_split(double max_error, double run_ms) const;
  const NoiseShares& shares(size_t uniform) const { return shares_.at(uniforms_[uniform].setting.precision); }
  void take(const Split& split, double first_noise, double second_noise);

 private:
  /// Where each block begins, and at last the number of layers.
  std::vector<size_t> block_bounds() const;
  /// The first uniform in which the layer runs as it does in that one.
  size_t first_alike(size_t uniform, size_t layer) const;
  /// By layer, over any setting that is within the error. 0 where another is both faster and more exact.
  std::vector<double> gains_of(const Uniform& uniform, double max_error) const;

  const std::vector<Layer>* layers_;
  std::vector<Uniform> uniforms_;
  std::map<Precision, NoiseShares> shares_;
};

}  // namespace spanlight::tuning
