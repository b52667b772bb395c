#include "importer/formats/torchscript/archive.h"

#include <algorithm>

#include "importer/formats/container/pickle.h"
#include "importer/formats/torch_save.h"
#include "importer/limits.h"

namespace spanlight::formats {
namespace {

constexpr size_t kMostExampleParts = 10'000;

/// TorchScript wraps each container in a call that restores its static type.
const PickleValue& untagged(const PickleValue* value) {
  return value->text.starts_with("torch.jit._pickle.") ? value->item(0) : *value;
}

ExampleInput read_example(const PickleValue& tagged, size_t& parts, size_t depth = 0) {
  limits::kNesting.check(depth);
  if (++parts > kMostExampleParts) damaged("its traced inputs are nested without end");
  const PickleValue& value = untagged(&tagged);
  if (value.text.starts_with("torch._utils._rebuild_tensor")) return {rebuilt_type(value, "a traced input")};
  ExampleInput example;
  for (const auto& [key, entry] : value.entries) {
    limits::kNameLength.check(key->text.size());
    example.keys.push_back(key->text);
    example.parts.push_back(read_example(*entry, parts, depth + 1));
  }
  if (value.kind != PickleValue::Kind::Sequence) return example;
  for (const PickleValue* item : value.items) example.parts.push_back(read_example(*item, parts, depth + 1));
  return example;
}

void add_calls(std::string_view line, std::map<std::string, size_t>& ops) {
  constexpr std::string_view kPrefix = "ops.";
  constexpr std::string_view kBefore = " ([";
  constexpr std::string_view kLetters = "._0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
  for (size_t at = line.find(kPrefix, 1); at != std::string_view::npos; at = line.find(kPrefix, at + 1)) {
    const std::string_view rest = line.substr(at + kPrefix.size());
    const size_t end = rest.find_first_not_of(kLetters);
    const bool starts_name = kBefore.find(line[at - 1]) != std::string_view::npos;
    const bool is_call = end != std::string_view::npos && rest[end] == '(';
    if (!starts_name || !is_call) continue;
    const std::vector<std::string> parts = split(rest.substr(0, end), '.');
    if (parts.size() != 2) continue;
    // Several results are always unpacked at once: `low, high = ops.space.name(x)`.
    const std::string_view before = line.substr(0, at);
    const bool assigned = before.ends_with(" = ") && before.find('(') == std::string_view::npos;
    size_t& results = ops[join(parts, "::")];
    results = std::max<size_t>(results, assigned ? std::ranges::count(before, ',') + 1 : 1);
  }
}

}  // namespace

std::vector<ExampleInput> traced_inputs(const ZipArchive& archive) {
  if (!archive.contains("traced_inputs.pkl")) return {};
  const Pickle pickle(archive.read("traced_inputs.pkl").view);
  const PickleValue* arguments = untagged(&pickle.root()).find("forward");
  size_t parts = 0;
  return arguments == nullptr ? std::vector<ExampleInput>() : read_example(*arguments, parts).parts;
}

std::vector<std::string> saved_devices(const ZipArchive& archive) {
  std::vector<std::string> devices;
  for (const char* member : {"data.pkl", "constants.pkl"}) {
    const Pickle pickle(archive.read(member).view);
    for (const PickleValue& value : pickle.values()) {
      if (value.kind == PickleValue::Kind::Persistent) devices.push_back(value.item(3).text);
    }
  }
  return devices;
}

std::map<std::string, size_t> called_ops(const ZipArchive& archive) {
  std::map<std::string, size_t> ops;
  for (const std::string& name : archive.names()) {
    if (!name.starts_with("code/") || !name.ends_with(".py")) continue;
    for (const std::string& line : split(archive.read(name).view, '\n')) add_calls(line, ops);
  }
  return ops;
}

}  // namespace spanlight::formats
