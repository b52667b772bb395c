#include "app/reference/orders.h"

namespace spanlight::reference {
namespace {

/// What one call of such an op orders, and how.
struct Ordering {
  at::Tensor keys;
  int64_t axis = 0;
  bool descending = false;
  /// Whether it gives the elements along the axis that come first, and not one chosen element.
  bool gives_prefix = true;
  bool is_sorted = true;
  bool is_stable = false;
};

bool flag(Call& call, std::string_view name, bool fallback) {
  const c10::IValue* given = call.find(name);
  return given && !given->isNone() ? given->toScalar().toBool() : fallback;
}

/// The indices are the last result.
std::optional<Ordering> ordering_of(Call& call, const Values& results) {
  const std::string& target = call.node.target;
  const bool sorts = target == "aten::sort" || target == "aten::argsort";
  const bool picks_one = target == "aten::kthvalue" || target == "aten::median" ||
                         target == "aten::nanmedian" || target == "aten::mode";
  if (!sorts && !picks_one && target != "aten::topk") return std::nullopt;
  const bool gives_indices = results.size() == 2 || target == "aten::argsort";
  if (!gives_indices || !call.arguments.at(0).isTensor()) return std::nullopt;
  const at::Tensor& keys = call.arguments[0].toTensor();
  if (keys.dim() == 0 || keys.numel() == 0 || keys.is_quantized()) return std::nullopt;
  const c10::IValue* axis = call.find("dim");
  return Ordering{
      .keys = keys,
      .axis = axis ? axis->toInt() : -1,
      .descending = sorts ? flag(call, "descending", false) : !picks_one && flag(call, "largest", true),
      .gives_prefix = !picks_one,
      .is_sorted = flag(call, "sorted", true),
      .is_stable = flag(call, "stable", false)};
}

at::Tensor sorted(const at::Tensor& values, int64_t axis) { return std::get<0>(values.sort(axis)); }

bool same_elements(const at::Tensor& left, const at::Tensor& right) {
  return left.eq(right).logical_or(left.isnan().logical_and(right.isnan())).all().item<bool>();
}

}  // namespace

void break_ties_stably(Call& call, Values& results) {
  const std::optional<Ordering> ordering = ordering_of(call, results);
  if (!ordering || ordering->is_stable) return;
  const int64_t axis = ordering->axis;
  const at::Tensor& indices = results.back().toTensor();
  const auto [keys, order] = ordering->keys.sort(std::optional(true), axis, ordering->descending);
  if (ordering->gives_prefix) {
    indices.copy_(order.narrow(axis, 0, indices.size(axis)));
    if (!ordering->is_sorted) results[0].toTensor().copy_(keys.narrow(axis, 0, indices.size(axis)));
  } else if (const c10::IValue* rank = call.find("k")) {
    indices.copy_(order.select(axis, rank->toScalar().toLong() - 1).reshape(indices.sizes()));
  }
}

bool is_another_valid_order(Call& call, const Values& results, size_t index, const at::Tensor& candidate) {
  const std::optional<Ordering> ordering = ordering_of(call, results);
  if (!ordering || ordering->is_stable) return false;
  const at::Tensor& own = results.at(index).toTensor();
  if (candidate.sizes() != own.sizes() || candidate.scalar_type() != own.scalar_type()) return false;
  const at::Tensor& keys = ordering->keys;
  const int64_t axis = ordering->axis;
  const auto same_keys = [&](const at::Tensor& left, const at::Tensor& right) {
    return ordering->is_sorted ? same_elements(left, right)
                               : same_elements(sorted(left, axis), sorted(right, axis));
  };
  if (index + 1 < results.size()) return same_keys(candidate, own);

  const auto with_axis = [&](const at::Tensor& indices) {
    return indices.dim() < keys.dim() ? indices.unsqueeze(axis) : indices;
  };
  const at::Tensor indices = with_axis(candidate);
  const bool is_in_range = indices.ge(0).logical_and(indices.lt(keys.size(axis))).all().item<bool>();
  const bool repeats_an_index = sorted(indices, axis).diff(1, axis).eq(0).any().item<bool>();
  return is_in_range && !repeats_an_index &&
         same_keys(keys.gather(axis, indices), keys.gather(axis, with_axis(own)));
}

}  // namespace spanlight::reference
