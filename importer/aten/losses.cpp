// The losses that models compute in their own `forward`, as when they are given labels.
#include "importer/aten/converter.h"
#include "importer/aten/layers.h"

namespace spanlight::aten {
namespace {

/// ATen's numbers.
enum class LossReduction : uint8_t { None, Mean, Sum };

LossReduction reduction_of(OpCall& call) { return static_cast<LossReduction>(call.integer("reduction", 1)); }

Term over_all(const Term& x, OpName name) { return x.reduce(name, axes_between(0, x.rank())); }

/// A loss of each element and its target, computed wide. PyTorch stores the losses before it reduces them.
Converter pointwise(const char* names, Term (*loss)(OpCall&, const Term&, const Term&)) {
  return Converter::of(names, [loss](OpCall& call) {
    const DType dtype = as_float(call.promoted({0, 1}));
    const Term x = call.tensor(0, compute_type(dtype));
    Term losses = loss(call, x, call.tensor(1, x.dtype()));
    if (call.has("weight")) losses = losses * call.tensor("weight", x.dtype());
    losses = losses.to(dtype);
    const LossReduction reduction = reduction_of(call);
    return reduction == LossReduction::None
               ? losses
               : over_all(losses, reduction == LossReduction::Mean ? OpName("mean") : OpName("sum"));
  });
}

Term squared_error(OpCall& /*call*/, const Term& x, const Term& target) {
  const Term error = x - target;
  return error * error;
}

/// Quadratic up to an error of `knee`, and then with a slope of 1.
Term smooth_error(const Term& x, const Term& target, double knee) {
  const Term error = abs(x - target);
  return knee == 0 ? error : op("where", {error < knee, error * error * (0.5 / knee), error - knee / 2});
}

Term binary_cross_entropy(OpCall& /*call*/, const Term& x, const Term& target) {
  constexpr double kLeastLogarithm = -100;
  const Term hit = target * clamp(log(x), kLeastLogarithm, kInfinity);
  return op("mul", {target - 1, clamp(op("log1p", {-x}), kLeastLogarithm, kInfinity)}) - hit;
}

Term binary_cross_entropy_with_logits(OpCall& call, const Term& x, const Term& target) {
  Term hit = log_sigmoid(x);
  if (call.has("pos_weight")) hit = hit * ((call.tensor("pos_weight", x.dtype()) - 1) * target + 1);
  return (1 - target) * x - hit;
}

Results negative_log_likelihood(OpCall& call, const Term& scores) {
  const Term target = call.tensor("target", DType::Int64);
  const int64_t classes = scores.rank() == 1 ? 0 : 1;
  const Term is_ignored = equals(target, call.number("ignore_index", -100));
  const Term label = where(is_ignored, 0, target);
  const Term picked = scores.take_along(scores.rank() == 1 ? label : label.unsqueeze(classes), classes)
                          .reshape(target.shape());
  const Term weight =
      where(is_ignored, 0, call.has("weight") ? call.tensor("weight").gather({label}, 0) : scores.like(1));
  const Term losses = where(is_ignored, 0, -picked * weight);
  if (reduction_of(call) == LossReduction::None) return losses;
  const Term total = over_all(losses, "sum");
  const Term total_weight = over_all(weight, "sum");
  return {reduction_of(call) == LossReduction::Mean ? total / total_weight : total, total_weight};
}

Results cross_entropy(OpCall& call) {
  const Term x = call.self();
  decline_if(is_float(call.tensor("target").dtype()) || call.number("label_smoothing", 0) != 0,
             "its targets are probabilities");
  return negative_log_likelihood(call, softmax("log_softmax", x, x.rank() == 1 ? 0 : 1));
}

}  // namespace

void add_losses(ConverterTable& table) {
  using X = const Term&;
  table.add(Gives::Copy, {
                             pointwise("mse_loss", squared_error),
                             pointwise("l1_loss", [](OpCall&, X x, X target) { return abs(x - target); }),
                             pointwise("smooth_l1_loss",
                                       [](OpCall& call, X x, X target) {
                                         return smooth_error(x, target, call.number("beta", 1));
                                       }),
                             pointwise("huber_loss",
                                       [](OpCall& call, X x, X target) {
                                         return smooth_error(x, target, call.number("delta", 1)) *
                                                call.number("delta", 1);
                                       }),
                             pointwise("binary_cross_entropy", binary_cross_entropy),
                             pointwise("binary_cross_entropy_with_logits", binary_cross_entropy_with_logits),
                             {"nll_loss nll_loss_nd nll_loss2d nll_loss_forward nll_loss2d_forward",
                              [](OpCall& call) { return negative_log_likelihood(call, call.self()); }},
                             {"cross_entropy_loss", cross_entropy},
                         });
}

}  // namespace spanlight::aten
