// The `quantized_decomposed` ops. LibTorch's own type promotion decides where each step rounds.
#include <ATen/core/Tensor.h>

#include <algorithm>
#include <limits>

#include "app/reference/python_ops.h"

namespace spanlight::reference {
namespace {

class Quantization {
 public:
  explicit Quantization(Call& call) : call_(call), input_(call.arguments.at(0).toTensor()) {}

  std::optional<Values> run(const std::string& name) const {
    if (name == "quantize_per_tensor") return Values{quantize_whole()};
    if (name == "dequantize_per_tensor")
      return Values{input_.to(dtype("out_dtype")).sub(number("zero_point")).mul(number("scale"))};
    if (name == "quantize_per_channel") return Values{quantize_channels()};
    if (name == "dequantize_per_channel")
      return Values{to_reals(input_, channel_shape()).to(dtype("out_dtype"))};
    if (name == "quantize_per_token") return Values{to_codes(input_, {})};
    if (name == "dequantize_per_token") return Values{to_reals(input_, {}).to(dtype("output_dtype"))};
    if (name == "quantize_per_channel_group")
      return Values{to_codes(groups(), Shape{-1, 1}).reshape_as(input_)};
    if (name == "dequantize_per_channel_group")
      return Values{to_reals(groups(), Shape{-1, 1}).reshape_as(input_).to(dtype("output_dtype"))};
    if (name == "fake_quant_per_channel") return Values{round_trip_channels()};
    if (name == "convert_element_type") return Values{input_.to(dtype("dtype"), false, true)};
    if (name == "choose_qparams") return affine_grid();
    if (name == "choose_qparams_symmetric") return symmetric_grid();
    if (name == "choose_qparams_per_token") return symmetric_token_grids();
    if (name.find("choose_qparams_per_token_asymmetric") != std::string::npos) return affine_token_grids();
    return std::nullopt;
  }

 private:
  /// Without one, the scales and zero points keep their own.
  using ParameterShape = std::optional<Shape>;

  bool has(const char* name) const { return call_.find(name) && !call_.find(name)->isNone(); }
  c10::ScalarType dtype(const char* name) const {
    return has(name) ? call_.find(name)->toScalarType() : c10::kFloat;
  }

  at::Scalar number(const char* name) const {
    const c10::IValue& value = *call_.find(name);
    return value.isTensor() ? value.toTensor().item() : value.toScalar();
  }

  at::Tensor parameter(const char* name, const ParameterShape& shape) const {
    const at::Tensor& given = call_.find(name)->toTensor();
    return shape ? given.reshape(*shape) : given;
  }

  Shape channel_shape() const {
    Shape shape(input_.dim(), 1);
    shape.at(c10::maybe_wrap_dim(number("axis").toLong(), input_.dim())) = -1;
    return shape;
  }

  at::Tensor groups() const {
    return input_.reshape({-1, std::min(number("group_size").toLong(), input_.size(-1))});
  }
  at::Tensor limited(const at::Tensor& codes) const {
    return codes.clamp(number("quant_min"), number("quant_max"));
  }
  double levels() const { return number("quant_max").toDouble() - number("quant_min").toDouble(); }

  at::Tensor quantize_whole() const {
    const at::Tensor steps = input_.to(c10::kFloat).mul(1 / number("scale").toDouble());
    return limited(steps.round().add(number("zero_point"))).to(dtype("dtype"));
  }

  at::Tensor quantize_channels() const {
    const at::Tensor steps = input_.to(c10::kFloat).mul(parameter("scales", channel_shape()).reciprocal());
    return limited(steps.round().add(parameter("zero_points", channel_shape()))).to(dtype("dtype"));
  }

  at::Tensor round_trip_channels() const {
    const at::Tensor scales = parameter("scales", channel_shape()).to(c10::kFloat);
    const at::Tensor zero_points = parameter("zero_points", channel_shape()).to(c10::kInt);
    return limited(input_.mul(scales.reciprocal()).round().add(zero_points)).sub(zero_points).mul(scales);
  }

  at::Tensor to_codes(const at::Tensor& reals, const ParameterShape& shape) const {
    const at::Tensor steps = reals.mul(parameter("scales", shape).reciprocal());
    return limited(steps.add(parameter("zero_points", shape)).round()).to(dtype("dtype"));
  }

  at::Tensor to_reals(const at::Tensor& codes, const ParameterShape& shape) const {
    const at::Tensor steps = has("zero_points") ? codes.sub(parameter("zero_points", shape)) : codes;
    return steps.mul(parameter("scales", shape));
  }

  at::Tensor at_least_eps(const at::Tensor& scale) const {
    return scale.to(c10::kFloat).clamp_min(number("eps")).reshape({1});
  }

  Values affine_grid() const {
    const at::Tensor low = input_.min().clamp_max(0);
    const at::Tensor scale = at_least_eps(input_.max().clamp_min(0).sub(low).div(levels()));
    const at::Tensor zero_point = low.div(scale).round().to(c10::kInt).neg().add(number("quant_min"));
    return {scale.to(c10::kDouble), limited(zero_point).to(c10::kLong)};
  }

  Values symmetric_grid() const {
    const at::Tensor scale = at_least_eps(input_.abs().max().div(levels() / 2));
    return {scale.to(c10::kDouble), scale.new_full({1}, dtype("dtype") == c10::kByte ? 128 : 0, c10::kLong)};
  }

  Values symmetric_token_grids() const {
    at::Tensor reach = input_.abs().amax(-1, true);
    if (reach.scalar_type() == c10::kHalf) reach = reach.to(c10::kFloat);
    return {reach.clamp_min(1e-5).div(127), reach.new_zeros(reach.sizes())};
  }

  Values affine_token_grids() const {
    const at::Tensor low = input_.amin(-1, true).clamp_max(0);
    const at::Tensor high = input_.amax(-1, true).clamp_min(0);
    const at::Tensor scales = high.sub(low).div(255).clamp_min(std::numeric_limits<float>::epsilon());
    const at::Tensor below = low.div(scales);
    const at::Tensor above = high.div(scales);
    const at::Tensor leans_up = below.sub(128).add(above.add(127)).gt(0);
    const at::Tensor zero_points = below.neg().sub(128).where(leans_up, above.neg().add(127));
    return {scales.to(c10::kDouble), zero_points.clamp(-128, 127).round().to(c10::kLong)};
  }

  Call& call_;
  at::Tensor input_;
};

}  // namespace

std::optional<Values> call_quantized_decomposed(const std::string& name, Call& call) {
  return Quantization(call).run(name);
}

}  // namespace spanlight::reference
