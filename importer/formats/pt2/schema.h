// Translates the small records of the export schema: types, devices, constants and operator names.
#pragma once

#include <optional>
#include <string>

#include "importer/formats/container/json.h"
#include "importer/formats/stored_view.h"
#include "importer/source_graph.h"

namespace spanlight::formats {

/// The name of a ScalarType that the IR lacks. The functions below take such a type for uint8.
std::optional<std::string> name_if_unknown(const JsonValue& dtype);
std::string read_device(const JsonValue& device);

// Each takes a TensorMeta.
SourceType read_type(const JsonValue& meta);
/// With each symbolic size at the value that it had during export, where the file says.
std::optional<TensorType> read_example_type(const JsonValue& meta);
/// Where a stored tensor's elements lie. `name` is for messages.
View read_view(const std::string& name, const JsonValue& meta);

/// The value of a SymInt, SymFloat or SymBool during export.
std::optional<Attribute> read_hint(const JsonValue& symbolic);

/// The chosen member of an Argument, unless it may refer to values or hold a graph.
std::optional<Attribute> read_constant(const JsonValue& choice);

/// A node with its target and overload, from `torch.ops.aten.add.Tensor` or `_operator.mul`.
SourceNode node_calling(const std::string& function);

}  // namespace spanlight::formats
