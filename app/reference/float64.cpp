#include "app/reference/float64.h"

#include <ATen/core/Tensor.h>

#include <algorithm>

namespace spanlight::reference {
namespace {

using c10::IValue;

bool is_plain_tensor(const IValue& value) {
  return value.isTensor() && value.toTensor().defined() && value.toTensor().layout() == c10::kStrided &&
         !value.toTensor().is_quantized();
}

/// 8-bit floats are codes, as quantized integers are, and stay.
c10::ScalarType widest(c10::ScalarType type) {
  if (c10::isComplexType(type)) return c10::kComplexDouble;
  return c10::isFloatingType(type) && c10::elementSize(type) > 1 ? c10::kDouble : type;
}

bool is_view_of_argument(const at::Tensor& result, const Call& call) {
  return std::ranges::any_of(call.arguments, [&](const IValue& argument) {
    return is_plain_tensor(argument) && result.is_alias_of(argument.toTensor());
  });
}

}  // namespace

IValue copy_in_float64(const IValue& value) {
  if (is_plain_tensor(value)) {
    const at::Tensor& tensor = value.toTensor();
    return tensor.to(widest(tensor.scalar_type()), /*non_blocking=*/false, /*copy=*/true);
  }
  if (!value.isList() && !value.isTuple()) return value;
  Values items = items_of(value);
  std::ranges::transform(items, items.begin(), copy_in_float64);
  return list_of(items);
}

at::Tensor copy_storage_in_float64(const at::Tensor& tensor) {
  if (!is_plain_tensor(tensor)) return tensor;
  const auto capacity = static_cast<int64_t>(tensor.storage().nbytes() / tensor.itemsize());
  return copy_in_float64(tensor.as_strided({capacity}, {1}, 0))
      .toTensor()
      .as_strided(tensor.sizes(), tensor.strides(), tensor.storage_offset());
}

Values call_in_float64(Call wide, const Call& saved, const Values& saved_results) {
  Values results;
  try {
    for (const char* name : {"dtype", "out_dtype", "output_dtype", "scale_dtype"}) {
      IValue* dtype = wide.find(name);
      if (dtype && dtype->isInt()) *dtype = widest(dtype->toScalarType());
    }
    if (IValue* widens = wide.find("half_to_float")) *widens = false;
    results = call_op(wide);
  } catch (const std::exception&) {
    results.clear();
  }
  if (results.size() != saved_results.size()) return items_of(copy_in_float64(list_of(saved_results)));
  for (size_t index = 0; index < results.size(); ++index) {
    IValue& result = results[index];
    if (!is_plain_tensor(saved_results[index])) continue;
    const at::Tensor& narrow = saved_results[index].toTensor();
    if (!is_plain_tensor(result) || result.toTensor().sizes() != narrow.sizes()) {
      result = copy_in_float64(narrow);
      continue;
    }
    // A cast makes a copy in the file's dtypes, and here has nothing to do.
    const bool lacks_copy =
        is_view_of_argument(result.toTensor(), wide) && !is_view_of_argument(narrow, saved);
    if (lacks_copy || result.toTensor().scalar_type() != widest(narrow.scalar_type()))
      result = copy_in_float64(result);
  }
  return results;
}

}  // namespace spanlight::reference
