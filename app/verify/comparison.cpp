#include "app/verify/comparison.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include "app/tensors/tensor_values.h"
#include "core/support/text.h"

namespace spanlight {
namespace {

constexpr double kLargest = std::numeric_limits<double>::max();
/// Models mask with this or less.
constexpr double kMaskValue = -1e4;
/// Two steps of bfloat16. A result that is 5% off has an error of at least 0.025, and so fails in any dtype.
constexpr double kLoosestForKernel = 1.0 / 64;
/// Below the error of 1 that a stray NaN counts as.
constexpr double kLoosestForModel = 0.5;
/// A result may have this many times the worst error that LibTorch's own has.
constexpr double kGrowth = 4;
/// The largest of many rounding errors is less than this many times their median.
constexpr double kNoiseSpread = 16;

struct Tolerances {
  double kernel = 0;
  double model = 0;
  /// What a sum loses, as a share of its terms' size.
  double summing = 0;
};

/// By Rounding. docs/accuracy.md says how they were calibrated.
constexpr std::array<Tolerances, 5> kTolerances{{{0, 0, 0},
                                                 {1e-12, 1e-9, 1e-14},
                                                 {1e-4, 1e-3, 1e-5},
                                                 {1.0 / 256, 2e-2, 1e-5},
                                                 {kLoosestForKernel, 1.5e-1, 1e-5}}};

/// The least normal number and the largest finite one.
std::pair<double, double> range_of(DType dtype) {
  if (dtype == DType::Float16) return {0x1p-14, 65504};
  if (dtype == DType::Float64) return {std::numeric_limits<double>::min(), kLargest};
  return {std::numeric_limits<float>::min(), std::numeric_limits<float>::max()};
}

std::vector<int64_t> index_of(int64_t offset, const Shape& shape) {
  std::vector<int64_t> index(shape.size());
  for (size_t axis = shape.size(); axis-- > 0; offset /= shape[axis]) index[axis] = offset % shape[axis];
  return index;
}

/// Judges the elements of one tensor.
class Judge {
 public:
  Judge(const Tensor& ours, const ReferenceValue& reference, const Allowance& allowance)
      : ours_(in_native_dtype(ours)),
        theirs_(in_native_dtype(reference.tensor)),
        is_whole_(!is_float(ours_.type.dtype) && !is_float(theirs_.type.dtype)),
        slack_(allowance.slack),
        leeway_(allowance.leeway) {
    if (reference.in_float64 && reference.in_float64->type.shape == reference.tensor.type.shape)
      wide_ = in_native_dtype(*reference.in_float64);
    if (is_whole_) return;
    size_ = std::max(typical_size(theirs_), range_of(theirs_.type.dtype).first);
    tolerance_ = wide_ ? grown_tolerance(allowance) : allowance.tolerance;
  }

  Comparison compare(const TensorType& type) const {
    Comparison result{.type = type, .tolerance = tolerance_};
    const int64_t count = ours_.type.elements();
    int64_t worst = 0;
    for (int64_t offset = 0; offset < count; ++offset) {
      const double x = ours_.number(offset);
      const double y = theirs_.number(offset);
      if (is_whole_ ? ours_.integer(offset) == theirs_.integer(offset) : x == y) continue;
      if (std::isfinite(x) && std::isfinite(y))
        result.max_absolute_error = std::max(result.max_absolute_error, std::min(std::abs(x - y), kLargest));
      const double error = is_whole_ ? whole_error(offset) : float_error(x, y, offset);
      result.mismatches += error > tolerance_ ? 1 : 0;
      if (error > result.error) worst = offset;
      result.error = std::max(result.error, error);
    }
    result.verdict = result.mismatches > 0 ? Verdict::Diverges : Verdict::Matches;
    if (result.mismatches > 0) result.detail = cat(result.mismatches, " of ", count, " elements differ. ");
    result.detail += result.error > 0                 ? describe(worst)
                     : result.max_absolute_error == 0 ? "It equals LibTorch's result."
                     : leeway_
                         ? "It differs from LibTorch's result only by where and which way a value is rounded."
                         : "It differs from LibTorch's result only by that one's own rounding.";
    return result;
  }

 private:
  double grown_tolerance(const Allowance& allowance) const {
    std::vector<float> own_errors;
    for (int64_t offset = 0, count = theirs_.type.elements(); offset < count; ++offset) {
      const double theirs = theirs_.number(offset);
      const double error = std::abs(theirs - wide_->number(offset)) / (std::abs(theirs) + size_);
      if (std::isfinite(error)) own_errors.push_back(static_cast<float>(std::min(error, 1.0)));
    }
    if (own_errors.empty()) return allowance.tolerance;
    const double grown = std::clamp(kGrowth * std::ranges::max(own_errors), allowance.tolerance,
                                    std::max(allowance.tolerance, allowance.most_tolerance));
    if (!allowance.allows_noise) return grown;
    const auto median = own_errors.begin() + (std::ssize(own_errors) / 2);
    std::ranges::nth_element(own_errors, median);
    return std::max(grown, kNoiseSpread * *median);
  }

  double leeway_at(int64_t offset) const { return leeway_ ? leeway_->number(offset) : 0; }

