// Reads the nodes of an exported graph and of the graphs within it.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "importer/formats/container/json.h"
#include "importer/formats/model_builder.h"
#include "importer/formats/pt2/module_stack.h"
#include "importer/formats/pt2/quantizer_scopes.h"

namespace spanlight::formats {

/// What all graphs of one program share.
struct ProgramContext {
  ModelBuilder& builder;
  ModuleStacks stacks;
  /// The parameters under each storage key.
  std::unordered_map<std::string, std::vector<Operand>> tied;
  /// For a parameter, and a value made from parameters alone: the scope that owns it.
  std::unordered_map<uint32_t, ScopeId> owners;
  /// By the spelling of a node's traceback, which most nodes share with others.
  std::unordered_map<std::string_view, SourceLine> lines;
  /// Whether any op got its layer from its parameters.
  bool has_inferred_calls = false;
  QuantizerScopes quantizer_scopes;
  /// For each weight of a tensor subclass, the weights that it wraps, by attribute.
  std::unordered_map<uint32_t, std::unordered_map<std::string, Operand>> parts;
  /// Those of them that an op reads whole.
  std::set<uint32_t> read_whole;
};

/// Reads one graph, whose names are its own, into `block`.
class GraphReader {
 public:
  GraphReader(ProgramContext& context, const JsonValue& graph, SourceBlock& block);

  /// Gives one of the graph's inputs its meaning.
  void bind(const JsonValue& input, Attribute value);
  /// The TensorMeta of an argument that is a tensor, else null.
  const JsonValue* meta_of(const JsonValue& argument) const;
  /// Reads all nodes, and gives the graph's outputs.
  std::vector<Attribute> read();

 private:
  /// A node's arguments, with its graphs apart.
  struct Arguments {
    std::vector<NamedAttribute> values;
    std::vector<const JsonValue*> graphs;
  };
  struct Place {
    CallId call;
    SourceLine line;
  };
  /// What the graph says of a name.
  struct Named {
    /// Null unless it is a tensor's.
    const JsonValue* meta = nullptr;
    /// Absent until something defines it.
    std::optional<Attribute> value;
  };

  Attribute use(const JsonValue& argument);
  Attribute use_names(const JsonValue& value);
  Attribute define(const JsonValue& argument);
  Attribute define_name(const JsonValue& name);
  Arguments read_arguments(const JsonValue& node);
  std::vector<Attribute> define_results(const JsonValue& node);

  Place place_of(const JsonValue& node, const Arguments& arguments);
  CallId infer_call(const Arguments& arguments);
  void prefer_own_weights(Arguments& arguments, ScopeId scope);
  void pass_on_owner(const SourceNode& node);

  void read_node(const JsonValue& node);
  bool resolve_subclass(const JsonValue& node, const std::string& target, const Arguments& arguments);
  void append(SourceNode node, const Place& place);
  Operand append_step(SourceNode node, std::optional<SourceType> type, const Place& place);

  // In higher_order.cpp.
  void read_higher_order(const JsonValue& node, SourceNode call, const Arguments& arguments,
                         const Place& place);
  SourceBlock read_block(const JsonValue& graph, const std::vector<Attribute>& operands, const Place& place);
  void inline_wrapper(const JsonValue& node, const Arguments& arguments, size_t settings,
                      std::optional<DType> autocast, const Place& place);
  void unwrap_effects(const JsonValue& node, const Arguments& arguments, const Place& place);
  void unwrap_functionalized(const JsonValue& node, const Arguments& arguments, const Place& place);
  Attribute mutable_view(const Attributes& description, const std::string& prefix,
                         const std::vector<Attribute>& bases, const Place& place);
  void apply_autocast(SourceNode& node, const Place& place);

  ProgramContext& context_;
  ModelBuilder& builder_;
  const JsonValue& graph_;
  SourceBlock& block_;
  std::unordered_map<std::string_view, Named> names_;
  /// Where the node that owns this graph is, for nodes that do not say.
  std::optional<Place> outer_;
  std::optional<CallId> inferred_call_;
  /// The type that an enclosing autocast computes in.
  std::optional<DType> autocast_;
};

/// Each Operand within an argument, in order.
std::vector<Operand> operands_in(const Attribute& argument);
/// The name in an Argument that is one tensor, symbolic number or object, else null.
const JsonValue* name_in(const JsonValue& argument);

}  // namespace spanlight::formats
