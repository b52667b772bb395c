// Runs a model and its reference on one sample after another, and takes the probes' readings.
#pragma once

#include <functional>
#include <span>
#include <unordered_map>
#include <vector>

#include "app/accuracy/probes.h"

namespace spanlight {

/// Each sample takes three runs:
///
///     the model       x --kernel--> a --kernel--> b       its results are kept
///     the reference   x ----------> a'----------> b'      b against b' is what has accumulated
///     once more       x ----------> a ----------> b"      b against b" is the kernel's own part
///
/// In the last, each of the reference's values is overwritten with the model's as soon as it is compared.
class Meter {
 public:
  /// `constant_value` evaluates a constant of the model. The programs and the probes must outlive this.
  Meter(Program& model, Program& reference, std::vector<Probe>& probes,
        std::function<Tensor(const Node&)> constant_value);

  struct Outputs {
    std::vector<Tensor> model;
    std::vector<Tensor> reference;
  };

  Outputs measure(const std::vector<Tensor>& inputs, const std::vector<Tensor>& reference_inputs);

  /// As in AccuracyReport.
  const std::vector<Distribution>& input_distributions() const { return input_distributions_; }

 private:
  /// One result of the sample at hand, arranged as the reference's is.
  struct Turn {
    Tensor tensor;
    Interval range;
    float mask_level = kCertainMaskLevel;
  };

  struct Kept {
    /// More than one only in a loop. Their memory serves the next sample too.
    std::vector<Turn> turns;
    size_t given = 0;
    size_t compared = 0;
    Noise accumulated;
    /// Of the sample that the distribution is from: whether it overflows, and how large it is.
    std::pair<bool, double> record;
  };

  enum class Pass : uint8_t { Accumulated, Own };

  std::optional<Tensor> source_value(const Node& node) const;
  void note_inputs();
  void take_result(size_t index, const Tensor& result);
  void keep(size_t index, const Tensor& result, const Interval& range, Masking masking);
  std::vector<Tensor> run_reference(const std::vector<Tensor>& inputs, Pass pass);
  void take_inner(Probe& probe, const Numbers& reference);
  void compare(size_t index, const Numbers& reference, Pass pass);
  void note_distribution(size_t index, const Numbers& ours, const Numbers& reference, const Interval& range,
                         const Noise& noise);

  Program& model_;
  Program& reference_;
  std::vector<Probe>& probes_;
  std::function<Tensor(const Node&)> constant_value_;
  MaskTracker masks_;
  /// The probes, by the model's results and by the reference's.
  std::unordered_map<Value, size_t> by_result_;
  std::unordered_map<Value, std::vector<size_t>> by_reference_;
  /// By probe.
  std::vector<Kept> kept_;
  std::vector<Tensor> inputs_;
  int64_t sample_ = -1;
  std::vector<Distribution> input_distributions_;
};

}  // namespace spanlight
