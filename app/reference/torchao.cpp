// The `torchao` ops. LibTorch's own type promotion decides where each step rounds.
#include <ATen/core/Tensor.h>

#include <cmath>
#include <limits>

#include "app/reference/python_ops.h"

namespace spanlight::reference {
namespace {

/// Every axis of the input is taken as two: its blocks, and the elements of one.
class BlockQuantization {
 public:
  explicit BlockQuantization(Call& call) : call_(call), input_(call.arguments.at(0).toTensor()) {
    for (const c10::IValue& size : items_of(*call.find("block_size"))) {
      const int64_t count = input_.size(std::ssize(counts_)) / size.toInt();
      counts_.push_back(count);
      paired_.insert(paired_.end(), {count, size.toInt()});
      per_block_.insert(per_block_.end(), {count, 1});
      inner_axes_.push_back(std::ssize(paired_) - 1);
      if (size.toInt() == 1 || count > 1) squeezed_.push_back(count);
    }
  }

  at::Tensor quantize() const {
    const c10::ScalarType codes = dtype("output_dtype", c10::kChar);
    const auto [least, most] = bounds(codes);
    at::Tensor steps = input_.reshape(paired_).mul(parameter("scale").reciprocal()).round();
    if (has_zero_point()) steps = steps.add(parameter("zero_point"));
    return steps.clamp(least, most).to(codes).reshape_as(input_);
  }

  at::Tensor dequantize() const {
    const c10::ScalarType reals = dtype("output_dtype", c10::kFloat);
    at::Tensor steps = input_.reshape(paired_).to(reals);
    if (has_zero_point()) steps = steps.sub(parameter("zero_point").to(reals));
    return steps.mul(parameter("scale")).to(reals).reshape_as(input_);
  }

  Values choose() const {
    const auto [least, most] = bounds(dtype("target_dtype", c10::kChar));
    const Shape& shape = has("keepdim") && call_.find("keepdim")->toBool() ? counts_ : squeezed_;
    const at::Tensor low = input_.reshape(paired_).amin(inner_axes_).clamp_max(0).reshape(shape);
    const at::Tensor high = input_.reshape(paired_).amax(inner_axes_).clamp_min(0).reshape(shape);
    const c10::ScalarType scale_type = dtype("scale_dtype", input_.scalar_type());
    const std::string& mapping = call_.find("mapping_type")->toStringRef();
    if (mapping == "ASYMMETRIC") {
      const at::Tensor scales = high.sub(low).div(most - least).clamp_min(eps());
      const at::Tensor zero_points = low.div(scales).round().neg().add(least).clamp(least, most);
      return {scales.to(scale_type), zero_points.to(dtype("zero_point_dtype", c10::kInt))};
    }
    const at::Tensor scales = mapping == "SYMMETRIC"
                                  ? high.maximum(low.neg()).div((most - least) / 2)
                                  : low.div(least).where(low.div(least).gt(high.div(most)), high.div(most));
    return {scales.clamp_min(eps()).to(scale_type),
            scales.new_full(shape, std::trunc((least + most + 1) / 2),
                            dtype("zero_point_dtype", input_.scalar_type()))};
  }

 private:
  bool has(const char* name) const { return call_.find(name) && !call_.find(name)->isNone(); }
  bool has_zero_point() const {
    return has("zero_point") && call_.find("zero_point")->toTensor().numel() > 0;
  }
  at::Tensor parameter(const char* name) const { return call_.find(name)->toTensor().reshape(per_block_); }

  c10::ScalarType dtype(const char* name, c10::ScalarType fallback) const {
    return has(name) ? call_.find(name)->toScalarType() : fallback;
  }

  double number(const char* name, double fallback) const {
    return has(name) ? call_.find(name)->toScalar().toDouble() : fallback;
  }

  double eps() const {
    if (input_.scalar_type() == c10::kDouble) return number("eps", std::numeric_limits<double>::min());
    return number("eps", input_.scalar_type() == c10::kHalf ? 0x1p-14 : 0x1p-126);
  }

  std::pair<double, double> bounds(c10::ScalarType codes) const {
    const double count = std::exp2(8 * c10::elementSize(codes));
    const double least = codes == c10::kByte ? 0 : -count / 2;
    return {number("quant_min", least), number("quant_max", least + count - 1)};
  }

  Call& call_;
  at::Tensor input_;
  Shape paired_;
  Axes inner_axes_;
  /// Three shapes of a number for each block: to broadcast to `paired_`, and with and without `keepdim`.
  Shape per_block_;
  Shape counts_;
  Shape squeezed_;
};

}  // namespace

std::optional<Values> call_torchao(const std::string& name, Call& call) {
  if (name == "quantize_affine") return Values{BlockQuantization(call).quantize()};
  if (name == "dequantize_affine") return Values{BlockQuantization(call).dequantize()};
  if (name == "choose_qparams_affine") return BlockQuantization(call).choose();
  return std::nullopt;
}

}  // namespace spanlight::reference
