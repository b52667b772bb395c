// `spanlight inspect`: one stage of a model, as text or JSON.
#include "app/commands/commands.h"
#include "app/commands/output.h"
#include "app/session/session.h"
#include "core/ir/text.h"
#include "core/ops/precisions.h"
#include "core/protocol/fields.h"
#include "core/protocol/profile_files.h"

namespace spanlight {
namespace {

Json span_json(const Origins& origins, SpanId id, SpanNaming naming) {
  const Span& span = origins[id];
  Json json;
  json["name"] = origins.name(id, naming);
  json["scope"] = origins.scope_path(id);
  json["source"] = span.source;
  json["call"] = origins[span.call].index;
  if (!span.line.file.empty()) {
    json["file"] = span.line.file;
    json["line"] = span.line.line;
  }
  return json;
}

/// Appends each node after those of its regions, which are listed by id.
void append_nodes(Json& nodes, const Graph& graph, const Origins& origins, const InspectCommand& command) {
  const auto kernels = graph.groups_by_node();
  for (const NodePtr& node : graph.nodes()) {
    Json json = node_json(*node);
    if (command.request.stage == kSourceStage) json["op"] = node->label();
    json["precision"] = precision_of(graph, *node);
    for (const SpanId span : node->spans) json["spans"].push_back(span_json(origins, span, command.naming));
    json["results"] = Json::array();
    for (const Result& result : node->results) {
      Json& entry = json["results"].emplace_back(result.type);
      if (!result.equals.empty()) entry["equals"] = result.equals;
      if (!result.labels.empty()) entry["labels"] = result.labels;
    }
    if (kernels.contains(node->id)) json["kernel"] = kernels.at(node->id)->name;
    for (const auto& region : node->regions) {
      append_nodes(nodes, *region, origins, command);
      Json& ids = json["regions"].emplace_back(Json::array());
      for (const NodePtr& inner : region->nodes()) ids.push_back(inner->id.value);
    }
    nodes.push_back(std::move(json));
  }
}

Json scopes_json(const Origins& origins) {
  Json scopes = Json::array();
  for (const Scope& scope : origins.scopes()) {
    Json& json = scopes.emplace_back();
    json["path"] = scope.path;
    json["class"] = scope.class_name;
    json["calls"] = scope.calls.size();
    json["parameters"] = Json::array();
    for (const Parameter& parameter : scope.parameters)
      json["parameters"].emplace_back(parameter.type)["name"] = parameter.name;
  }
  return scopes;
}

std::string as_json(const Opened& opened, const Graph& graph, const InspectCommand& command) {
  const ModelInfo& info = opened.info;
  Json json;
  json["format"] = kJsonFormat;
  name_machine(json, machine_of(command.request.model));
  json["stage"] = command.request.stage;
  json["stages"] = Json::array();
  for (const StageSummary& stage : opened.stages) json["stages"].push_back(stage.name);
  json["file_format"] = info.format;
  json["saved_device"] = info.saved_device;
  json["programs"] = info.programs;
  json["inputs"] = info.inputs;
  json["outputs"] = info.outputs;
  json["problems"] = Json::array();
  for (const Problem& problem : info.problems) {
    Json& entry = json["problems"].emplace_back();
    entry["severity"] = problem.severity;
    entry["message"] = problem.message;
    if (problem.span) entry["span"] = span_json(info.origins, *problem.span, command.naming);
  }
  json["scopes"] = scopes_json(info.origins);
  append_nodes(json["nodes"] = Json::array(), graph, info.origins, command);
  return dump(json) + '\n';
}

void list_tensors(const Origins& origins, ScopeId id, const std::string& indent,
                  std::vector<std::vector<std::string>>& rows) {
  for (const Parameter& parameter : origins[id].parameters)
    rows.push_back({indent + parameter.name, to_string(parameter.type)});
  for (const ScopeId child : origins[id].children) {
    rows.push_back({indent + origins[child].name});
    list_tensors(origins, child, indent + "  ", rows);
  }
}

std::string as_text(const Opened& opened, const Graph& graph, const InspectCommand& command) {
  const ModelInfo& info = opened.info;
  std::string text =
      cat("# ", info.format, info.saved_device.empty() ? "" : ", saved on " + info.saved_device, '\n');
  if (opened.stages.empty()) {
    std::vector<std::vector<std::string>> rows;
    list_tensors(info.origins, kRootScope, "", rows);
    return text + table(rows);
  }
  if (info.programs.size() > 1)
    text += cat("# program ", info.program, ", of ", join(info.programs, ", "), '\n');
  std::vector<std::string> outputs;
  for (const Port& output : info.outputs) outputs.push_back(output.name);
  text +=
      cat("# stage ", command.request.stage, outputs.empty() ? "" : "; returns " + join(outputs, ", "), '\n');
  return text + to_text(graph, info.origins, command.naming);
}

}  // namespace

std::string execute(const InspectCommand& command) {
  Session session;
  const Opened& opened = session.open(command.request.model);
  const bool needs_ir = !opened.stages.empty() && command.request.stage != kSourceStage;
  tell_problems(opened.info, needs_ir ? session.conversion_error() : "");
  const Graph graph = opened.stages.empty() ? Graph{} : session.stage(command.request);
  return command.json ? as_json(opened, graph, command) : as_text(opened, graph, command);
}

}  // namespace spanlight
