#include "core/ir/origins.h"

#include <algorithm>

#include "core/support/text.h"

namespace spanlight {

Origins::Origins() : tables_(std::make_shared<Tables>()) {
  tables_->scopes.emplace_back().calls = {kRootCall};
  tables_->calls.emplace_back();
  tables_->scope_by_path.emplace("", kRootScope);
}

Origins::Tables& Origins::own_tables() {
  if (tables_.use_count() > 1) tables_ = std::make_shared<Tables>(*tables_);
  return *tables_;
}

ScopeId Origins::add_scope(std::string_view path) {
  if (const auto known = find_scope(path)) return *known;
  const size_t dot = path.rfind('.');
  if (dot == std::string_view::npos) return add_child(kRootScope, path);
  return add_child(add_scope(path.substr(0, dot)), path.substr(dot + 1));
}

ScopeId Origins::add_child(ScopeId parent, std::string_view name) {
  std::string path = parent == kRootScope ? std::string(name) : cat((*this)[parent].path, '.', name);
  Tables& tables = own_tables();
  const auto [entry, is_new] =
      tables.scope_by_path.try_emplace(path, ScopeId{static_cast<uint32_t>(tables.scopes.size())});
  if (is_new) {
    tables.scopes.at(parent.value).children.push_back(entry->second);
    tables.scopes.push_back({.path = std::move(path), .name = std::string(name), .parent = parent});
  }
  return entry->second;
}

void Origins::set_class_name(ScopeId scope, std::string class_name) {
  own_tables().scopes.at(scope.value).class_name = std::move(class_name);
}

void Origins::add_parameter(ScopeId scope, Parameter parameter) {
  own_tables().scopes.at(scope.value).parameters.push_back(std::move(parameter));
}

CallId Origins::add_call(ScopeId scope, CallId parent) {
  Tables& tables = own_tables();
  const CallId id{static_cast<uint32_t>(tables.calls.size())};
  std::vector<CallId>& siblings = tables.scopes.at(scope.value).calls;
  tables.calls.at(parent.value).children.push_back(id);
  tables.calls.push_back({scope, parent, static_cast<uint32_t>(siblings.size())});
  siblings.push_back(id);
  return id;
}

SpanId Origins::add_span(Span span) {
  Tables& tables = own_tables();
  const SpanId id{static_cast<uint32_t>(tables.spans.size())};
  tables.scopes.at(span.scope.value).spans.push_back(id);
  tables.calls.at(span.call.value).spans.push_back(id);
  tables.spans.push_back(std::move(span));
  return id;
}

std::optional<ScopeId> Origins::find_scope(std::string_view path) const {
  const auto found = tables_->scope_by_path.find(std::string(path));
  return found == tables_->scope_by_path.end() ? std::nullopt : std::optional(found->second);
}

bool Origins::contains(ScopeId outer, ScopeId inner) const {
  while (inner > outer) inner = (*this)[inner].parent;
  return inner == outer;
}

bool Origins::contains(CallId outer, CallId inner) const {
  while (inner > outer) inner = (*this)[inner].parent;
  return inner == outer;
}

std::string Origins::name(SpanId span, SpanNaming naming) const {
  std::string text = naming.by_op || scope_path(span).empty() ? (*this)[span].source : scope_path(span);
  if (naming.parser_friendly) {
    std::replace_if(
        text.begin(), text.end(), [](char letter) { return letter == '.' || letter == ':'; }, '_');
  }
  return text;
}

}  // namespace spanlight
