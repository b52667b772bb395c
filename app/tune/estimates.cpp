#include "app/tune/estimates.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

namespace spanlight::tuning {
namespace {

/// An overflow counts as this error, so that sums keep the digits of the other layers.
constexpr double kLargestError = 1e3;
/// Of the time of a run.
constexpr double kLeastGainOfSplit = 0.008;

double sum_of(const std::vector<double>& values, size_t begin, size_t end) {
  const auto part = std::span(values).subspan(begin, end - begin);
  return std::accumulate(part.begin(), part.end(), 0.0);
}

void pool_equal_layers(const std::vector<Layer>& layers, std::vector<double>& layers_ms) {
  for (size_t begin = 0, end = 0; begin < layers.size(); begin = end) {
    while (end < layers.size() && layers[end].kind == layers[begin].kind) ++end;
    const double mean = sum_of(layers_ms, begin, end) / static_cast<double>(end - begin);
    std::ranges::fill(std::span(layers_ms).subspan(begin, end - begin), mean);
  }
}

}  // namespace

LayerEstimates::LayerEstimates(const std::vector<Layer>& layers, std::vector<Uniform> uniforms)
    : layers_(&layers) {
  const auto exact = std::ranges::min_element(uniforms, {}, &Uniform::error);
  std::rotate(uniforms.begin(), exact, exact + 1);
  for (Uniform& uniform : uniforms) add(std::move(uniform));
}

void LayerEstimates::add(Uniform uniform) {
  pool_equal_layers(*layers_, uniform.timing.layers_ms);
  Uniform& added = uniforms_.emplace_back(std::move(uniform));
  // A layer that a setting leaves as it is differs in time only by noise, which a mix would go after.
  for (size_t layer = 0; layer < layers_->size(); ++layer)
    added.timing.layers_ms[layer] =
        uniforms_[first_alike(uniforms_.size() - 1, layer)].timing.layers_ms[layer];
  std::vector<bool> is_changed;
  for (size_t layer = 0; layer < layers_->size(); ++layer)
    is_changed.push_back(added.forms[layer].precision != exact().forms[layer].precision);
  shares_.try_emplace(added.setting.precision, std::move(is_changed), noise_of(added.error));
}

size_t LayerEstimates::first_alike(size_t uniform, size_t layer) const {
  const auto form_of = [layer](const Uniform& one) -> const Form& { return one.forms[layer]; };
  return std::ranges::find(uniforms_, form_of(uniforms_[uniform]), form_of) - uniforms_.begin();
}

double LayerEstimates::noise_of(double error) const {
  return std::max(std::pow(std::min(error, kLargestError), 2) - std::pow(exact().error, 2), 0.0);
}

std::vector<double> LayerEstimates::noises(size_t uniform) const { return shares(uniform).by_layer(); }

std::vector<size_t> LayerEstimates::block_bounds() const {
  std::set<size_t> bounds{0, layers_->size()};
  for (size_t layer = 1; layer < layers_->size(); ++layer) {
    if ((*layers_)[layer].kind != (*layers_)[layer - 1].kind) bounds.insert(layer);
  }
  for (const auto& [precision, shares] : shares_) {
    for (const NoiseShares::Part& part : shares.parts()) bounds.insert(part.begin);
  }
  return {bounds.begin(), bounds.end()};
}

std::optional<Proposal> LayerEstimates::propose(double most_noise, double switch_ms) const {
  const std::vector<size_t> bounds = block_bounds();
  MixProblem problem{std::vector<Block>(bounds.size() - 1), most_noise, switch_ms};
  for (size_t index = 0; index < uniforms_.size(); ++index) {
    const Uniform& uniform = uniforms_[index];
    const std::vector<double> own_noises = noises(index);
    for (size_t block = 0; block < problem.blocks.size(); ++block) {
      const auto sum = [&](const auto& values) { return sum_of(values, bounds[block], bounds[block + 1]); };
      problem.blocks[block].layers = bounds[block + 1] - bounds[block];
      problem.blocks[block].offers.push_back({sum(uniform.timing.layers_ms), sum(own_noises)});
    }
    std::vector<double>& copies_ms = problem.copy_ms.emplace_back();
    for (const Uniform& next : uniforms_) {
      const bool stays = uniform.setting.device.is_same_hardware(next.setting.device);
      copies_ms.push_back(stays ? 0 : uniform.timing.copy_ms + next.timing.copy_ms);
    }
  }
  const std::optional<Mix> mix = fastest_mix(problem);
  if (!mix) return std::nullopt;
  Proposal proposal{.noise = mix->noise, .ms = mix->ms};
  for (size_t block = 0; block < mix->settings.size(); ++block) {
    for (size_t layer = bounds[block]; layer < bounds[block + 1]; ++layer)
      proposal.choices.push_back(first_alike(mix->settings[block], layer));
    if (block > 0 && mix->settings[block] != mix->settings[block - 1]) proposal.ms -= switch_ms;
  }
  return proposal;
}

std::vector<double> LayerEstimates::gains_of(const Uniform& uniform, double max_error) const {
  std::vector<double> gains_ms;
  for (size_t layer = 0; layer < layers_->size(); ++layer) {
    const double own_ms = uniform.timing.layers_ms[layer];
    double safe_ms = exact().timing.layers_ms[layer];
    for (const Uniform& other : uniforms_) {
      const double other_ms = other.timing.layers_ms[layer];
      if (other.error <= max_error || (other.error <= uniform.error && other_ms < own_ms))
        safe_ms = std::min(safe_ms, other_ms);
    }
    gains_ms.push_back(std::max(safe_ms - own_ms, 0.0));
  }
  return gains_ms;
}

std::optional<Split> LayerEstimates::next_split(double max_error, double run_ms) const {
  const double allowed = noise_of(max_error);
  std::optional<Split> best;
  double most_promise = 0;
  for (size_t index = 0; index < uniforms_.size() && allowed > 0; ++index) {
    const std::vector<double> gains_ms = gains_of(uniforms_[index], max_error);
    for (const NoiseShares::Part& part : shares(index).parts()) {
      const std::optional<size_t> middle = shares(index).middle_of(part, *layers_);
      // A quiet part is taken whole. A very noisy one may hide one bad layer, or may have no good one.
      const double loudness = part.noise / allowed;
      const double gain_ms = sum_of(gains_ms, part.begin, part.end) * std::min(loudness, 1.0);
      const double promise = gain_ms / (1 + std::log(std::max(loudness, 1.0)));
      if (!middle || gain_ms < kLeastGainOfSplit * run_ms || promise <= most_promise) continue;
      most_promise = promise;
      best = {index, part, *middle};
    }
  }
  return best;
}

void LayerEstimates::take(const Split& split, double first_noise, double second_noise) {
  shares_.at(uniforms_[split.uniform].setting.precision)
      .split({split.whole.begin, split.middle, first_noise}, {split.middle, split.whole.end, second_noise});
}

}  // namespace spanlight::tuning
