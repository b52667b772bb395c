// How far a model's outputs lie from a reference's, over any number of samples.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "app/accuracy/noise.h"
#include "core/protocol/accuracy.h"

namespace spanlight {

/// It keeps only sums, as if the samples were one large batch.
class OutputError {
 public:
  /// One sample's outputs, paired by position. They are row-major, and may differ in dtype. An output whose
  /// shape is not the reference's has kWorstError.
  void add(std::span<const Tensor> outputs, std::span<const Tensor> reference);

  /// These are as in AccuracyReport. The outputs have no names.
  double error() const;
  std::optional<double> top1_agreement() const;
  std::vector<OutputAccuracy> outputs() const;

 private:
  struct Agreement {
    int64_t equal = 0;
    int64_t total = 0;

    std::optional<double> share() const;
  };

  struct Sums {
    bool is_float = true;
    bool has_other_shape = false;
    Noise noise;
    /// Of the rows of floats, or of the elements of integers.
    Agreement agreement;

    void add(const Tensor& ours, const Tensor& reference);
    OutputAccuracy accuracy() const;
  };

  std::vector<Sums> sums_;
};

/// The axis of a tensor's channels or classes: the second of an image, and otherwise the last.
int64_t channel_axis(const TensorType& type);

}  // namespace spanlight