  double whole_error(int64_t offset) const {
    const double leeway = leeway_at(offset);
    if (leeway > 0 && std::abs(ours_.number(offset) - theirs_.number(offset)) <= leeway) return 0;
    return wide_ && wide_->integer(offset) == ours_.integer(offset) ? 0 : 1;
  }

  double float_error(double ours, double theirs, int64_t offset) const {
    if (std::isnan(ours) && std::isnan(theirs)) return 0;
    const double wide = wide_ ? wide_->number(offset) : theirs;
    // At the edge of the range, rounding decides whether a number overflows.
    const double edge = range_of(theirs_.type.dtype).second;
    if (std::abs(std::abs(wide) - edge) <= tolerance_ * edge) {
      ours = std::clamp(ours, -edge, edge);
      theirs = std::clamp(theirs, -edge, edge);
    }
    if (!std::isfinite(ours) || !std::isfinite(theirs)) return std::max(1.0, 2 * tolerance_);
    double distance = std::min(std::abs(ours - theirs), kLargest);
    if (wide_ && std::isfinite(wide))
      distance = std::min(distance, std::abs(ours - wide) - std::abs(theirs - wide));
    return std::clamp((distance - slack_ - leeway_at(offset)) / (std::abs(theirs) + size_), 0.0, kLargest);
  }

  std::string describe(int64_t offset) const {
    return cat("The furthest is at ", index_of(offset, ours_.type.shape), ": ", element_text(ours_, offset),
               ", where LibTorch has ", element_text(theirs_, offset),
               wide_ && !is_whole_ ? cat(", and in float64 ", element_text(*wide_, offset)) : "", '.');
  }

  Tensor ours_;
  Tensor theirs_;
  std::optional<Tensor> wide_;
  bool is_whole_;
  double slack_;
  std::optional<Tensor> leeway_;
  double size_ = 0;
  double tolerance_ = 0;
};

}  // namespace

Rounding rounding_of(DType dtype) {
  using enum DType;
  switch (dtype) {
    case Float64:
    case Complex128:
      return Rounding::Float64;
    case Float32:
    case Complex64:
      return Rounding::Float32;
    case Float16:
    case Complex32:
      return Rounding::Float16;
    // Only LibTorch computes on 8-bit floats, so they need no looser tolerance.
    case BFloat16:
    case Float8E4M3:
    case Float8E5M2:
      return Rounding::BFloat16;
    default:
      return Rounding::None;
  }
}

Allowance Allowance::for_kernel(Rounding rounding, double summed_size) {
  const Tolerances& tolerances = kTolerances.at(static_cast<size_t>(rounding));
  return {.tolerance = tolerances.kernel,
          .most_tolerance = kLoosestForKernel,
          .allows_noise = rounding == Rounding::Float32,
          .slack = tolerances.summing * summed_size};
}

Allowance Allowance::for_model(Rounding rounding, double summed_size) {
  const Tolerances& tolerances = kTolerances.at(static_cast<size_t>(rounding));
  return {.tolerance = tolerances.model,
          .most_tolerance = kLoosestForModel,
          .allows_noise = true,
          .slack = tolerances.summing * summed_size};
}

Allowance Allowance::for_recurrence(Rounding rounding) {
  Allowance allowance = for_kernel(rounding);
  allowance.most_tolerance = kLoosestForModel;
  return allowance;
}

Comparison with_identity(Comparison figures, const Comparison& identity) {
  figures.name = identity.name;
  figures.nodes = identity.nodes;
  figures.spans = identity.spans;
  figures.device = identity.device;
  figures.backend = identity.backend;
  return figures;
}

double typical_size(const Tensor& tensor) {
  const Tensor numbers = in_native_dtype(tensor);
  long double squares = 0;
  int64_t counted = 0;
  for (int64_t offset = 0, count = numbers.type.elements(); offset < count; ++offset) {
    const long double value = numbers.number(offset);
    if (!std::isfinite(value) || value <= kMaskValue) continue;
    squares += value * value;
    ++counted;
  }
  return counted > 0 ? static_cast<double>(std::sqrt(squares / counted)) : 0;
}

std::optional<double> relative_distance(const Tensor& ours, const Tensor& theirs) {
  const Tensor left = in_native_dtype(ours);
  const Tensor right = in_native_dtype(theirs);
  if (left.type.shape != right.type.shape) return std::nullopt;
  long double differences = 0;
  long double squares = 0;
  for (int64_t offset = 0, count = left.type.elements(); offset < count; ++offset) {
    const long double x = left.number(offset);
    const long double y = right.number(offset);
    if (!std::isfinite(x) || !std::isfinite(y) || y <= kMaskValue) continue;
    differences += (x - y) * (x - y);
    squares += y * y;
  }
  return squares > 0 ? std::optional(static_cast<double>(std::sqrt(differences / squares))) : std::nullopt;
}

Comparison compare(const Tensor& ours, const ReferenceValue& reference, const Allowance& allowance) {
  if (in_native_dtype(ours).type.shape == in_native_dtype(reference.tensor).type.shape)
    return Judge(ours, reference, allowance).compare(ours.type);
  return {.type = ours.type,
          .verdict = Verdict::Diverges,
          .error = 1,
          .tolerance = allowance.tolerance,
          .mismatches = ours.type.elements(),
          .detail = cat("It is ", ours.type, ", where LibTorch has ", reference.tensor.type, '.')};
}

}  // namespace spanlight
