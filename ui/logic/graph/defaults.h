// The device, backend and precision that a stage's cards leave unsaid.
#pragma once

#include <string>
#include <string_view>

#include "ui/logic/statistics.h"

namespace spanlight::ui {

/// They are `cpu:0`, `native` and `float32`, unless the whole model is on another device or backend, or none
/// of its products is float32.
class Defaults {
 public:
  explicit Defaults(const Tally& model);

  /// Only what differs: `cuda:0`, `dnnl`, `cpu:0 + cuda:0`, or nothing.
  std::string placement_of(const Tally& ops) const;
  bool is_said(std::string_view precision) const;
  /// For the legend: `cuda:0 · products in bfloat16`. Empty where they are the usual three.
  std::string unusual_text() const;

 private:
  std::string device_;
  Backend backend_ = kNative;
  std::string precision_;
};

}  // namespace spanlight::ui
