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

Term reduce(OpCall& call, OpName name, const Term& x) {
  return x.reduce(name, reduced_axes(call), call.flag("keepdim"));
}

/// Sums and products of integers and bools are int64 unless the call says otherwise.
Term accumulated(OpCall& call) {
  const DType dtype = call.self().dtype();
  return call.tensor(0, call.dtype("dtype", is_float(dtype) ? dtype : DType::Int64));
}

Term position_of(OpCall& call, OpName name) {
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

Term truth(OpCall& call, OpName name) {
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

/// PyTorch finds both in one pass, whose mean is exact for a constant row.
Results variance_and_mean(OpCall& call, bool as_deviation) {
  const Term x = call.self();
  const Term spread = variance(call, as_deviation);
  const Axes axes = x.rank() == 0 ? Axes{0} : reduced_axes(call);
  const bool keeps_axes = call.flag("keepdim") && x.rank() > 0;
  const Attributes attributes{{"axes", axes}, {"keep", keeps_axes}, {"corrected", true}};
  return {spread, op("mean", {x.at_least_1d().widened()}, attributes).to(x.dtype())};
}

/// PyTorch too makes it of these ops, and rounds each.
Term log_sum_exp(OpCall& call) {
  const Term x = call.tensor(0, as_float(call.self().dtype()));
  const Term peak = x.reduce("max", reduced_axes(call), true);
  const Term shift = where(equals(abs(peak), kInfinity), 0, peak);
  const Term total = log(reduce(call, "sum", exp(x - shift)));
  return total + shift.reshape(total.shape());
}

Term sum_without_nan(OpCall& call) {
  const Term x = accumulated(call);
  return reduce(call, "sum", where(is_nan(x), 0, x));
}

Term mean_without_nan(OpCall& call) {
  const Term total = sum_without_nan(call);
  const Term count = reduce(call, "sum", (~is_nan(call.self())).to(DType::Int64));
  // PyTorch divides the rounded sum, and rounds the counts too unless there is only one.
  const Term divisor = count.to(count.elements() == 1 ? compute_type(total.dtype()) : total.dtype());
  return (total.to(divisor.dtype()) / divisor).to(total.dtype());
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

Term scan(OpCall& call, OpName name) {
  const Term x = accumulated(call);
  const int64_t axis = x.axis(call.integer("dim"));
  if (x.rank() == 0) return x;
  return op(name, {x}, {{"axis", axis}});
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

Term histogram(OpCall& call) {
  const Term x = call.self().flattened().widened();
  const int64_t bins = call.integer("bins", 100);
  const double low = call.number("min", 0);
  const double high = call.number("max", 0);
  decline_if(!is_float(x.dtype()) || low >= high, "its range depends on the values");
  const auto count = static_cast<double>(bins);
  const Term bin = clamp((x - low) * count / (high - low), 0, count - 1);
  // What lies outside the range goes to one more bin that is then cut off.
  const Term is_within = op("eq", {x, clamp(x, low, high)});
  const Term counts = scatter(x.filled(0, {bins + 1}), x.like(1), {{where(is_within, bin, count)}}, "add");
  return counts.slice(0, 0, bins).to(call.self().dtype());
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

Term pairwise_distance(OpCall& call) {
  const DType dtype = as_float(call.promoted({0, 1}));
  const Term difference = op("sub", {call.tensor(0, dtype), call.tensor(1, dtype)});
  return norm(difference + call.number("eps", 1e-6), call.number("p", 2), {-1}, call.flag("keepdim"));
}

Term distances(OpCall& call, Key others) {
  const Term rows = call.tensor(0).unsqueeze(-2);
  const Term columns = call.tensor(others).unsqueeze(-3);
  // The differences are never stored, but LibTorch turns large cases into a matrix product.
  constexpr int64_t kMostPairs = 1 << 16;
  decline_if(times(rows.size(-3), columns.size(-2)) > kMostPairs, "LibTorch is faster on this many points");
  return norm(rows - columns, call.number("p", 2), {-1}, false);
}

/// The distances above the diagonal, row by row.
Term distances_within(OpCall& call) {
  const Term all = distances(call, 0);
  const int64_t points = all.size(0);
  const int64_t pairs = points * (points - 1) / 2;
  const Term is_above = (diagonal_offsets(call.builder(), points, points) > 0).flattened();
  // The others go to a first place that is then cut off.
  const Term place = where(is_above, op("cumsum", {is_above.to(DType::Int64)}, {{"axis", 0}}), 0);
  return scatter(all.filled(0, {pairs + 1}), all.flattened(), {{place}}, "replace").slice(0, 1, pairs);
}

}  // namespace

void add_reductions(ConverterTable& table) {
  table.add(
      Gives::Copy,
      {
          {"sum", [](OpCall& call) { return reduce(call, "sum", accumulated(call)); }},
          {"prod", [](OpCall& call) { return reduce(call, "prod", accumulated(call)); }},
          {"mean", [](OpCall& call) { return reduce(call, "mean", accumulated(call)); }},
          {"histc", histogram},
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
          {"var_mean", [](OpCall& call) { return variance_and_mean(call, false); }},
          {"std_mean", [](OpCall& call) { return variance_and_mean(call, true); }},
          {"logsumexp special_logsumexp", log_sum_exp},
          {"norm frobenius_norm", [](OpCall& call) { return vector_norm(call, "p"); }},
          {"linalg_vector_norm", [](OpCall& call) { return vector_norm(call, "ord"); }},
          {"linalg_norm", linalg_norm},
          {"cosine_similarity", cosine_similarity},
          {"pairwise_distance", pairwise_distance},
          {"cdist _cdist_forward", [](OpCall& call) { return distances(call, 1); }},
          {"pdist _pdist_forward", distances_within},
          {"cumsum", [](OpCall& call) { return scan(call, "cumsum"); }},
          {"cumprod", [](OpCall& call) { return scan(call, "cumprod"); }},
      });
}

}  // namespace spanlight::aten
