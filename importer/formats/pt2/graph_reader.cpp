#include "importer/formats/pt2/graph_reader.h"

#include <algorithm>
#include <utility>

#include "importer/formats/pt2/schema.h"
#include "importer/formats/python_stack.h"
#include "importer/limits.h"

namespace spanlight::formats {

std::vector<Operand> operands_in(const Attribute& argument) {
  if (const auto* operand = argument.get_if<Operand>()) return {*operand};
  std::vector<Operand> operands;
  if (const auto* list = argument.get_if<Attribute::List>()) {
    for (const Attribute& element : *list) {
      for (const Operand operand : operands_in(element)) operands.push_back(operand);
    }
  }
  return operands;
}

const JsonValue* name_in(const JsonValue& argument) {
  if (const JsonValue* name = argument.find("name")) return name;
  if (argument.raw_key() == "as_name") return &argument;
  return argument.kind() == JsonValue::Kind::Object && argument.size() > 0 ? name_in(argument.choice())
                                                                           : nullptr;
}

GraphReader::GraphReader(ProgramContext& context, const JsonValue& graph, SourceBlock& block)
    : context_(context), builder_(context.builder), graph_(graph), block_(block) {
  const size_t nodes = graph["nodes"].size();
  limits::kNodes.check(nodes);
  names_.reserve(nodes + graph["inputs"].size());
  if (block.nodes.empty()) block.nodes.reserve(nodes);
  for (const JsonValue& meta : graph["tensor_values"]) names_.emplace(meta.raw_key(), Named{&meta});
}

void GraphReader::bind(const JsonValue& input, Attribute value) {
  if (const JsonValue* name = name_in(input)) names_[name->raw()].value = std::move(value);
}

const JsonValue* GraphReader::meta_of(const JsonValue& argument) const {
  const JsonValue* name = name_in(argument);
  const auto found = name == nullptr ? names_.end() : names_.find(name->raw());
  return found == names_.end() ? nullptr : found->second.meta;
}

std::vector<Attribute> GraphReader::read() {
  for (const JsonValue& node : graph_["nodes"]) read_node(node);
  std::vector<Attribute> outputs;
  for (const JsonValue& output : graph_["outputs"]) outputs.push_back(use(output));
  return outputs;
}

Attribute GraphReader::use(const JsonValue& argument) {
  const JsonValue& choice = argument.choice();
  if (std::optional<Attribute> constant = read_constant(choice)) return std::move(*constant);
  if (choice.raw_key() != "as_string_to_argument") return use_names(choice);
  Attribute::List pairs;
  for (const JsonValue& entry : choice) pairs.emplace_back(Attribute::List{entry.key(), use(entry)});
  return pairs;
}

/// Takes a name, a record with a name, a further union, or lists of those.
Attribute GraphReader::use_names(const JsonValue& value) {
  if (value.kind() == JsonValue::Kind::Array) {
    Attribute::List elements;
    for (const JsonValue& element : value) elements.push_back(use_names(element));
    return elements;
  }
  const JsonValue* name = value.kind() == JsonValue::Kind::Text ? &value : value.find("name");
  if (name == nullptr) return use(value);
  const auto found = names_.find(name->raw());
  const std::optional<Attribute> known = found == names_.end() ? std::nullopt : found->second.value;
  if (!known) damaged("its graph reads '", name->raw(), "', which nothing defines");
  return *known;
}

Attribute GraphReader::define(const JsonValue& argument) {
  if (const JsonValue* name = name_in(argument)) return define_name(*name);
  if (argument.size() == 0 || argument.choice().kind() != JsonValue::Kind::Array) return {};
  Attribute::List elements;
  for (const JsonValue& element : argument.choice()) elements.push_back(define(element));
  return elements;
}

Attribute GraphReader::define_name(const JsonValue& name) {
  Named& named = names_[name.raw()];
  std::optional<SourceType> type;
  if (named.meta != nullptr) type = read_type(*named.meta);
  return named.value.emplace(builder_.add_value(name.text(), std::move(type)));
}

GraphReader::Arguments GraphReader::read_arguments(const JsonValue& node) {
  Arguments arguments;
  arguments.values.reserve(node["inputs"].size());
  for (const JsonValue& input : node["inputs"]) {
    if (const JsonValue* graph = input["arg"].find("as_graph")) {
      arguments.graphs.push_back(&(*graph)["graph"]);
    } else {
      arguments.values.push_back({input["name"].text(), use(input["arg"])});
    }
  }
  return arguments;
}

std::vector<Attribute> GraphReader::define_results(const JsonValue& node) {
  std::vector<Attribute> results;
  for (const JsonValue& output : node["outputs"]) results.push_back(define(output));
  return results;
}

GraphReader::Place GraphReader::place_of(const JsonValue& node, const Arguments& arguments) {
  const JsonValue& metadata = node["metadata"];
  Place place = outer_.value_or(Place());
  if (const JsonValue* trace = metadata.find("stack_trace")) {
    const auto [known, is_new] = context_.lines.try_emplace(trace->raw());
    if (is_new) known->second = line_of_traceback(trace->text());
    if (!known->second.file.empty()) place.line = known->second;
  }
  std::optional<CallId> call = context_.quantizer_scopes.call_of_node(node);
  if (const JsonValue* stack = call ? nullptr : metadata.find("nn_module_stack"))
    call = context_.stacks.innermost_call(stack->text());
  if (call) {
    // A stack within a branch may stop short of the layer that holds the branch.
    if (*call != kRootCall) place.call = *call;
  } else if (outer_) {
    place.call = infer_call(arguments);
  }
  return place;
}

/// Newer releases record no layers within a branch or loop. There, an op goes to the layer whose parameter
/// it reads.
CallId GraphReader::infer_call(const Arguments& arguments) {
  Origins& origins = builder_.origins();
  const CallId outer = outer_.value_or(Place()).call;
  for (const NamedAttribute& argument : arguments.values) {
    for (const Operand operand : operands_in(argument.value)) {
      const auto owner = context_.owners.find(operand.index);
      if (owner == context_.owners.end() || !arguments.graphs.empty()) continue;
      if (origins.contains(owner->second, origins[outer].scope)) continue;
      if (!inferred_call_ || origins[*inferred_call_].scope != owner->second)
        inferred_call_ = origins.add_call(owner->second, outer);
      context_.has_inferred_calls = true;
      return *inferred_call_;
    }
  }
  inferred_call_.reset();
  return outer;
}

/// Export keeps one name of a tied parameter. Each layer should show its own.
void GraphReader::prefer_own_weights(Arguments& arguments, ScopeId scope) {
  for (NamedAttribute& argument : arguments.values) {
    const auto* operand = argument.value.get_if<Operand>();
    if (operand == nullptr || !builder_[*operand].weight || !context_.owners.contains(operand->index))
      continue;
    if (context_.owners.at(operand->index) == scope) continue;
    const std::vector<Operand>& tied = context_.tied[builder_[*operand].weight->key];
    const auto own =
        std::ranges::find_if(tied, [&](Operand other) { return context_.owners.at(other.index) == scope; });
    if (own != tied.end()) argument.value = *own;
  }
}

void GraphReader::pass_on_owner(const SourceNode& node) {
  std::optional<ScopeId> scope;
  for (const NamedAttribute& argument : node.arguments) {
    for (const Operand operand : operands_in(argument.value)) {
      const auto owner = context_.owners.find(operand.index);
      if (owner == context_.owners.end()) return;
      scope = owner->second;
    }
  }
  if (!scope) return;
  for (const Operand result : operands_in(node.results)) context_.owners.emplace(result.index, *scope);
}

/// A part of a tensor subclass is a weight, so taking it needs no node. Nor does a check of the whole's type.
bool GraphReader::resolve_subclass(const JsonValue& node, const std::string& target,
                                   const Arguments& arguments) {
  const auto* whole = arguments.values.empty() ? nullptr : arguments.values[0].value.get_if<Operand>();
  const auto parts = whole == nullptr ? context_.parts.end() : context_.parts.find(whole->index);
  if (parts == context_.parts.end()) return false;
  if (target == "aten::_assert_tensor_metadata") return true;
  if (target != "export::access_subclass_inner_tensor" || arguments.values.size() != 2) return false;
  const auto part = parts->second.find(arguments.values[1].value.text());
  if (part == parts->second.end()) return false;
  for (const JsonValue& output : node["outputs"]) bind(output, part->second);
  return true;
}

void GraphReader::read_node(const JsonValue& node) {
  SourceNode call = node_calling(node["target"].text());
  Arguments arguments = read_arguments(node);
  if (resolve_subclass(node, call.target, arguments)) return;
  const Place place = place_of(node, arguments);
  if (call.target.starts_with("higher_order::")) {
    read_higher_order(node, std::move(call), arguments, place);
    return;
  }
  prefer_own_weights(arguments, builder_.origins()[place.call].scope);
  const bool has_schema = !call.target.starts_with("operator::");
  for (NamedAttribute& argument : arguments.values) {
    const bool named = has_schema && !argument.name.empty();
    call.arguments.set(named ? argument.name : cat(call.arguments.size()), std::move(argument.value));
  }
  call.results = define_results(node);
  if (autocast_) apply_autocast(call, place);
  append(std::move(call), place);
}

void GraphReader::append(SourceNode node, const Place& place) {
  node.span = builder_.add_op_span(node.target, place.call, place.line);
  if (outer_) pass_on_owner(node);
  if (!context_.parts.empty()) {
    for (const NamedAttribute& argument : node.arguments) {
      for (const Operand operand : operands_in(argument.value)) {
        if (context_.parts.contains(operand.index)) context_.read_whole.insert(operand.index);
      }
    }
  }
  block_.nodes.push_back(std::move(node));
}

Operand GraphReader::append_step(SourceNode node, std::optional<SourceType> type, const Place& place) {
  const Operand result = builder_.add_value(node.target.substr(node.target.rfind(':') + 1), std::move(type));
  node.results = {result};
  append(std::move(node), place);
  return result;
}

}  // namespace spanlight::formats
