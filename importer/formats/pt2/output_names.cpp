#include "importer/formats/pt2/output_names.h"

#include "importer/formats/container/json.h"
#include "importer/formats/container/zip_archive.h"

namespace spanlight {
namespace {

OutputNames output_names_in(const formats::JsonValue& record) {
  const auto number = [&](const char* key) {
    const formats::JsonValue* value = record.find(key);
    return value != nullptr ? std::optional(value->integer()) : std::nullopt;
  };
  const auto numbers = [&](const char* key) {
    std::vector<int64_t> values;
    for (const formats::JsonValue& value : record[key]) values.push_back(value.integer());
    return values;
  };
  std::vector<std::string> names;
  for (const formats::JsonValue& name : record["names"]) names.push_back(name.text());
  return {.output = record["output"].integer(),
          .tokens_input = number("tokens_input"),
          .mask_input = number("mask_input"),
          .kind = record["kind"].text(),
          .names = std::move(names),
          .sigmoid = record["sigmoid"].flag(),
          .silent = numbers("silent"),
          .ends = numbers("ends"),
          .merges_repeats = record["merges_repeats"].flag(),
          .mask_token = number("mask_token")};
}

}  // namespace

std::optional<OutputNames> read_output_names(const std::string& path) {
  const formats::Bytes file = formats::map_file(path);
  if (!formats::ZipArchive::recognises(file.view)) return std::nullopt;
  try {
    const formats::ZipArchive archive(file);
    // The second is where PyTorch 2.6 and 2.7 keep it.
    for (const char* member : {"extra/spanlight_names.json", "extra_files/spanlight_names.json"}) {
      if (archive.contains(member))
        return output_names_in(formats::JsonDocument(archive.read(member)).root());
    }
  } catch (const formats::Damaged&) {
    return std::nullopt;
  }
  return std::nullopt;
}

}  // namespace spanlight
