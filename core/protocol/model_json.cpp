// The JSON form of what is known of a model.
#include <span>

#include "core/protocol/flat_json.h"

namespace spanlight {

void to_json(Json& json, const Port& port) {
  json["name"] = port.name;
  if (port.type) json["type"] = *port.type;
  if (!port.labels.empty()) json["labels"] = port.labels;
}

void from_json(const Json& json, Port& port) {
  json.at("name").get_to(port.name);
  if (json.contains("type")) port.type = json["type"].get<TensorType>();
  if (json.contains("labels")) json["labels"].get_to(port.labels);
}

void to_json(Json& json, const Problem& problem) {
  json["severity"] = problem.severity;
  json["message"] = problem.message;
  if (problem.span) json["span"] = *problem.span;
  json["remedy"] = problem.remedy;
}

void from_json(const Json& json, Problem& problem) {
  json.at("severity").get_to(problem.severity);
  json.at("message").get_to(problem.message);
  if (json.contains("span")) problem.span = json["span"].get<SpanId>();
  json.at("remedy").get_to(problem.remedy);
}

void to_json(Json& json, const Origins& origins) {
  FlatWriter out;
  out.list(origins.scopes(), [&](const Scope& scope) {
    out.id(scope.parent);
    out.text(scope.name);
    out.text(scope.class_name);
    out.list(scope.parameters, [&](const Parameter& parameter) {
      out.name(parameter.name);
      out.type(parameter.type);
      out.name(parameter.key);
      out.number(parameter.is_buffer ? 1 : 0);
    });
  });
  out.list(std::span(origins.calls()).subspan(1), [&](const Call& call) {
    out.id(call.scope);
    out.id(call.parent);
  });
  out.list(origins.spans(), [&](const Span& span) {
    out.id(span.scope);
    out.id(span.call);
    out.name(span.source);
    out.text(span.line.file);
    out.number(span.line.line);
    out.text(span.line.code);
  });
  json = std::move(out).finish();
}

void from_json(const Json& json, Origins& origins) {
  FlatReader in(json);
  for (size_t index = 0, scopes = in.count(); index < scopes; ++index) {
    const auto parent = in.id<ScopeId>();
    const std::string& name = in.text();
    const ScopeId scope = index == 0 ? kRootScope : origins.add_child(parent, name);
    origins.set_class_name(scope, in.text());
    for (size_t left = in.count(); left > 0; --left)
      origins.add_parameter(scope, {in.name(), in.type(), in.name(), in.number() != 0});
  }
  for (size_t left = in.count(); left > 0; --left) {
    const auto scope = in.id<ScopeId>();
    origins.add_call(scope, in.id<CallId>());
  }
  for (size_t left = in.count(); left > 0; --left) {
    origins.add_span({in.id<ScopeId>(),
                      in.id<CallId>(),
                      in.name(),
                      {in.text(), static_cast<int>(in.number()), in.text()}});
  }
}

SPANLIGHT_JSON_FIELDS(ModelInfo, format, saved_device, programs, program, inputs, outputs, problems, origins)

}  // namespace spanlight
