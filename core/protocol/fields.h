// Maps plain structs to JSON objects field by field. It is slow to compile, so few files include it.
#pragma once

#include <nlohmann/json.hpp>
#include <optional>

#include "core/protocol/json.h"

/// The library's own macro, for ordered objects and for functions that a header may have declared.
#define SPANLIGHT_JSON_FIELDS(Type, ...)                                                     \
  void to_json(Json& nlohmann_json_j, const Type& nlohmann_json_t) {                         \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(NLOHMANN_JSON_TO, __VA_ARGS__))                 \
  }                                                                                          \
  void from_json(const Json& nlohmann_json_j, std::type_identity_t<Type>& nlohmann_json_t) { \
    NLOHMANN_JSON_EXPAND(NLOHMANN_JSON_PASTE(NLOHMANN_JSON_FROM, __VA_ARGS__))               \
  }

/// What is absent is null.
template <typename Held>
struct nlohmann::adl_serializer<std::optional<Held>> {
  static void to_json(spanlight::Json& json, const std::optional<Held>& value) {
    json = value ? spanlight::Json(*value) : spanlight::Json();
  }
  static void from_json(const spanlight::Json& json, std::optional<Held>& value) {
    value = json.is_null() ? std::nullopt : std::optional(json.get<Held>());
  }
};

namespace spanlight {

template <typename Tag>
void to_json(Json& json, Id<Tag> id) {
  json = id.value;
}

template <typename Tag>
void from_json(const Json& json, Id<Tag>& id) {
  json.get_to(id.value);
}

template <typename Tag>
void to_json(Json& json, const ShortName<Tag>& name) {
  json = to_string(name);
}

template <typename Tag>
void from_json(const Json& json, ShortName<Tag>& name) {
  name = ShortName<Tag>(json.get<std::string>());
}

NLOHMANN_JSON_SERIALIZE_ENUM(Severity, {{Severity::Note, "note"},
                                        {Severity::Warning, "warning"},
                                        {Severity::Error, "error"}})

}  // namespace spanlight
