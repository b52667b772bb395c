#include "importer/formats/safetensors.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>
#include <utility>

#include "importer/formats/stored_view.h"
#include "importer/formats/tensor_tree.h"

namespace spanlight::formats {
namespace {

std::optional<DType> safetensors_dtype(const std::string& name) {
  using enum DType;
  static constexpr auto kNames = std::to_array<std::pair<std::string_view, DType>>({
      {"BOOL", Bool},
      {"U8", UInt8},
      {"I8", Int8},
      {"I16", Int16},
      {"I32", Int32},
      {"I64", Int64},
      {"U16", UInt16},
      {"U32", UInt32},
      {"U64", UInt64},
      {"F16", Float16},
      {"BF16", BFloat16},
      {"F32", Float32},
      {"F64", Float64},
      {"C64", Complex64},
      {"F8_E4M3", Float8E4M3},
      {"F8_E5M2", Float8E5M2},
  });
  for (const auto& [known, dtype] : kNames) {
    if (known == name) return dtype;
  }
  return std::nullopt;
}

/// Orders `layer.2` before `layer.10`, by padding each number to one width.
std::string natural_key(const std::string& name) {
  std::vector<std::string> segments = split(name, '.');
  for (std::string& segment : segments) {
    if (segment.size() < 9 && segment.find_first_not_of("0123456789") == std::string::npos)
      segment.insert(0, 9 - segment.size(), '0');
  }
  return join(segments, ".");
}

/// The bytes of a tensor of an unknown type, in its own rows where those hold whole bytes.
Shape shape_in_bytes(Shape shape, int64_t bytes) {
  if (shape.empty()) return bytes == 1 ? shape : Shape{bytes};
  shape.back() = 1;
  const int64_t rows = element_count(shape);
  if (rows == 0 || bytes % rows != 0) return {bytes};
  shape.back() = bytes / rows;
  return shape;
}

SavedTensor read_entry(const JsonValue& entry, const Bytes& data, const std::string& label) {
  const std::string name = entry.key();
  const auto begin = static_cast<uint64_t>(entry["data_offsets"].at(0).integer());
  const auto end = static_cast<uint64_t>(entry["data_offsets"].at(1).integer());
  const Bytes bytes = data.slice(begin, end - begin);
  Shape shape;
  for (const JsonValue& size : entry["shape"]) shape.push_back(size.integer());
  const std::optional<DType> dtype = safetensors_dtype(entry["dtype"].text());
  TensorType type = checked_type(name, dtype.value_or(DType::UInt8), shape);
  if (!dtype) type.shape = shape_in_bytes(shape, std::ssize(bytes.view));
  const LazyBytes storage{cat(label, begin), end - begin, [bytes] { return Bytes(bytes); }};
  return {.name = name,
          .type = type,
          .data = stored_view(name, storage, {type, type.strides()}),
          .unknown_dtype = dtype ? "" : entry["dtype"].text()};
}

/// `label` keeps the keys of one shard's tensors apart from another's.
std::vector<SavedTensor> tensors_in(const Bytes& file, const std::string& label) {
  const uint64_t header_size = Cursor(file.view).number(8);
  const JsonDocument header(file.slice(8, header_size));
  const Bytes data = file.slice(8 + header_size, file.view.size() - 8 - header_size);
  std::vector<SavedTensor> tensors;
  for (const JsonValue& entry : header.root()) {
    if (entry.raw_key() != "__metadata__") tensors.push_back(read_entry(entry, data, label));
  }
  return tensors;
}

std::vector<SavedTensor> in_natural_order(std::vector<SavedTensor> tensors) {
  std::multimap<std::string, SavedTensor> by_key;
  for (SavedTensor& tensor : tensors) by_key.emplace(natural_key(tensor.name), std::move(tensor));
  tensors.clear();
  for (auto& [key, tensor] : by_key) tensors.push_back(std::move(tensor));
  return tensors;
}

/// Older models are sharded in the same way, with files from `torch.save`.
std::vector<SavedTensor> read_shard(const std::string& index_path, const std::string& name) {
  const std::string path = std::filesystem::path(index_path).parent_path() / name;
  std::error_code ignored;
  require(std::filesystem::exists(path, ignored), "'", index_path, "' lists the shard '", name,
          "', which is missing; copy or download it into the same folder.");
  const Bytes file = map_file(path);
  try {
    if (is_safetensors(file.view)) return tensors_in(file, name + '/');
    require(!file.view.starts_with("version https://git-lfs"), "The shard '", path,
            "' is a Git LFS pointer; fetch the shard itself with `git lfs pull`.");
    if (!ZipArchive::recognises(file.view) && !TorchSave::is_legacy(file.view))
      damaged("it holds no tensors");
    TorchSave saved(file, name + '/');
    return saved.tensors(saved.root());
  } catch (const Damaged& damage) {
    explain_damage(path, damage);
  }
}

}  // namespace

bool is_safetensors(std::string_view bytes) {
  constexpr uint64_t kLongestHeader = 100'000'000;
  return bytes.size() > 8 && bytes[8] == '{' && Cursor(bytes).number(8) <= kLongestHeader;
}

SourceModel read_safetensors(const Bytes& file, const std::string& path) {
  return without_graph(tensor_tree(in_natural_order(tensors_in(file, ""))), "safetensors", path);
}

SourceModel read_shards(const JsonValue& weight_map, const std::string& path) {
  std::map<std::string, std::vector<std::string>> names_by_shard;
  for (const JsonValue& entry : weight_map) names_by_shard[entry.text()].push_back(entry.key());
  std::vector<SavedTensor> tensors;
  bool are_safetensors = true;
  for (const auto& [shard, names] : names_by_shard) {
    are_safetensors = are_safetensors && shard.ends_with(".safetensors");
    std::unordered_set<std::string> held;
    for (SavedTensor& tensor : read_shard(path, shard)) {
      held.insert(tensor.name);
      tensors.push_back(std::move(tensor));
    }
    for (const std::string& name : names) {
      require(held.contains(name), "'", path, "' lists '", name, "' in the shard '", shard,
              "', which lacks it; copy or download the index and its shards again.");
    }
  }
  return without_graph(tensor_tree(in_natural_order(std::move(tensors))),
                       are_safetensors ? "safetensors, sharded" : "state_dict, sharded", path);
}

}  // namespace spanlight::formats
