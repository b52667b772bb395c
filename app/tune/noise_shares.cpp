#include "app/tune/noise_shares.h"

#include <algorithm>
#include <cstdlib>

namespace spanlight::tuning {

NoiseShares::NoiseShares(std::vector<bool> is_changed, double noise)
    : is_changed_(std::move(is_changed)), parts_{{0, is_changed_.size(), noise}} {}

std::vector<size_t> NoiseShares::changed_in(const Part& part) const {
  std::vector<size_t> changed;
  for (size_t layer = part.begin; layer < part.end; ++layer) {
    if (is_changed_[layer]) changed.push_back(layer);
  }
  return changed;
}

std::vector<double> NoiseShares::by_layer() const {
  std::vector<double> noises(is_changed_.size());
  for (const Part& part : parts_) {
    const std::vector<size_t> changed = changed_in(part);
    for (const size_t layer : changed) noises[layer] = part.noise / static_cast<double>(changed.size());
  }
  return noises;
}

std::optional<size_t> NoiseShares::middle_of(const Part& part, const std::vector<Layer>& layers) const {
  const std::vector<size_t> changed = changed_in(part);
  const auto count = std::ssize(changed);
  const auto rank = [&](int64_t place) {
    const bool parts_equals = layers[changed[place - 1]].kind == layers[changed[place]].kind;
    return std::pair(parts_equals, std::abs((2 * place) - count));
  };
  if (count < 2) return std::nullopt;
  int64_t best = 1;
  for (int64_t place = 2; place < count; ++place) {
    if (rank(place) < rank(best)) best = place;
  }
  return changed[best];
}

void NoiseShares::split(const Part& first, const Part& second) {
  const auto whole = std::ranges::find(parts_, first.begin, &Part::begin);
  *whole = second;
  parts_.insert(whole, first);
}

}  // namespace spanlight::tuning
