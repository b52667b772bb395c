// Ops that read or write at positions held in tensors, and sorting.
#include <algorithm>

#include "importer/aten/converter.h"
#include "importer/aten/layers.h"

namespace spanlight::aten {
namespace {

bool is_mask(const Term& index) { return index.dtype() == DType::Bool || index.dtype() == DType::UInt8; }

/// NumPy's advanced indexing. Indexed axes that are not adjacent go to the front, which `order` does.
struct AdvancedIndex {
  Picks picks{.wrap = true};
  Axes order;
};

AdvancedIndex read_indices(OpCall& call) {
  AdvancedIndex result;
  Axes indexed;
  const Attribute::List& items = call["indices"].list();
  for (int64_t axis = 0; axis < std::ssize(items); ++axis) {
    if (items[axis].is_none()) continue;
    const Term& index = result.picks.indices.emplace_back(call.tensor_of(items[axis]));
    decline_if(is_mask(index), "the number of elements that a mask picks is known only at run time");
    indexed.push_back(axis);
  }
  decline_if(indexed.empty(), "it has no index");
  result.order = axes_between(0, call.self().rank());
  if (indexed.back() - indexed.front() + 1 == std::ssize(indexed)) {
    result.picks.axis = indexed.front();
  } else {
    std::stable_partition(result.order.begin(), result.order.end(), [&](int64_t axis) {
      return std::binary_search(indexed.begin(), indexed.end(), axis);
    });
  }
  return result;
}

Term index(OpCall& call) {
  const auto [picks, order] = read_indices(call);
  return call.self().transpose(order).gather(picks.indices, picks.axis, true);
}

/// `x[mask] = value`, where the value does not vary with the picked element.
std::optional<Term> put_under_mask(OpCall& call, const Term& values) {
  const Attribute::List& items = call["indices"].list();
  const auto is_given = [](const Attribute& item) { return !item.is_none(); };
  if (std::count_if(items.begin(), items.end(), is_given) != 1) return std::nullopt;
  const auto given = std::find_if(items.begin(), items.end(), is_given);
  const Term x = call.self();
  const Term mask = call.tensor_of(*given);
  const int64_t trailing = x.rank() - (given - items.begin()) - mask.rank();
  if (!is_mask(mask) || trailing < 0) return std::nullopt;
  const int64_t extra = std::max<int64_t>(values.rank() - trailing, 0);
  if (element_count(part_of(values.shape(), 0, extra)) != 1) return std::nullopt;
  const Term value = values.replace_axes(0, extra, {});
  return where(mask.to(DType::Bool).with_trailing(trailing), call.flag("accumulate") ? x + value : value, x);
}

Term index_put(OpCall& call) {
  Term values = call.tensor("values", call.self().dtype());
  if (const std::optional<Term> masked = put_under_mask(call, values)) return *masked;
  while (values.rank() > 0 && values.size(0) == 1) values = values.replace_axes(0, 1, {});
  const auto [picks, order] = read_indices(call);
  Axes inverse(order.size());
  for (size_t axis = 0; axis < order.size(); ++axis) inverse[order[axis]] = static_cast<int64_t>(axis);
  return scatter(call.self().transpose(order), values, picks, call.flag("accumulate") ? "add" : "replace")
      .transpose(inverse);
}

Term index_select(OpCall& call) {
  const Term x = call.self();
  const Term picked = x.at_least_1d().gather({call.tensor("index").at_least_1d()}, call.integer("dim"));
  return x.rank() == 0 ? picked.reshape({}) : picked;
}

/// `scatter` or `wide_scatter`.
using Scatter = decltype(&scatter);

/// Scatters with one of PyTorch's reductions. A mean's sum and count are each rounded before it divides.
Term scatter_reducing(OpCall& call, const Term& updates, const Picks& picks, const std::string& reduction,
                      Scatter scatter_values, Scatter scatter_counts) {
  const Term x = call.self().at_least_1d();
  const bool is_mean = reduction == "mean";
  std::string combine = reduction;
  if (is_mean || reduction == "sum") combine = "add";
  if (reduction == "prod" || reduction == "multiply") combine = "mul";
  if (reduction == "amax" || reduction == "amin") combine = reduction.substr(1);

  const bool counts_self = call.flag("include_self", true);
  Term start = x;
  if (!counts_self) {
    // Any of an element's own updates is as good a start for its minimum or maximum as infinity.
    const bool is_extreme = combine == "min" || combine == "max";
    start = scatter(x, is_extreme ? updates : x.like(combine == "mul"), picks, "replace");
  }
  Term result = scatter_values(start, updates, picks, combine);
  if (is_mean) {
    const Term count = scatter_counts(x.filled(counts_self, x.shape()), x.like(1), picks, "add");
    result =
        op(is_float(x.dtype()) ? OpName("div") : OpName("floor_div"), {result, clamp(count, 1, kInfinity)});
  }
  return result.reshape(call.self().shape());
}

/// `index_add` and similar ops, which write whole slices. They round each update, except for the uses of
/// `index_add` that PyTorch hands to `scatter_add`. A mean counts with `index_add`.
Term update_slices(OpCall& call, const Term& updates, const std::string& reduction, bool wrap = false) {
  const Term x = call.self();
  const Term index = call.tensor("index");
  const int64_t axis = x.axis(call.integer("dim"));
  const double alpha = call.number("alpha", 1);
  const bool is_outer_axis = x.rank() > 1 && (axis == 0 || axis == x.rank() - 1);
  const bool is_scatter_add = is_outer_axis && index.dtype() == DType::Int64 && alpha == 1;
  const Scatter index_add = is_scatter_add ? wide_scatter : scatter;
  return scatter_reducing(call, updates * alpha, {{index.flattened()}, axis, wrap}, reduction,
                          reduction == "add" ? index_add : scatter, index_add);
}

/// `scatter` and similar ops, which write single elements.
Term update_elements(OpCall& call, const std::string& reduction) {
  const Term x = call.self().at_least_1d();
  const Term index = call.tensor("index").at_least_1d();
  if (index.elements() == 0) return call.self();
  const int64_t along = x.axis(call.integer("dim"));
  Term updates = call.tensor(call.has("src") ? "src" : "value", x.dtype());
  Picks picks;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    picks.indices.push_back(axis == along ? index : index.positions(axis));
    if (updates.rank() > 0) updates = updates.slice(axis, 0, index.size(axis));
  }
  return scatter_reducing(call, updates, picks, reduction, wide_scatter, wide_scatter);
}

Term gather(OpCall& call) {
  const Term index = call.tensor("index");
  if (index.elements() == 0) return call.self().filled(0, index.shape());
  return call.self().take_along(index.at_least_1d(), call.integer("dim")).reshape(index.shape());
}

Term take_along_dim(OpCall& call) {
  const Term x = call.self();
  const Term index = call.tensor("indices");
  if (!call.has("dim")) return x.flattened().gather({index.flattened()}, 0, true);
  std::vector<Term> indices;
  for (int64_t axis = 0; axis < x.rank(); ++axis)
    indices.push_back(axis == x.axis(call.integer("dim")) ? index : x.positions(axis));
  return x.gather(indices, 0, true);
}

Term masked_scatter(OpCall& call) {
  const Shape shape = broadcast_shapes(call.self().shape(), call.tensor("mask").shape());
  const Term mask = call.tensor("mask", DType::Bool).broadcast(shape).flattened();
  const Term source = call.tensor("source").flattened();
  decline_if(source.elements() == 0, "its source is empty");
  const Term position = where(mask, op("cumsum", {mask.to(DType::Int64)}, {{"axis", 0}}) - 1, 0);
  const Term picked = source.gather({position.reshape(shape)}, 0);
  return where(mask.reshape(shape), picked, call.self());
}

/// Positions outside the tensor are allowed where the mask is false.
Term masked_index(OpCall& call) {
  auto [picks, order] = read_indices(call);
  const Term x = call.self().transpose(order);
  for (int64_t each = 0; each < std::ssize(picks.indices); ++each) {
    const auto size = static_cast<double>(x.size(picks.axis + each));
    picks.indices[each] = clamp(picks.indices[each], -size, size - 1);
  }
  return op("where",
            {call.tensor("mask"), x.gather(picks.indices, picks.axis, true), call.tensor("fill", x.dtype())});
}

/// Marks where each bag starts, so that a running sum of the marks gives each index its bag, and scatters the
/// gathered rows into the bags. The row `padding` is left out of every bag.
Term embedding_bag(OpCall& call, int64_t padding) {
  enum class Mode : uint8_t { Sum, Mean, Max };
  const auto mode = static_cast<Mode>(call.integer("mode", 0));
  const Term indices = call.tensor("indices", DType::Int64);
  const Term offsets = call.tensor("offsets", DType::Int64);
  const int64_t count = indices.elements();
  const int64_t bags = offsets.elements() - (call.flag("include_last_offset") ? 1 : 0);
  const Term starts = scatter(offsets.filled(0, {count + 1}), offsets.like(1), {{offsets}}, "add");
  const Term bag = op("cumsum", {starts.slice(0, 0, count)}, {{"axis", 0}}) - 1;
  // Padding, and whatever follows the last offset, goes into one more bag that is then cut off.
  const Picks picks{{where(equals(indices, static_cast<double>(padding)), static_cast<double>(bags), bag)}};

  Term rows = call.tensor("weight").gather({indices}, 0).widened();
  if (call.has("per_sample_weights"))
    rows = rows * call.tensor("per_sample_weights", rows.dtype()).unsqueeze(1);
  Term result = rows.filled(0, {bags + 1, rows.size(1)});
  if (mode == Mode::Max) {
    // PyTorch starts from a bag's first row and takes only what is greater, so a later NaN is passed over.
    result = scatter(result, rows.flip(0), {{picks.indices[0].flip(0)}}, "replace");
    rows = where(is_nan(rows), -kInfinity, rows);
  }
  result = scatter(result, rows, picks, mode == Mode::Max ? "max" : "add");
  const DType dtype = call.tensor("weight").dtype();
  result = result.to(dtype);
  if (mode == Mode::Mean) {
    const Term sizes = scatter(rows.filled(0, {bags + 1, 1}), rows.like(1), picks, "add");
    result = result / clamp(sizes, 1, kInfinity).to(dtype);
  }
  return result.slice(0, 0, bags);
}

/// Counts the boundaries before each value, which beats a search while they are few.
Term count_boundaries(OpCall& call, Key boundaries_key) {
  constexpr int64_t kMostBoundaries = 1024;
  const DType dtype = call.promoted({"self", boundaries_key});
  Term boundaries = call.tensor(boundaries_key, dtype);
  decline_if(call.has("sorter") || boundaries.size(-1) > kMostBoundaries, "it needs a binary search");
  if (boundaries.rank() > 1) boundaries = boundaries.unsqueeze(-2);
  const Term values = call.tensor("self", dtype).with_trailing(1);
  const bool is_right = call.flag("right") || call.text("side") == "right";
  const Term is_before = ~op(is_right ? OpName("gt") : OpName("ge"), {boundaries, values});
  return is_before.to(call.flag("out_int32") ? DType::Int32 : DType::Int64).reduce("sum", {-1});
}

/// The values and their positions, for `count` places of the sorted axis from `first` on.
Results sorted_part(const Term& x, int64_t axis, bool descending, int64_t first, int64_t count) {
  Attributes attributes{{"axis", x.axis(axis)}, {"descending", descending}};
  if (first != 0 || count != x.size(axis)) {
    attributes.set("start", first);
    attributes.set("length", count);
  }
  const Term order = op("argsort", {x.at_least_1d()}, std::move(attributes));
  const Term values = x.take_along(order, axis);
  return x.rank() == 0 ? Results{x, order.reshape({})} : Results{values, order};
}

Results sort(OpCall& call, int64_t fallback_axis = -1) {
  const int64_t axis = call.integer("dim", fallback_axis);
  return sorted_part(call.self(), axis, call.flag("descending"), 0, call.self().size(axis));
}

/// Drops the axis along which one element has been chosen, unless the call keeps it.
Results without_axis(OpCall& call, int64_t axis, Results results) {
  if (call.flag("keepdim") || call.self().rank() == 0) return results;
  for (Term& term : results.terms) term = term.select(axis, 0);
  return results;
}

Results kth_value(OpCall& call) {
  const int64_t axis = call.integer("dim", -1);
  return without_axis(call, axis, sorted_part(call.self(), axis, false, call.integer("k") - 1, 1));
}

/// The lower of the middle two, or a row's first NaN.
Results middle_of(const Term& x, int64_t axis) {
  decline_if(x.size(axis) == 0, "it has no elements");
  Results middle = sorted_part(x, axis, false, (x.size(axis) - 1) / 2, 1);
  if (!is_float(x.dtype()) || x.rank() == 0) return middle;
  // NaN wins both of these.
  const Term greatest = x.reduce("max", {axis}, true);
  const Term has_nan = is_nan(greatest);
  return {where(has_nan, greatest, middle.terms[0]),
          where(has_nan, x.reduce("argmax", {axis}, true), middle.terms[1])};
}

Results median(OpCall& call) {
  if (!call.has("dim")) return middle_of(call.self().flattened(), 0).terms[0].reshape({});
  const int64_t axis = call.integer("dim");
  return without_axis(call, axis, middle_of(call.self(), axis));
}

}  // namespace

