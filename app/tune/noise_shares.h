// Says which layers cause the error of one precision, ever more finely as parts of them are tried alone.
#pragma once

#include <optional>
#include <vector>

#include "app/tune/bench.h"

namespace spanlight::tuning {

/// A noise is the square of an error, since those of several layers add up, roughly.
class NoiseShares {
 public:
  /// The layers from `begin` to before `end`, and the noise that they cause alone.
  struct Part {
    size_t begin = 0;
    size_t end = 0;
    double noise = 0;
  };

  /// `is_changed` says by layer whether the precision changes it, and `noise` is that of all together.
  NoiseShares(std::vector<bool> is_changed, double noise);

  /// In order, and without gaps.
  const std::vector<Part>& parts() const { return parts_; }
  bool is_changed(size_t layer) const { return is_changed_[layer]; }
  /// The changed layers of a part share its noise evenly.
  std::vector<double> by_layer() const;

  /// Where its second half begins. Equal layers stay together until a part has no others. Absent where it has
  /// fewer than two changed layers.
  std::optional<size_t> middle_of(const Part& part, const std::vector<Layer>& layers) const;
  /// Replaces the part that they make up.
  void split(const Part& first, const Part& second);

 private:
  std::vector<size_t> changed_in(const Part& part) const;

  std::vector<bool> is_changed_;
  std::vector<Part> parts_;
};

}  // namespace spanlight::tuning
