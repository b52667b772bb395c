#include "app/diff/weight_reader.h"

#include <algorithm>
#include <cstring>
#include <numeric>

#include "app/tensors/tensor_values.h"
#include "core/support/hashing.h"
#include "importer/formats/container/mapping.h"

namespace spanlight {
namespace {

bool is_row_major(const formats::View& view) {
  const std::vector<int64_t> dense = view.type.strides();
  for (size_t axis = 0; axis < dense.size(); ++axis) {
    if (view.type.shape[axis] > 1 && view.strides[axis] != dense[axis]) return false;
  }
  return true;
}

int64_t offset_of(const formats::View& view, int64_t element) {
  int64_t offset = view.offset;
  for (size_t axis = view.strides.size(); axis-- > 0; element /= view.type.shape[axis])
    offset += element % view.type.shape[axis] * view.strides[axis];
  return offset;
}

formats::View in_storage_order(const formats::View& view) {
  Axes order = view.type.order();
  std::ranges::stable_sort(order, std::greater(), [&](int64_t axis) { return view.strides[axis]; });
  formats::View sorted{{view.type.dtype, {}, {}}, {}, view.offset};
  for (const int64_t axis : order) {
    sorted.type.shape.push_back(view.type.shape[axis]);
    sorted.strides.push_back(view.strides[axis]);
  }
  return sorted;
}

/// The number of each of the 65,536 bit patterns. Converting them one at a time takes ten times as long.
std::vector<float> table_of(DType dtype) {
  const Tensor patterns = Tensor::allocate({dtype, {int64_t{1} << 16U}, {}});
  const std::span<uint16_t> bits = patterns.elements<uint16_t>();
  std::iota(bits.begin(), bits.end(), uint16_t{0});
  const Tensor floats = patterns.converted(DType::Float32);
  return {floats.elements<float>().begin(), floats.elements<float>().end()};
}

/// The elements of a file need not be aligned.
template <typename Element, typename Conversion>
void convert_each(std::string_view bytes, std::vector<double>& numbers, Conversion convert) {
  numbers.resize(bytes.size() / sizeof(Element));
  for (size_t index = 0; index < numbers.size(); ++index) {
    Element element{};
    std::memcpy(&element, bytes.data() + (index * sizeof element), sizeof element);
    numbers[index] = convert(element);
  }
}

}  // namespace

bool has_values(const StoredTensor& weight) {
  return !weight.key.starts_with("seeded:") && !weight.key.starts_with("unreadable:");
}

WeightReader::WeightReader(const StoredTensor& weight) {
  if (const formats::StoredView* stored = formats::find_view(weight)) {
    view_ = stored->view;
    try {
      storage_ = stored->storage.fetch();
    } catch (const formats::Damaged& damage) {
      formats::explain_damage(stored->name, damage);
    }
  } else {
    const Tensor whole = weight.load();
    view_ = {whole.type, whole.type.strides()};
    storage_ = {{reinterpret_cast<const char*>(whole.data.get()), static_cast<size_t>(whole.type.bytes())},
                whole.data};
  }
}

void WeightReader::follow_storage_with(WeightReader& other) {
  if (view_.strides != other.view_.strides || view_.type.shape != other.view_.type.shape) return;
  view_ = in_storage_order(view_);
  other.view_ = in_storage_order(other.view_);
}

void WeightReader::release() {
  if (!touched_.empty()) formats::release_pages_if_mapped({touched_, storage_.owner});
}

std::string_view WeightReader::bytes(int64_t first, int64_t count) {
  release();
  const int64_t width = size_of(view_.type.dtype);
  if (is_row_major(view_))
    return touched_ = storage_.view.substr((view_.offset + first) * width, count * width);
  const int64_t last = offset_of(view_, view_.type.elements() - 1);
  touched_ = storage_.view.substr(view_.offset * width, (last + 1 - view_.offset) * width);
  gathered_.resize(count * width);
  for (int64_t index = 0; index < count; ++index)
    std::memcpy(&gathered_[index * width], &storage_.view[offset_of(view_, first + index) * width], width);
  return gathered_;
}

std::span<const double> WeightReader::numbers(int64_t first, int64_t count) {
  const std::string_view piece = bytes(first, count);
  const DType dtype = view_.type.dtype;
  if (dtype == DType::Float32) {
    convert_each<float>(piece, numbers_, std::identity());
  } else if (dtype == DType::Int8) {
    convert_each<int8_t>(piece, numbers_, std::identity());
  } else if (dtype == DType::Float16 || dtype == DType::BFloat16) {
    static const std::vector<float> kHalves = table_of(DType::Float16);
    static const std::vector<float> kBrainFloats = table_of(DType::BFloat16);
    const float* table = (dtype == DType::Float16 ? kHalves : kBrainFloats).data();
    convert_each<uint16_t>(piece, numbers_, [table](uint16_t bits) { return table[bits]; });
  } else {
    const Tensor aligned = Tensor::allocate({dtype, {count}, {}});
    std::memcpy(aligned.data.get(), piece.data(), piece.size());
    const Tensor native = in_native_dtype(aligned);
    numbers_.resize(native.type.elements());
    for (int64_t index = 0; index < std::ssize(numbers_); ++index) numbers_[index] = native.number(index);
  }
  return numbers_;
}

bool is_all_zeros(const StoredTensor& weight) {
  constexpr int64_t kSmallPiece = 16'384;
  if (!has_values(weight)) return false;
  WeightReader reader(weight);
  for (int64_t first = 0, end = weight.type.elements(); first < end; first += kSmallPiece) {
    const std::string_view piece = reader.bytes(first, std::min(end - first, kSmallPiece));
    if (piece.find_first_not_of('\0') != std::string_view::npos) return false;
  }
  return true;
}

uint64_t hash_values(const StoredTensor& weight) {
  uint64_t hash = hash_text(to_string(weight.type));
  if (!has_values(weight)) return hash;
  WeightReader reader(weight);
  for (int64_t first = 0, end = weight.type.elements(); first < end; first += WeightReader::kPieceElements)
    hash = combine_hashes(
        hash, hash_text(reader.bytes(first, std::min(end - first, WeightReader::kPieceElements))));
  return hash;
}

}  // namespace spanlight
