#include "importer/formats/stored_view.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

namespace spanlight::formats {
namespace {

/// What `Tensor::allocate` gives, and kernels may therefore count on.
constexpr uintptr_t kAlignment = 64;
constexpr int64_t kMostElements = int64_t{1} << 48;

int64_t capacity_of(const LazyBytes& storage, DType dtype) {
  return static_cast<int64_t>(storage.size / static_cast<uint64_t>(size_of(dtype)));
}

/// Whether the view lies within a storage of `capacity` elements.
bool fits(const View& view, int64_t capacity) {
  if (view.strides.size() != view.type.shape.size() || view.offset < 0) return false;
  if (view.type.elements() == 0) return true;
  int64_t last = view.offset;
  for (size_t axis = 0; axis < view.strides.size(); ++axis) {
    int64_t reach = 0;
    if (view.strides[axis] < 0 ||
        __builtin_mul_overflow(view.type.shape[axis] - 1, view.strides[axis], &reach) ||
        __builtin_add_overflow(last, reach, &last)) {
      return false;
    }
  }
  return last < capacity;
}

/// The first axis from which on the elements are consecutive.
size_t first_dense_axis(const View& view) {
  size_t axis = view.strides.size();
  for (int64_t run = 1; axis > 0; --axis) {
    const bool continues_run = view.type.shape[axis - 1] == 1 || view.strides[axis - 1] == run;
    if (!continues_run) break;
    run *= view.type.shape[axis - 1];
  }
  return axis;
}

Tensor gather(const std::string& name, const View& view, const char* start) {
  const Shape& shape = view.type.shape;
  const size_t outer_axes = first_dense_axis(view);
  const int64_t width = size_of(view.type.dtype);
  const int64_t run =
      width * element_count(Shape(shape.begin() + static_cast<ptrdiff_t>(outer_axes), shape.end()));
  const int64_t bytes = view.type.bytes();
  // With strides of 0, a few bytes stand for any size.
  require_memory(bytes, name);

  Tensor tensor = Tensor::allocate(view.type);
  std::vector<int64_t> index(outer_axes);
  for (int64_t written = 0, offset = 0; written < bytes; written += run) {
    std::memcpy(tensor.data.get() + written, start + offset * width, static_cast<size_t>(run));
    for (size_t axis = outer_axes; axis-- > 0;) {
      if (++index[axis] < shape[axis]) {
        offset += view.strides[axis];
        break;
      }
      offset -= (shape[axis] - 1) * view.strides[axis];
      index[axis] = 0;
    }
  }
  return tensor;
}

Tensor load_view(const std::string& name, const LazyBytes& storage, const View& view) {
  if (view.type.elements() == 0) return Tensor::allocate(view.type);
  const Bytes bytes = storage.fetch();
  const char* start = bytes.view.data() + view.offset * size_of(view.type.dtype);
  if (first_dense_axis(view) > 0 || reinterpret_cast<uintptr_t>(start) % kAlignment != 0)
    return gather(name, view, start);
  // A stored tensor is never written, so the mapping may stay read-only.
  return {view.type, {bytes.owner, reinterpret_cast<std::byte*>(const_cast<char*>(start))}};
}

struct Interval {
  float centre = 0;
  float radius = 0;
};

/// Matrices and filters preserve the variance of their input, factors lie near one, and offsets near zero.
Interval plausible_values(const std::string& name, const TensorType& type) {
  const std::string leaf = name.substr(name.rfind('.') + 1);
  const auto mentions = [&leaf](const char* word) { return leaf.find(word) != std::string::npos; };
  if (mentions("bias") || mentions("mean") || mentions("beta")) return {0, 0.05F};
  if (mentions("var") || mentions("std") || mentions("scale")) return {1, 0.2F};
  const int64_t fan_in = type.rank() < 2 ? 1 : type.elements() / std::max<int64_t>(type.shape[0], 1);
  if (fan_in <= 1) return {1, 0.2F};
  return {0, std::sqrt(3.0F / static_cast<float>(fan_in))};
}

Tensor load_seeded(const std::string& name, const TensorType& type) {
  require_memory(type.bytes(), name);
  if (!is_native(type.dtype) || !is_float(type.dtype)) {
    // Index 0 is always in range, and a mask of ones hides nothing.
    Tensor tensor = Tensor::allocate(type);
    std::ranges::fill(tensor.elements<uint8_t>(), type.dtype == DType::Bool ? 1 : 0);
    return tensor;
  }
  uint64_t state = 0;
  const auto advance = [&state](uint64_t salt) {
    state = (state + salt) * 6364136223846793005U + 1442695040888963407U;
  };
  for (const char letter : name) advance(static_cast<uint8_t>(letter));
  const Interval interval = plausible_values(name, type);
  const Tensor tensor = Tensor::allocate({DType::Float32, type.shape});
  for (float& element : tensor.elements<float>()) {
    advance(0);
    element = interval.centre + interval.radius * (static_cast<float>(state >> 40) * 0x1p-23F - 1);
  }
  return type.dtype == DType::Float32 ? tensor : tensor.converted(type.dtype);
}

}  // namespace

Tensor StoredView::operator()() const {
  try {
    return load_view(name, storage, view);
  } catch (const Damaged& damage) {
    explain_damage(name, damage);
  }
}

std::shared_ptr<const StoredTensor> StoredView::whole_storage() const {
  const DType dtype = view.type.dtype;
  return stored_view(name, storage, {{dtype, {capacity_of(storage, dtype)}, {}}, {1}});
}

TensorType checked_type(const std::string& name, DType dtype, Shape shape) {
  int64_t bound = 1;
  for (const int64_t size : shape) {
    if (size < 0 || size > kMostElements / bound) damaged("'", name, "' has the impossible shape ", shape);
    bound *= std::max<int64_t>(size, 1);
  }
  return {dtype, std::move(shape)};
}

std::shared_ptr<const StoredTensor> stored_view(const std::string& name, LazyBytes storage, View view) {
  if (!fits(view, capacity_of(storage, view.type.dtype))) {
    damaged("'", name, "', ", view.type, " with strides ", view.strides, " at offset ", view.offset,
            ", does not fit the ", storage.size, " bytes stored for it");
  }
  auto tensor = std::make_shared<StoredTensor>();
  tensor->key = cat(storage.name, '+', view.offset, ':', view.type);
  if (first_dense_axis(view) > 0) tensor->key += to_string(view.strides);
  tensor->type = view.type;
  tensor->load = StoredView{name, std::move(storage), std::move(view)};
  return tensor;
}

std::shared_ptr<const StoredTensor> seeded_weight(const std::string& name, const TensorType& type) {
  return std::make_shared<StoredTensor>("seeded:" + name, type,
                                        [name, type] { return load_seeded(name, type); });
}

std::shared_ptr<const StoredTensor> unreadable_weight(const std::string& name, const TensorType& type,
                                                      std::string reason) {
  return std::make_shared<StoredTensor>("unreadable:" + name, type,
                                        [reason = std::move(reason)]() -> Tensor { throw Error(reason); });
}

}  // namespace spanlight::formats
