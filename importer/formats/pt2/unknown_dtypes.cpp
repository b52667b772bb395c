#include "importer/formats/pt2/unknown_dtypes.h"

#include <optional>
#include <unordered_map>

#include "importer/formats/pt2/schema.h"

namespace spanlight::formats {
namespace {

/// The dtype of each tensor that has an unknown one, by the tensor's name.
using UnknownDtypes = std::unordered_map<std::string_view, std::string>;

UnknownDtypes unknown_dtypes_in(const JsonValue& graph) {
  UnknownDtypes found;
  for (const JsonValue& meta : graph["tensor_values"]) {
    if (const auto dtype = name_if_unknown(meta["dtype"])) found.emplace(meta.raw_key(), *dtype);
  }
  return found;
}

/// The dtype of the first such tensor that an argument, or a list of them, names.
std::optional<std::string> mentioned_in(const JsonValue& value, const UnknownDtypes& unknown) {
  if (unknown.empty()) return std::nullopt;
  if (value.raw_key() == "name" && unknown.contains(value.raw())) return unknown.at(value.raw());
  for (const JsonValue& part : value) {
    if (auto dtype = mentioned_in(part, unknown)) return dtype;
  }
  return std::nullopt;
}

std::optional<std::string> used_in(const JsonValue& graph, const UnknownDtypes& unknown) {
  for (const JsonValue& node : graph["nodes"]) {
    for (const JsonValue& input : node["inputs"]) {
      const JsonValue& argument = input["arg"].choice();
      std::optional<std::string> dtype;
      if (argument.raw_key() == "as_graph") {
        dtype = used_in(argument["graph"], unknown_dtypes_in(argument["graph"]));
      } else {
        dtype = argument.raw_key() == "as_scalar_type" ? name_if_unknown(argument)
                                                       : mentioned_in(argument, unknown);
      }
      if (dtype) return dtype;
    }
  }
  return mentioned_in(graph["outputs"], unknown);
}

}  // namespace

void report_unknown_dtypes(const JsonValue& graph, SourceModel& model) {
  const UnknownDtypes unknown = unknown_dtypes_in(graph);
  if (const std::optional<std::string> dtype = used_in(graph, unknown)) {
    model.unsupported =
        cat("The model computes on ", *dtype,
            ", which Spanlight does not know and shows as bytes. So it opens, but cannot run; "
            "export it in another dtype.");
  } else if (!unknown.empty()) {
    model.info.problems.push_back(
        {.message = cat("The model holds tensors in ", unknown.begin()->second,
                        ", which Spanlight does not know and shows as bytes. No op reads them.")});
  }
}

}  // namespace spanlight::formats
