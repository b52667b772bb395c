#include "app/reference/saved_tensors.h"

#include <ATen/MemoryOverlap.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/empty_permuted.h>

#include <algorithm>
#include <cstring>
#include <numeric>

#include "codegen/offload/libtorch/values.h"
#include "importer/formats/stored_view.h"

namespace spanlight::reference {
namespace {

using formats::StoredView;

at::Tensor copy_of(const formats::LazyBytes& storage) {
  const formats::Bytes bytes = storage.fetch();
  at::Tensor copy = at::empty({std::ssize(bytes.view)}, c10::kByte);
  if (!bytes.view.empty()) std::memcpy(copy.data_ptr(), bytes.view.data(), bytes.view.size());
  return copy;
}

at::Tensor view_in(const at::Tensor& bytes, const formats::View& view) {
  return at::empty({0}, libtorch::scalar_type_of(view.type.dtype))
      .set_(bytes.storage(), view.offset, view.type.shape, view.strides);
}

/// Null where strides alone do not describe the tensor.
const StoredView* plain_view(const StoredTensor& tensor) {
  return c10::isQIntType(libtorch::scalar_type_of(tensor.type.dtype)) ? nullptr : formats::find_view(tensor);
}

/// Absent where the file has none, or they depend on the sizes.
std::optional<std::vector<int64_t>> fixed_strides(const std::optional<SourceType>& recorded) {
  if (!recorded) return std::nullopt;
  std::vector<int64_t> strides;
  for (const SourceDim& stride : recorded->strides) {
    if (!std::holds_alternative<int64_t>(stride)) return std::nullopt;
    strides.push_back(std::get<int64_t>(stride));
  }
  return strides;
}

/// A copy without gaps, whose axes are in the order of `strides`.
at::Tensor in_order_of(const at::Tensor& tensor, const std::optional<std::vector<int64_t>>& strides) {
  if (!strides || std::ssize(*strides) != tensor.dim() || tensor.is_quantized()) return tensor.clone();
  Axes order(tensor.dim());
  std::iota(order.begin(), order.end(), 0);
  // An expanded axis says nothing about the order.
  if (std::ranges::count(*strides, 0) == 0)
    std::ranges::stable_sort(order, std::greater(), [&](int64_t axis) { return (*strides)[axis]; });
  return at::empty_permuted(tensor.sizes(), order, tensor.options()).copy_(tensor);
}

bool has_same_bytes(const at::Tensor& left, const at::Tensor& row_major) {
  return left.numel() == 0 ||
         std::memcmp(left.contiguous().data_ptr(), row_major.data_ptr(), row_major.nbytes()) == 0;
}

}  // namespace

SavedTensors::SavedTensors(const SourceModel& model) : model_(&model) {
  std::unordered_map<std::string, std::string> first_keys;
  for (const SourceValue& value : model.values) {
    const StoredView* saved = value.weight ? plain_view(*value.weight) : nullptr;
    if (!saved) continue;
    const std::string& first_key = first_keys.emplace(saved->storage.name, value.weight->key).first->second;
    if (first_key != value.weight->key) shared_.try_emplace(saved->storage.name);
  }
}

at::Tensor SavedTensors::weight(const SourceValue& value) {
  const StoredView* saved = plain_view(*value.weight);
  if (!saved) return in_order_of(libtorch::to_torch(value.weight->load()), fixed_strides(value.type));
  const auto shared = shared_.find(saved->storage.name);
  if (shared == shared_.end()) return view_in(copy_of(saved->storage), saved->view);
  if (!shared->second.defined()) shared->second = copy_of(saved->storage);
  return view_in(shared->second, saved->view);
}

at::Tensor SavedTensors::input(size_t index, const Tensor& values) const {
  const at::Tensor given = libtorch::to_torch(values);
  if (values.foreign || model_->traced) return given.clone();
  const SourceInput& input = model_->inputs.at(index);
  const StoredView* sample = input.sample ? plain_view(*input.sample) : nullptr;
  if (!sample) return in_order_of(given, fixed_strides(model_->values.at(input.value.index).type));
  if (sample->view.type == values.type.plain()) {
    at::Tensor placed = view_in(copy_of(sample->storage), sample->view);
    if (at::has_internal_overlap(placed) != at::MemOverlap::Yes) placed.copy_(given);
    // An example whose elements overlap cannot hold just any values.
    if (has_same_bytes(placed, given)) return placed;
  }
  return in_order_of(given, sample->view.strides);
}

}  // namespace spanlight::reference
