#include "importer/formats/torch_save.h"

#include <algorithm>
#include <array>
#include <utility>

#include "importer/formats/model_builder.h"
#include "importer/formats/stored_view.h"
#include "importer/limits.h"

namespace spanlight::formats {
namespace {

using Kind = PickleValue::Kind;

constexpr std::string_view kLegacyMagic = "\x8a\x0a\x6c\xfc\x9c\x46\xf9\x20\x6a\xa8\x50\x19";

std::string_view last_segment(std::string_view name) { return name.substr(name.rfind('.') + 1); }

/// Of a storage class such as `torch.FloatStorage`, or of a dtype such as `torch.float32`.
std::optional<DType> dtype_named(const PickleValue& global) {
  using enum DType;
  static constexpr auto kNames = std::to_array<std::pair<std::string_view, DType>>({
      {"FloatStorage", Float32},
      {"DoubleStorage", Float64},
      {"HalfStorage", Float16},
      {"BFloat16Storage", BFloat16},
      {"LongStorage", Int64},
      {"IntStorage", Int32},
      {"ShortStorage", Int16},
      {"CharStorage", Int8},
      {"ByteStorage", UInt8},
      {"BoolStorage", Bool},
      {"UntypedStorage", UInt8},
      {"ComplexFloatStorage", Complex64},
      {"ComplexDoubleStorage", Complex128},
      {"QInt8Storage", QInt8},
      {"QUInt8Storage", QUInt8},
      {"QInt32Storage", QInt32},
      {"float8_e4m3fn", Float8E4M3},
      {"float8_e5m2", Float8E5M2},
  });
  const std::string_view name = last_segment(global.text);
  for (const auto& [known, dtype] : kNames) {
    if (known == name) return dtype;
  }
  return parse_dtype(name);
}

const PickleValue& dtype_of_rebuilt(const PickleValue& call) {
  return call.text.ends_with("_v3") ? call.item(6) : call.item(0).item(1);
}

/// An unsigned integer stands in for an unknown dtype. Those take one byte, unless their names say otherwise.
DType dtype_or_bits(const PickleValue& global) {
  if (const std::optional<DType> dtype = dtype_named(global)) return *dtype;
  if (global.text.ends_with("32")) return DType::UInt32;
  return global.text.ends_with("16") ? DType::UInt16 : DType::UInt8;
}

std::string name_if_unknown(const PickleValue& global) {
  return dtype_named(global) ? "" : std::string(last_segment(global.text));
}

std::string extend(const std::string& name, const std::string& segment) {
  // A module keeps its children and tensors in these dictionaries, which are no part of their names.
  if (segment == "_modules" || segment == "_parameters" || segment == "_buffers") return name;
  return nested_name(name, segment);
}

/// The attributes of a tensor subclass that has no elements of its own; null for any other tensor.
const PickleValue* wrapper_state(const PickleValue& tensor) {
  const PickleValue& call =
      last_segment(tensor.text).starts_with("_rebuild_parameter") ? tensor.item(0) : tensor;
  const bool is_wrapper = last_segment(call.text).starts_with("_rebuild_from_type") &&
                          last_segment(call.item(0).text) == "_rebuild_wrapper_subclass";
  return is_wrapper ? &call.item(3) : nullptr;
}

}  // namespace

TensorType rebuilt_type(const PickleValue& call, const std::string& name) {
  return checked_type(name, dtype_or_bits(dtype_of_rebuilt(call)), call.item(2).integers());
}

bool TorchSave::is_legacy(std::string_view bytes) {
  return bytes.starts_with('\x80') && bytes.substr(0, 32).find(kLegacyMagic) != std::string_view::npos;
}

TorchSave::TorchSave(const Bytes& file, const std::string& label) {
  if (is_legacy(file.view)) {
    read_legacy(file);
  } else {
    read_zipped(ZipArchive(file));
  }
  for (auto& [key, storage] : storages_) storage.name = label + key;
}

void TorchSave::read_zipped(const ZipArchive& archive) {
  require(archive.setting("byteorder") != "big",
          "The file was saved on a big-endian machine. Load it in PyTorch here and save it again.");
  const Bytes pickle = archive.read("data.pkl");
  pickle_.emplace(pickle.view);
  pickle_size_ = pickle.view.size();
  for (const std::string& name : archive.names()) {
    if (name.starts_with("data/")) storages_.emplace(name.substr(5), archive.member(name));
  }
}

void TorchSave::read_legacy(const Bytes& file) {
  Cursor cursor(file.view);
  // The magic number, the version and a record of the machine come first, each as a pickle.
  for (int index = 0; index < 4; ++index) pickle_.emplace(cursor);
  pickle_size_ = cursor.position();
  std::unordered_map<std::string, int64_t> widths;
  for (const PickleValue& value : pickle_->values()) {
    if (value.kind == Kind::Persistent && value.item(0).text == "storage") {
      widths[value.item(2).text] = size_of(dtype_or_bits(value.item(1)));
    }
  }
  const Pickle keys(cursor);
  for (const PickleValue* key : keys.root().items) {
    const uint64_t count = std::min<uint64_t>(cursor.number(8), file.view.size());
    const Bytes bytes{cursor.take(count * static_cast<uint64_t>(widths[key->text])), file.owner};
    storages_.emplace(key->text, LazyBytes{key->text, bytes.view.size(), [bytes] { return Bytes(bytes); }});
  }
}

SavedTensor TorchSave::rebuild(const PickleValue& call, const std::string& name) const {
  const PickleValue& id = call.item(0);
  const auto storage = storages_.find(id.item(2).text);
  if (storage == storages_.end()) damaged("it lacks the data of '", name, "'");
  const TensorType type = rebuilt_type(call, name);
  // These pack several elements of their shape into a byte.
  if (matches_glob("*.QUInt*x*Storage", id.item(1).text)) return {name};
  const View view{type, call.item(3).integers(), call.item(1).integer()};
  return {name, type, stored_view(name, storage->second, view), id.item(3).text,
          name_if_unknown(dtype_of_rebuilt(call))};
}

std::optional<SavedTensor> TorchSave::as_tensor(const PickleValue& value, const std::string& name) const {
  const PickleValue* call = &value;
  std::string_view function = last_segment(value.text);
  if (value.kind != Kind::Call || !value.text.starts_with("torch.")) return std::nullopt;
  // Each of these wraps a plain tensor.
  for (const char* wrapper : {"_rebuild_parameter", "_rebuild_device_tensor_from_cpu_tensor"}) {
    if (!function.starts_with(wrapper)) continue;
    call = &call->item(0);
    function = last_segment(call->text);
  }
  PickleValue inner;
  if (function.starts_with("_rebuild_from_type")) {
    // A tensor with attributes or of a subclass names the function that makes it, and then its arguments.
    inner = {.text = call->item(0).text, .items = call->item(2).items};
    call = &inner;
    function = last_segment(inner.text);
  }
  if (function.starts_with("_rebuild_tensor") || function == "_rebuild_qtensor") return rebuild(*call, name);
  if (function == "_rebuild_meta_tensor_no_storage") {
    return SavedTensor{name, checked_type(name, dtype_or_bits(call->item(0)), call->item(1).integers()),
                       nullptr, "meta", name_if_unknown(call->item(0))};
  }
  if (function == "_reconstruct_fake_tensor") return SavedTensor{.name = name, .device = "meta"};
  if (function.starts_with("_rebuild_")) return SavedTensor{.name = name};
  return std::nullopt;
}

std::vector<SavedTensor> TorchSave::tensors(const PickleValue& value) {
  std::vector<SavedTensor> found;
  visit(value, "", found);
  return found;
}

void TorchSave::visit(const PickleValue& value, const std::string& name, std::vector<SavedTensor>& found) {
  const auto note = [this](uint64_t bytes) {
    constexpr uint64_t kAllowance = 1 << 16;
    made_ += bytes;
    limits::kPickleGrowth.check(made_ / (pickle_size_ + kAllowance));
  };
  note(name.size() + value.text.size() + value.items.size());
  if (auto tensor = as_tensor(value, name)) {
    note(sizeof(SavedTensor) + (tensor->type ? tensor->type->shape.size() * sizeof(int64_t) : 0));
    if (const PickleValue* state = wrapper_state(value)) {
      limits::kNesting.check(++depth_);
      visit(*state, "", tensor->parts);
      --depth_;
    }
    found.push_back(std::move(*tensor));
    limits::kNodes.check(found.size());
    return;
  }
  if (value.kind == Kind::Persistent || !closed_.insert(&value).second) return;
  limits::kNesting.check(++depth_);
  note(value.entries.size());
  const size_t known = found.size();
  const auto may_hold_tensors = [](const PickleValue* part) { return part->kind >= Kind::Sequence; };
  for (const auto& [key, entry] : value.entries) {
    if (may_hold_tensors(entry))
      visit(*entry, extend(name, key->kind == Kind::Integer ? cat(key->value) : key->text), found);
  }
  // An object that is a dictionary repeats its entries in its arguments or its state.
  if (value.entries.empty()) {
    for (size_t index = 0; index < value.items.size(); ++index) {
      if (may_hold_tensors(value.items[index])) visit(*value.items[index], extend(name, cat(index)), found);
    }
    if (value.state != nullptr) visit(*value.state, name, found);
  }
  --depth_;
  if (found.size() > known) closed_.erase(&value);
}

}  // namespace spanlight::formats
