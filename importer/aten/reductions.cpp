// Sums, extremes, statistics, norms and scans.
#include <algorithm>

#include "importer/aten/converter.h"
#include "importer/aten/layers.h"

namespace spanlight::aten {
namespace {

/// Ascending. No axes, or an empty list of them, means all.
Axes reduced_axes(OpCall& call) {
  const Term x = call.self();
  Axes axes = call.integers("dim");
  if (axes.empty() || x.rank() == 0) return axes_between(0, x.rank());
  for (int64_t& axis : axes) axis = x.axis(axis);
  std::sort(axes.begin(), axes.end());
  return axes;
}

Term reduce(OpCall& call, std::string_view name, const Term& x) {
  return x.reduce(name, reduced_axes(call), call.flag("keepdim"));
}

/// Sums and products of integers and bools are int64 unless the call says otherwise.
Term accumulated(OpCall& call) {
  const DType dtype = call.self().dtype();
  return call.tensor(0, call.dtype("dtype", is_float(dtype) ? dtype : DType::Int64));
}

Term position_of(OpCall& call, std::string_view name) {
  const Term x = call.self();
  if (x.rank() == 0) return fill(call.builder(), 0, DType::Int64);
  return reduce(call, name, x.dtype() == DType::Bool ? x.to(DType::UInt8) : x);
}

/// Of two tensors, of all elements, or along an axis and then with its position.
Results extreme(OpCall& call, const std::string& name) {
  if (call.has("other")) {
    const DType dtype = call.promoted({0, 1});
    return op(name + "imum", {call.tensor(0, dtype), call.tensor(1, dtype)});
  }
  const Term values = reduce(call, name, call.self());
  return call.has("dim") ? Results{values, position_of(call, "arg" + name)} : values;
}

Term truth(OpCall& call, std::string_view name) {
  const Term x = call.tensor(0, DType::Bool);
  // Here alone, an empty list of axes reduces none.
  const bool reduces = !call.has("dim") || !call.integers("dim").empty();
  return (reduces ? reduce(call, name, x) : x)
      .to(call.self().dtype() == DType::UInt8 ? DType::UInt8 : DType::Bool);
}

Term variance(OpCall& call, bool as_deviation) {
  const Term x = call.self();
  const double correction = call.number("correction", call.flag("unbiased", true) ? 1 : 0);
  const Axes axes = x.rank() == 0 ? Axes{0} : reduced_axes(call);
  const Term spread =
      op("variance", {x.at_least_1d().widened()},
         {{"axes", axes}, {"keep", call.flag("keepdim") && x.rank() > 0}, {"correction", correction}});
  return (as_deviation ? sqrt(spread) : spread).to(x.dtype());
}

Term log_sum_exp(OpCall& call) {
  const DType dtype = as_float(call.self().dtype());
  const Term x = call.tensor(0, compute_type(dtype));
  const Term peak = x.reduce("max", reduced_axes(call), true);
  const Term shift = where(equals(abs(peak), kInfinity), 0, peak);
  const Term total = log(reduce(call, "sum", exp(x - shift)));
  return (total + shift.reshape(total.shape())).to(dtype);
}

Term sum_without_nan(OpCall& call) {
  const Term x = accumulated(call);
  return reduce(call, "sum", where(is_nan(x), 0, x));
}

Term mean_without_nan(OpCall& call) {
  const Term total = sum_without_nan(call);
  return total / reduce(call, "sum", (~is_nan(call.self())).to(total.dtype()));
}

Term vector_norm(OpCall& call, Key order) {
  decline_if(call[order].get_if<std::string>() != nullptr, "it is a matrix norm");
  return norm(call.tensor(0, call.dtype("dtype", call.self().dtype())), call.number(order, 2),
              reduced_axes(call), call.flag("keepdim"));
}

Term linalg_norm(OpCall& call) {
  decline_if(call.has("ord") && reduced_axes(call).size() > 1, "it is a matrix norm");
  return vector_norm(call, "ord");
}

Term scan(OpCall& call, std::string_view name) {
  const Term x = accumulated(call);
  return x.rank() == 0 ? x : op(name, {x}, {{"axis", x.axis(call.integer("dim"))}});
}

Term sum_to_size(OpCall& call) {
  const Term x = accumulated(call);
  const Shape shape = call.integers("size");
  Axes axes;
  for (int64_t back = x.rank(); back > 0; --back) {
    if (back > std::ssize(shape) || shape.end()[-back] != x.size(-back)) axes.push_back(-back);
  }
  return x.reduce("sum", axes).reshape(shape);
}

Term cosine_similarity(OpCall& call) {
  const Shape shape = broadcast_shapes(call.tensor(0).shape(), call.tensor(1).shape());
  const Axes axes{call.integer("dim", 1)};
  const auto unit = [&](int key) {
    const Term x = call.tensor(key, call.promoted({0, 1})).broadcast(shape);
    return x / clamp(norm(x, 2, axes, true), call.number("eps", 1e-8), kInfinity);
  };
  return op("mul", {unit(0), unit(1)}).reduce("sum", axes);
}

Term distances(OpCall& call) {
  const Term rows = call.tensor(0).unsqueeze(-2);
  const Term columns = call.tensor(1).unsqueeze(-3);
  // The differences are never stored, but LibTorch turns large cases into a matrix product.
  constexpr int64_t kMostPairs = 1 << 16;
  decline_if(rows.size(-3) * columns.size(-2) > kMostPairs, "LibTorch is faster on this many points");
  return norm(rows - columns, call.number("p", 2), {-1}, false);
}

}  // namespace

void add_reductions(ConverterTable& table) {
  table.add(
      Gives::Copy,
      {
          {"sum", [](OpCall& call) { return reduce(call, "sum", accumulated(call)); }},
          {"prod", [](OpCall& call) { return reduce(call, "prod", accumulated(call)); }},
          {"mean", [](OpCall& call) { return reduce(call, "mean", accumulated(call)); }},
          {"nansum", sum_without_nan},
          {"nanmean", mean_without_nan},
          {"sum_to_size", sum_to_size},
          {"count_nonzero",
           [](OpCall& call) { return reduce(call, "sum", call.tensor(0, DType::Bool).to(DType::Int64)); }},
          {"trace", [](OpCall& call) { return diagonal(accumulated(call), 0, 0, 1).reduce("sum", {0}); }},
          {"amax", [](OpCall& call) { return reduce(call, "max", call.self()); }},
          {"amin", [](OpCall& call) { return reduce(call, "min", call.self()); }},
          {"aminmax",
           [](OpCall& call) {
             return Results{reduce(call, "min", call.self()), reduce(call, "max", call.self())};
           }},
          {"max", [](OpCall& call) { return extreme(call, "max"); }},
          {"min", [](OpCall& call) { return extreme(call, "min"); }},
          {"argmax", [](OpCall& call) { return position_of(call, "argmax"); }},
          {"argmin", [](OpCall& call) { return position_of(call, "argmin"); }},
          {"any", [](OpCall& call) { return truth(call, "max"); }},
          {"all", [](OpCall& call) { return truth(call, "min"); }},
          {"var", [](OpCall& call) { return variance(call, false); }},
          {"std", [](OpCall& call) { return variance(call, true); }},
          {"var_mean",
           [](OpCall& call) { return Results{variance(call, false), reduce(call, "mean", call.self())}; }},
          {"std_mean",
           [](OpCall& call) { return Results{variance(call, true), reduce(call, "mean", call.self())}; }},
          {"logsumexp special_logsumexp", log_sum_exp},
          {"norm frobenius_norm", [](OpCall& call) { return vector_norm(call, "p"); }},
          {"linalg_vector_norm", [](OpCall& call) { return vector_norm(call, "ord"); }},
          {"linalg_norm", linalg_norm},
          {"cosine_similarity", cosine_similarity},
          {"pairwise_distance",
           [](OpCall& call) {
             return norm(op("sub", {call.tensor(0), call.tensor(1)}) + call.number("eps", 1e-6),
                         call.number("p", 2), {-1}, call.flag("keepdim"));
           }},
          {"cdist _cdist_forward", distances},
          {"cumsum", [](OpCall& call) { return scan(call, "cumsum"); }},
          {"cumprod", [](OpCall& call) { return scan(call, "cumprod"); }},
      });
}

}  // namespace spanlight::aten
