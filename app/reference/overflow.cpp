#include "app/reference/overflow.h"

#include <ATen/core/Tensor.h>

#include <algorithm>
#include <cmath>

namespace spanlight::reference {
namespace {

using c10::IValue;

/// The lowest float16. Models mask with this or less.
constexpr double kMaskValue = -65504;

bool holds_floats(const IValue& value) {
  if (!value.isTensor() || !value.toTensor().defined()) return false;
  const at::Tensor& tensor = value.toTensor();
  return tensor.layout() == c10::kStrided && tensor.is_floating_point() && tensor.itemsize() > 1 &&
         tensor.numel() > 0;
}

Values flattened(const Values& values) {
  Values flat;
  for (const IValue& value : values) {
    const Values items = value.isList() || value.isTuple() ? flattened(items_of(value)) : Values{value};
    flat.insert(flat.end(), items.begin(), items.end());
  }
  return flat;
}

bool has_infinity(const IValue& value) {
  if (value.isDouble()) return std::isinf(value.toDouble());
  return holds_floats(value) && value.toTensor().isinf().any().is_nonzero();
}

/// A mask's low elements all have one value, unlike those of a result that has grown too large.
bool is_mask(const IValue& value) {
  if (value.isDouble() || value.isInt()) return value.toScalar().toDouble() <= kMaskValue;
  const bool holds_whole_numbers =
      value.isTensor() && value.toTensor().defined() && value.toTensor().scalar_type() == c10::kLong;
  if (!holds_floats(value) && !holds_whole_numbers) return false;
  const at::Tensor low = value.toTensor().masked_select(value.toTensor().le(kMaskValue));
  return low.numel() > 0 && low.min().equal(low.max());
}

}  // namespace

int64_t count_overflows(const Call& call, const Values& results) {
  const std::string& target = call.node.target;
  // Memory that was never written holds anything.
  if (target.find("empty") != std::string::npos) return 0;
  const Values operands = flattened(call.arguments);
  int64_t count = 0;
  for (const IValue& result : flattened(results)) {
    if (!holds_floats(result)) continue;
    const at::Tensor& tensor = result.toTensor();
    const auto is_viewed = [&](const IValue& operand) {
      return holds_floats(operand) && tensor.is_alias_of(operand.toTensor());
    };
    // A view makes nothing, and after a write in place it is too late to look at the operand.
    if (std::ranges::any_of(operands, is_viewed) || !has_infinity(result)) continue;
    if (std::ranges::any_of(operands, has_infinity)) return 0;
    const bool masks = target.find("::log") != std::string::npos || std::ranges::any_of(operands, is_mask);
    count += (masks ? tensor.isposinf() : tensor.isinf()).sum().item().toLong();
  }
  return count;
}

}  // namespace spanlight::reference
