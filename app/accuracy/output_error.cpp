#include "app/accuracy/output_error.h"

#include <algorithm>
#include <cmath>

#include "app/tensors/tensor_values.h"
#include "core/support/error.h"

namespace spanlight {
namespace {

/// For each row along the channel axis, the place of its first largest element. One with a NaN has -1.
std::vector<int64_t> top_places(const Numbers& numbers) {
  const TensorType& type = numbers.tensor.type;
  const int64_t classes = type.shape[channel_axis(type)];
  const int64_t stride = type.strides()[channel_axis(type)];
  std::vector<int64_t> places(type.elements() / classes);
  std::vector<float> tops(places.size(), -INFINITY);
  int64_t first_row = 0;
  int64_t place = 0;
  int64_t column = 0;
  Numbers::Buffer buffer;
  for (int64_t block = 0; block < numbers.blocks(); ++block) {
    for (const float number : numbers.block(block, buffer)) {
      const int64_t row = first_row + column;
      if (number > tops[row] || std::isnan(number)) {
        tops[row] = number;
        places[row] = std::isnan(number) ? -1 : place;
      }
      if (++column < stride) continue;
      column = 0;
      if (++place < classes) continue;
      place = 0;
      first_row += stride;
    }
  }
  return places;
}

}  // namespace

int64_t channel_axis(const TensorType& type) { return type.rank() >= 4 ? 1 : type.rank() - 1; }

std::optional<double> OutputError::Agreement::share() const {
  return total > 0 ? std::optional(static_cast<double>(equal) / static_cast<double>(total)) : std::nullopt;
}

void OutputError::Sums::add(const Tensor& ours, const Tensor& reference) {
  const TensorType& type = reference.type;
  is_float = spanlight::is_float(type.dtype) || spanlight::is_float(ours.type.dtype);
  has_other_shape = has_other_shape || ours.type.shape != type.shape;
  if (ours.type.shape != type.shape || type.elements() == 0) return;
  if (!is_float) {
    for (int64_t offset = 0, count = type.elements(); offset < count; ++offset, ++agreement.total)
      agreement.equal += ours.integer(offset) == reference.integer(offset) ? 1 : 0;
    return;
  }
  const Noise added = measure_noise({ours}, {reference}, kCertainMaskLevel, nullptr);
  noise.add(added);
  // The noise leaves out where the reference has no number, which must not pass for agreement.
  if (added.compared < type.elements()) {
    const NonFinite own = measure_extent({ours}, nullptr).counts;
    const NonFinite theirs = measure_extent({reference}, nullptr).counts;
    if (theirs.nans > own.nans || theirs.positive_infinities > own.positive_infinities) ++noise.lost;
  }
  if (type.rank() == 0 || type.shape[channel_axis(type)] < 2) return;
  const std::vector<int64_t> places = top_places({ours});
  const std::vector<int64_t> expected = top_places({reference});
  for (size_t row = 0; row < places.size(); ++row, ++agreement.total)
    agreement.equal += places[row] == expected[row] ? 1 : 0;
}

OutputAccuracy OutputError::Sums::accuracy() const {
  const double error = is_float ? noise.error() : 1 - agreement.share().value_or(1);
  return {.error = has_other_shape ? kWorstError : error,
          .is_float = is_float,
          .top1_agreement = is_float ? agreement.share() : std::nullopt};
}

void OutputError::add(std::span<const Tensor> outputs, std::span<const Tensor> reference) {
  require(outputs.size() == reference.size(), "The model has ", outputs.size(),
          " outputs, but the reference has ", reference.size(), '.');
  sums_.resize(outputs.size());
  for (size_t index = 0; index < outputs.size(); ++index) {
    // A sparse tensor has no elements to read.
    if (!outputs[index].data || !reference[index].data) continue;
    sums_[index].add(in_native_dtype(row_major(outputs[index])),
                     in_native_dtype(row_major(reference[index])));
  }
}

std::vector<OutputAccuracy> OutputError::outputs() const {
  std::vector<OutputAccuracy> outputs;
  for (const Sums& sums : sums_) outputs.push_back(sums.accuracy());
  return outputs;
}

double OutputError::error() const {
  const bool has_floats = std::ranges::any_of(sums_, &Sums::is_float);
  double worst = 0;
  for (const Sums& sums : sums_) {
    if (sums.is_float == has_floats) worst = std::max(worst, sums.accuracy().error);
  }
  return worst;
}

std::optional<double> OutputError::top1_agreement() const {
  // Without scores to rank, whole numbers are taken for labels that the model has chosen.
  for (const bool is_float : {true, false}) {
    for (const Sums& sums : sums_) {
      if (sums.is_float == is_float && sums.agreement.total > 0) return sums.agreement.share();
    }
  }
  return std::nullopt;
}

}  // namespace spanlight
