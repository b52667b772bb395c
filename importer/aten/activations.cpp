// Activation functions, softmax and dropout.
#include "core/ops/op.h"
#include "importer/aten/converter.h"
#include "importer/aten/layers.h"

namespace spanlight::aten {
namespace {

Converter same(const char* names, const char* op_name) {
  return Converter::of(names,
                       [name = find_op(op_name).name](OpCall& call) { return op(name, {call.self()}); });
}

Term elu(const Term& x, double alpha, double scale, double input_scale) {
  return op("elu", {x}, {{"alpha", alpha}, {"scale", scale}, {"input_scale", input_scale}});
}

Term selu(OpCall& call) {
  constexpr double kAlpha = 1.6732632423543772;
  constexpr double kScale = 1.0507009873554805;
  return elu(call.self(), kAlpha, kScale, 1);
}

Term prelu(OpCall& call) {
  const Term x = call.self();
  Term slope = call.tensor(1);
  require(slope.elements() == 1 || x.rank() >= 2, x.shape(), " has no channels for its slopes");
  if (slope.rank() == 1)
    slope = slope.elements() == 1 ? slope.reshape({}) : slope.with_trailing(x.rank() - 2);
  return where(x > 0, x, x * slope);
}

Term randomized_relu(OpCall& call) {
  decline_if(call.trains(call.flag("training")), "it draws random numbers");
  return op("leaky_relu", {call.self()},
            {{"slope", (call.number("lower", 1.0 / 8) + call.number("upper", 1.0 / 3)) / 2}});
}

Term gated_linear_unit(OpCall& call) {
  const Term x = call.self();
  const int64_t axis = call.integer("dim", -1);
  const int64_t half = x.size(axis) / 2;
  require(x.size(axis) % 2 == 0, "it cannot halve axis ", axis, " of ", x.shape());
  const Term gate = op("sigmoid", {x.slice(axis, half, half).widened()});
  return (x.slice(axis, 0, half).widened() * gate).to(x.dtype());
}

Term softmax_of(OpCall& call, OpName name, bool safe = false) {
  const DType dtype = call.flag("half_to_float") ? DType::Float32 : call.dtype("dtype", call.self().dtype());
  return softmax(name, call.tensor(0, dtype), call.integer("dim"), safe);
}

Term dropout(OpCall& call) {
  decline_if(call.trains(call.flag("train", true) && call.number("p") > 0), "it draws random numbers");
  return call.self();
}

Results dropout_with_mask(OpCall& call) {
  const Term x = dropout(call);
  return {x, fill(call.builder(), true, DType::Bool, x.shape())};
}

}  // namespace

void add_activations(ConverterTable& table) {
  table.add(Gives::CopyInOrder,
            {
                same("relu", "relu"),
                same("silu", "silu"),
                same("mish", "mish"),
                same("hardsigmoid", "hardsigmoid"),
                same("hardswish", "hardswish"),
                {"relu6", [](OpCall& call) { return clamp(call.self(), 0, 6); }},
                {"hardtanh",
                 [](OpCall& call) {
                   return clamp(call.self(), call.number("min_val", -1), call.number("max_val", 1));
                 }},
                {"gelu",
                 [](OpCall& call) {
                   return op("gelu", {call.self()}, {{"approximate", call.text("approximate", "none")}});
                 }},
                {"leaky_relu",
                 [](OpCall& call) {
                   return op("leaky_relu", {call.self()}, {{"slope", call.number("negative_slope", 0.01)}});
                 }},
                {"rrelu", randomized_relu},
                {"prelu _prelu_kernel", prelu},
                {"elu",
                 [](OpCall& call) {
                   return elu(call.self(), call.number("alpha", 1), call.number("scale", 1),
                              call.number("input_scale", 1));
                 }},
                {"celu",
                 [](OpCall& call) {
                   return elu(call.self(), call.number("alpha", 1), 1, 1 / call.number("alpha", 1));
                 }},
                {"selu", selu},
                {"softplus",
                 [](OpCall& call) {
                   return op("softplus", {call.self()},
                             {{"beta", call.number("beta", 1)}, {"threshold", call.number("threshold", 20)}});
                 }},
                {"softshrink",
                 [](OpCall& call) {
                   return op("softshrink", {call.self()}, {{"lambda", call.number("lambd", 0.5)}});
                 }},
                {"hardshrink",
                 [](OpCall& call) {
                   return op("hardshrink", {call.self()}, {{"lambda", call.number("lambd", 0.5)}});
                 }},
                {"threshold",
                 [](OpCall& call) {
                   return where(op("le", {call.self(), call.self().like(call.scalar(1))}), call.number(2),
                                call.self());
                 }},
                {"log_sigmoid log_sigmoid_forward",
                 [](OpCall& call) { return log_sigmoid(call.self().widened()).to(call.self().dtype()); }},
                {"native_dropout", dropout_with_mask},
            });
  table.add(
      Gives::Copy,
      {
          {"glu", gated_linear_unit},
          {"softmax _softmax special_softmax", [](OpCall& call) { return softmax_of(call, "softmax"); }},
          {"_safe_softmax", [](OpCall& call) { return softmax_of(call, "softmax", true); }},
          {"log_softmax _log_softmax special_log_softmax",
           [](OpCall& call) { return softmax_of(call, "log_softmax"); }},
      });
  table.add(Gives::SelfOrCopy, {{"dropout feature_dropout alpha_dropout feature_alpha_dropout", dropout}});
}

}  // namespace spanlight::aten
