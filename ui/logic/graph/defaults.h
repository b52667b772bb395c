// The device, backend and precision that a stage's cards leave unsaid.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ui/logic/statistics.h"

namespace spanlight::ui {

class BoxTree;

/// They are `cpu:0`, `native` and `float32`, unless more ops have another device or backend, or more
/// products another precision.
class Defaults {
 public:
  explicit Defaults(const BoxTree& tree);
  /// Each of `ops` has one vote.
  explicit Defaults(const std::vector<const Tally*>& ops);

  /// Only what differs: `cuda:0`, `dnnl`, `cpu:0 + cuda:0`, or nothing.
  std::string placement_of(const Tally& ops) const;
  bool is_said(std::string_view precision) const;
  /// For the legend: `cuda:0 · products in bfloat16`. Empty where they are the usual three.
  std::string unusual_text() const;

 private:
  std::string device_;
  std::string backend_;
  std::string precision_;
};

}  // namespace spanlight::ui
