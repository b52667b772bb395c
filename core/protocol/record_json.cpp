// The JSON form of PyTorch's record, which the Python helper, the file, the protocol and workspaces share.
#include <cerrno>
#include <cstring>
#include <filesystem>
#include <fstream>
#include <iterator>

#include "core/protocol/fields.h"
#include "core/protocol/messages_json.h"
#include "core/protocol/record.h"
#include "core/support/error.h"

namespace spanlight {
namespace {

constexpr int kRecordFormat = 1;
/// A year. Sums of times stay finite.
constexpr double kLongestRecordedMs = 3e10;

/// Only the fields that scripts may rely on must be there.
template <typename Value>
void read_optional(const Json& json, const char* key, Value& value) {
  if (json.contains(key)) json[key].get_to(value);
}

void require_times(const std::vector<double>& times) {
  for (const double time : times)
    require(time >= 0 && time < kLongestRecordedMs, "it holds a time of ", time, " ms");
}

}  // namespace

SPANLIGHT_JSON_FIELDS(RecordRequest, model, spec, arguments, python, compile, threads, seconds, output)
SPANLIGHT_JSON_FIELDS(TorchInput, dtype, shape)

void to_json(Json& json, const TorchLayer& layer) {
  json = {{"scope", layer.scope},         {"median_ms", layer.median_ms}, {"own_ms", layer.own_ms},
          {"spread_ms", layer.spread_ms}, {"estimated", layer.estimated}, {"calls_ms", layer.calls_ms}};
}

void from_json(const Json& json, TorchLayer& layer) {
  json.at("scope").get_to(layer.scope);
  json.at("median_ms").get_to(layer.median_ms);
  read_optional(json, "own_ms", layer.own_ms);
  read_optional(json, "spread_ms", layer.spread_ms);
  read_optional(json, "estimated", layer.estimated);
  read_optional(json, "calls_ms", layer.calls_ms);
  require_times({layer.median_ms, layer.own_ms, layer.spread_ms});
  require_times(layer.calls_ms);
}

#define SPANLIGHT_RECORD_FIELDS(EACH)                                                                    \
  NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(EACH, torch_version, source, compiled, device, device_name,   \
                                           threads, inputs, median_ms, runs_ms, warm_up_ms, recorded_ms, \
                                           overhead_ms, unclaimed_ms, own_ms, layers, fused_kernels, notes))
#define SPANLIGHT_WRITE_RECORD_FIELD(field) json[#field] = record.field;
#define SPANLIGHT_READ_RECORD_FIELD(field) read_optional(json, #field, record.field);

void to_json(Json& json, const TorchRecord& record) {
  json["format"] = kRecordFormat;
  SPANLIGHT_RECORD_FIELDS(SPANLIGHT_WRITE_RECORD_FIELD)
}

void from_json(const Json& json, TorchRecord& record) {
  for (const char* key : {"median_ms", "layers"}) require(json.contains(key), "it has no \"", key, '"');
  require(!json.contains("format") || json["format"] == Json(kRecordFormat), "its format is not ",
          kRecordFormat);
  SPANLIGHT_RECORD_FIELDS(SPANLIGHT_READ_RECORD_FIELD)
  require_times({record.median_ms, record.recorded_ms, record.unclaimed_ms, record.own_ms});
  require_times(record.runs_ms);
}

bool is_spec(std::string_view word) {
  for (const char* library : {"torchvision:", "timm:", "hf:", "example:"}) {
    if (word.starts_with(library)) return true;
  }
  return word.find(".py:") != std::string_view::npos;
}

std::string record_file_text(const TorchRecord& record) { return dump(record) + '\n'; }

TorchRecord parse_record(std::string_view text, const std::string& path) {
  std::string cause;
  try {
    const Json json = Json::parse(text, nullptr, /*allow_exceptions=*/false);
    require(json.is_object(), "it is not a JSON object");
    return json.get<TorchRecord>();
  } catch (const Error& error) {
    cause = error.what();
  } catch (const Json::exception&) {
    cause = "a field is missing or of the wrong kind";
  }
  fail(path, " is not a record of PyTorch's time, as ", cause, ". `spanlight record` writes one.");
}

TorchRecord read_record(const std::string& path) {
  constexpr uintmax_t kMostBytes = uintmax_t{64} << 20U;
  std::error_code error;
  const uintmax_t bytes = std::filesystem::file_size(path, error);
  require(!error, "Cannot read the record ", path, ": ", error.message(), '.');
  require(bytes <= kMostBytes, path, " is too large for a record of PyTorch's time.");
  std::ifstream file(path, std::ios::binary);
  require(file.is_open(), "Cannot read the record ", path, ": ", std::strerror(errno), '.');
  return parse_record(std::string(std::istreambuf_iterator<char>(file), {}), path);
}

}  // namespace spanlight
