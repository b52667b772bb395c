// Batch, instance, group, layer, RMS and weight normalization.
#include "importer/aten/converter.h"
#include "importer/aten/layers.h"

namespace spanlight::aten {
namespace {

constexpr double kEpsilon = 1e-5;

/// In the compute type.
struct Moments {
  Term mean;
  Term variance;

  Moments(const Term& x, const Axes& axes, bool keep)
      : mean(op("mean", {x.widened()}, {{"axes", axes}, {"keep", keep}, {"corrected", true}})),
        variance(op("variance", {x.widened()}, {{"axes", axes}, {"keep", keep}, {"correction", 0.0}})) {}

  Term inverse_deviation(double epsilon) const { return op("rsqrt", {variance + epsilon}); }
};

Term batch_norm_in_eval(OpCall& call) {
  // Read in the order of the IR's operands, so that the constants come in it.
  for (const char* key : {"weight", "bias"}) call.optional_tensor(key);
  const Term mean = call.tensor("running_mean");
  const Term variance = call.tensor("running_var");
  const Term x = call.self();
  const auto parameter = [&](Key key, int neutral) {
    return call.has(key) ? call.tensor(key) : mean.filled(neutral, mean.shape());
  };
  return op("batch_norm", {x, parameter("weight", 1), parameter("bias", 0), mean, variance},
            {{"epsilon", call.number("eps")}});
}

/// A layer norm of each channel. Unlike a scale and a shift, it takes the mean off first, and so loses
/// nothing where that is large.
Term batch_norm_on_batch(OpCall& call, const Axes& axes) {
  const Term x = call.self().widened();
  const auto parameter = [&](Key key, int neutral) {
    if (!call.has(key)) return x.like(neutral);
    return call.tensor(key, x.dtype()).reshape({x.size(1)}).with_trailing(x.rank() - 2);
  };
  return op("layer_norm", {x, parameter("weight", 1), parameter("bias", 0)},
            {{"axes", axes}, {"epsilon", call.number("eps")}})
      .to(call.self().dtype());
}

/// A norm's result, with its mean and inverse deviation where the call reads them. Those are as wide as the
/// parameters, which may be wider than the input.
Results with_moments(OpCall& call, const Term& result, const Term& rows, const Axes& axes, bool keep) {
  if (!call.wants(1) && !call.wants(2)) return result;
  const Moments moments(rows, axes, keep);
  const DType dtype = call.promoted({0, "weight"});
  return {result, moments.mean.to(dtype), moments.inverse_deviation(call.number("eps", kEpsilon)).to(dtype)};
}

/// The running statistics after a step of training on `samples` elements a channel.
std::pair<Term, Term> next_statistics(OpCall& call, const Term& mean, const Term& variance, int64_t samples) {
  const double momentum = call.number("momentum");
  const auto blend = [&](Key key, const Term& seen) {
    const Term kept = call.tensor(key, seen.dtype()) * (1 - momentum);
    return (kept + seen * momentum).to(call.tensor(key).dtype());
  };
  const auto count = static_cast<double>(samples);
  return {blend("running_mean", mean), blend("running_var", variance * (count / (count - 1)))};
}

/// The functional form returns the new statistics, and the others write them.
Results batch_norm(OpCall& call, bool training, bool is_functional = false) {
  const Term x = call.self();
  const bool has_statistics = call.has("running_mean") && call.has("running_var");
  if (has_statistics && !call.trains(training)) {
    const Term result = batch_norm_in_eval(call);
    const Term unused = x.filled(0, {training ? x.size(1) : 0});
    if (!is_functional) return {result, unused, unused};
    return {result, unused, unused, call.tensor("running_mean"), call.tensor("running_var")};
  }
  require(x.rank() >= 2, x.shape(), " has no channels");
  const Axes axes = joined({0}, axes_between(2, x.rank()));
  const Term result = batch_norm_on_batch(call, axes);
  if (!has_statistics && !call.wants(1) && !call.wants(2)) return result;
  const Moments moments(x, axes, false);
  Results results{result, moments.mean, moments.inverse_deviation(call.number("eps"))};
  if (!has_statistics) return results;
  const auto [mean, variance] =
      next_statistics(call, moments.mean, moments.variance, x.elements() / std::max<int64_t>(x.size(1), 1));
  if (is_functional) {
    results.terms.insert(results.terms.end(), {mean, variance});
  } else {
    call.write("running_mean", mean);
    call.write("running_var", variance);
  }
  return results;
}

Results normalize_groups(OpCall& call, int64_t groups) {
  const Term x = call.self();
  require(groups > 0 && x.size(1) % groups == 0, x.shape(), " does not have ", groups, " groups of channels");
  const Shape channels{groups, x.size(1) / groups, 1};
  const Term grouped = x.reshape({x.size(0), groups, channels[1], element_count(part_of(x.shape(), 2))});
  const auto parameter = [&](Key key) {
    return call.has(key) ? std::optional(call.tensor(key).reshape(channels)) : std::nullopt;
  };
  const double epsilon = call.number("eps", kEpsilon);
  const std::optional<Term> weight = parameter("weight");
  const Term result = layer_norm(grouped, 2, weight, parameter("bias"), epsilon).reshape(x.shape());
  return with_moments(call, result, grouped, {2, 3}, false);
}

Results instance_norm(OpCall& call) {
  const Term x = call.self();
  if (!call.has("running_mean")) return normalize_groups(call, x.size(1));
  if (!call.trains(call.flag("use_input_stats"))) return batch_norm_in_eval(call);
  const Moments moments(x, axes_between(2, x.rank()), false);
  const Term mean = moments.mean.reduce("mean", {0});
  const auto [next_mean, next_variance] =
      next_statistics(call, mean, moments.variance.reduce("mean", {0}), element_count(part_of(x.shape(), 2)));
  call.write("running_mean", next_mean);
  call.write("running_var", next_variance);
  return normalize_groups(call, x.size(1));
}

/// How many of the last axes a layer norm covers.
int64_t normalized_rank(OpCall& call) {
  const Shape shape = call.integers("normalized_shape");
  const Term x = call.self();
  require(std::ssize(shape) <= x.rank() && part_of(x.shape(), x.rank() - std::ssize(shape)) == shape,
          "it expects a shape that ends in ", shape, ", not ", x.shape());
  return std::ssize(shape);
}

Results normalize_layer(OpCall& call) {
  const Term x = call.self();
  const int64_t count = normalized_rank(call);
  const double epsilon = call.number("eps", kEpsilon);
  const std::optional<Term> weight = call.optional_tensor("weight");
  const Term result = layer_norm(x, count, weight, call.optional_tensor("bias"), epsilon);
  return with_moments(call, result, x, axes_between(x.rank() - count, x.rank()), true);
}

Term rms_norm(OpCall& call) {
  const DType dtype = call.self().dtype();
  const Term x = call.tensor(0, call.promoted({0, "weight"}));
  const double precision = dtype == DType::Float64 ? std::numeric_limits<double>::epsilon()
                                                   : std::numeric_limits<float>::epsilon();
  const Term weight = call.has("weight") ? call.tensor("weight", x.dtype()) : x.like(1);
  return op("rms_norm", {x, weight},
            {{"axes", axes_between(x.rank() - normalized_rank(call), x.rank())},
             {"epsilon", call.number("eps", precision)}})
      .to(dtype);
}

Results weight_norm(OpCall& call) {
  const Term direction = call.tensor("v");
  Axes axes = axes_between(0, direction.rank());
  if (const int64_t kept = call.integer("dim", 0); kept != -1) std::erase(axes, direction.axis(kept));
  const Term wide = direction.widened();
  const Term length = norm(wide, 2, axes, true);
  return {(wide * (call.tensor("g").widened() / length)).to(direction.dtype()), length};
}

}  // namespace

void add_normalization(ConverterTable& table) {
  table.add(
      Gives::CopyInOrder,
      {
          {"batch_norm native_batch_norm _native_batch_norm_legit _native_batch_norm_legit_no_training "
           "_batch_norm_no_update "
           "_batch_norm_impl_index cudnn_batch_norm",
           [](OpCall& call) { return batch_norm(call, call.flag("training")); }},
          {"_native_batch_norm_legit_functional",
           [](OpCall& call) { return batch_norm(call, call.flag("training"), true); }},
          {"_batch_norm_with_update", [](OpCall& call) { return batch_norm(call, true); }},
          {"group_norm", [](OpCall& call) { return normalize_groups(call, call.integer("num_groups")); }},
          {"native_group_norm", [](OpCall& call) { return normalize_groups(call, call.integer("group")); }},
      });
  table.add(Gives::Copy, {
                             {"instance_norm", instance_norm},
                             {"layer_norm native_layer_norm", normalize_layer},
                             {"rms_norm _fused_rms_norm", rms_norm},
                             {"_weight_norm _weight_norm_interface", weight_norm},
                         });
}

}  // namespace spanlight::aten