void add_indexing(ConverterTable& table) {
  table.add(
      Gives::Copy,
      {
          {"embedding",
           [](OpCall& call) { return call.tensor("weight").gather({call.tensor("indices")}, 0); }},
          {"index _unsafe_index", index},
          {"_unsafe_masked_index", masked_index},
          {"embedding_bag",
           [](OpCall& call) {
             return embedding_bag(call, call.has("padding_idx")
                                            ? wrap_axis(call.integer("padding_idx"), call.self().size(0))
                                            : -1);
           }},
          {"_embedding_bag _embedding_bag_forward_only",
           [](OpCall& call) { return embedding_bag(call, call.integer("padding_idx", -1)); }},
          {"bucketize", [](OpCall& call) { return count_boundaries(call, "boundaries"); }},
          {"searchsorted", [](OpCall& call) { return count_boundaries(call, "sorted_sequence"); }},
          {"index_select", index_select},
          {"gather", gather},
          {"take",
           [](OpCall& call) { return call.self().flattened().gather({call.tensor("index")}, 0, true); }},
          {"take_along_dim", take_along_dim},
          {"masked_scatter", masked_scatter},
          {"sort", [](OpCall& call) { return sort(call); }},
          {"msort", [](OpCall& call) { return sort(call, 0).terms[0]; }},
          {"argsort", [](OpCall& call) { return sort(call).terms[1]; }},
          {"topk",
           [](OpCall& call) {
             return sorted_part(call.self(), call.integer("dim", -1), call.flag("largest", true), 0,
                                call.integer("k"));
           }},
          {"kthvalue", kth_value},
          {"median", median},
      });
  table.add(
      Gives::CopyInOrder,
      {
          {"index_put _index_put_impl _unsafe_index_put", index_put},
          {"index_copy", [](OpCall& call) { return update_slices(call, call.tensor("source"), "replace"); }},
          {"index_add", [](OpCall& call) { return update_slices(call, call.tensor("source"), "add"); }},
          {"index_reduce",
           [](OpCall& call) { return update_slices(call, call.tensor("source"), call.text("reduce")); }},
          {"index_fill",
           [](OpCall& call) { return update_slices(call, call.tensor("value"), "replace", true); }},
          {"scatter scatter_reduce",
           [](OpCall& call) { return update_elements(call, call.text("reduce", "replace")); }},
          {"scatter_add", [](OpCall& call) { return update_elements(call, "add"); }},
      });
}

}  // namespace spanlight::aten
