#include "importer/formats/pt2/port_names.h"

namespace spanlight::formats {
namespace {

using Names = std::vector<std::string>;

/// Dictionaries and output classes list their keys; a dataclass lists them before its fields that are None.
Names listed_keys(const JsonValue& list) {
  if (list.size() > 0 && list.at(0).kind() == JsonValue::Kind::Array) return listed_keys(list.at(0));
  Names keys;
  for (const JsonValue& key : list)
    keys.push_back(key.kind() == JsonValue::Kind::Text ? key.text() : std::string(key.raw()));
  return keys;
}

class SpecReader {
 public:
  explicit SpecReader(const JsonValue& graph_module)
      : tuple_fields_(graph_module.find("treespec_namedtuple_fields")) {}

  /// The keys of a container's children; none where they go by position.
  Names keys(const JsonValue& spec) const {
    const JsonValue* context = spec.find("context");
    if (context == nullptr) return {};
    Names names;
    if (const JsonValue* defaulted = context->find("dict_context")) {
      names = listed_keys(*defaulted);
    } else if (const JsonValue* tuple =
                   tuple_fields_ == nullptr ? nullptr : tuple_fields_->find(context->raw())) {
      names = listed_keys((*tuple)["field_names"]);
    } else if (context->raw().starts_with('[')) {
      names = keys_in_text(context->text());
    }
    return names.size() == spec["children_spec"].size() ? names : Names();
  }

  void add_leaves(const JsonValue& spec, const std::string& name, Names& leaves) const {
    if (spec.find("type") == nullptr) leaves.push_back(name.empty() ? "output" : name);
    const Names names = keys(spec);
    size_t index = 0;
    for (const JsonValue& child : spec["children_spec"]) {
      const std::string key = names.empty() ? cat(name.empty() ? "output_" : "", index) : names[index];
      add_leaves(child, name.empty() ? key : cat(name, '.', key), leaves);
      ++index;
    }
  }

 private:
  static Names keys_in_text(const std::string& context) {
    try {
      return listed_keys(JsonDocument(context).root());
    } catch (const Damaged&) {
      // A registered class may write its context in any way it likes.
      return {};
    }
  }

  const JsonValue* tuple_fields_;
};

const JsonValue* root_signature(const JsonValue& graph_module) {
  for (const JsonValue& entry : graph_module["module_call_graph"]) {
    if (entry["fqn"].raw().empty()) return entry.find("signature");
  }
  return nullptr;
}

}  // namespace

PortNames read_port_names(const JsonValue& graph_module) {
  const JsonValue* signature = root_signature(graph_module);
  if (signature == nullptr) return {};
  const SpecReader reader(graph_module);
  PortNames ports;
  // A spec is a pair of its format's version and the tree.
  const JsonDocument outputs((*signature)["out_spec"].text());
  reader.add_leaves(outputs.root().at(1), "", ports.outputs);

  const JsonDocument inputs((*signature)["in_spec"].text());
  const JsonValue& call = inputs.root().at(1)["children_spec"];
  if (call.size() != 2) return ports;
  const JsonValue* declared = signature->find("forward_arg_names");
  const auto add_arguments = [&](const JsonValue& group, const Names& names) {
    size_t index = 0;
    for (const JsonValue& argument : group["children_spec"]) {
      const std::string name = index < names.size() ? names[index] : cat("input_", ports.inputs.size());
      reader.add_leaves(argument, name, ports.inputs.emplace_back());
      ++index;
    }
  };
  add_arguments(call.at(0), declared == nullptr ? Names() : listed_keys(*declared));
  add_arguments(call.at(1), reader.keys(call.at(1)));
  return ports;
}

}  // namespace spanlight::formats
