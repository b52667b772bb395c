// Where nodes come from: a model's scope tree, the calls of its scopes, and the spans within them.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "core/ir/tensor_type.h"
#include "core/support/id.h"

namespace spanlight {

using ScopeId = Id<struct ScopeTag>;
using CallId = Id<struct CallTag>;
using SpanId = Id<struct SpanTag>;

/// The model itself, whose path is empty, and its one call. Each is its own parent.
inline constexpr ScopeId kRootScope{0};
inline constexpr CallId kRootCall{0};

struct Parameter {
  /// The full name: `layer1.0.conv1.weight`.
  std::string name;
  TensorType type;
  /// Tied weights share a key; see StoredTensor.
  std::string key;
  bool is_buffer = false;
};

/// A module.
struct Scope {
  /// `layer1.0.conv1`, and its last segment.
  std::string path;
  std::string name;
  /// `Conv2d`; empty where the file does not say.
  std::string class_name;
  ScopeId parent;
  std::vector<ScopeId> children;
  /// Empty for a container that is never called, such as a ModuleList.
  std::vector<CallId> calls;
  std::vector<Parameter> parameters;
  /// Its own, without its children's.
  std::vector<SpanId> spans;
};

/// One run of a module's `forward`.
struct Call {
  ScopeId scope;
  /// The call that made this one. Its scope need not be the parent scope.
  CallId parent;
  /// Position among the scope's calls.
  uint32_t index = 0;
  /// The calls that it makes, and the spans that lie in none of those.
  std::vector<CallId> children;
  std::vector<SpanId> spans;
};

/// A line of the user's Python. `file` is empty where the model records none.
struct SourceLine {
  std::string file;
  int line = 0;
  std::string code;
};

/// One op, input or weight of the source graph.
struct Span {
  ScopeId scope;
  /// The innermost call. A weight has the scope that owns it, and the root call.
  CallId call;
  /// Unique in the model: `aten::conv2d_1`, an input's name, or a weight's full name.
  std::string source;
  SourceLine line;
};

struct SpanNaming {
  /// `aten::conv2d_1` in place of `layer1.0.conv1`.
  bool by_op = false;
  /// `_` for each `.` and `:`.
  bool parser_friendly = false;
};

/// Copies share their tables until one of them changes.
class Origins {
 public:
  Origins();

  /// Finds or adds the scope, and its ancestors.
  ScopeId add_scope(std::string_view path);
  /// Adds a child whose name may itself hold dots.
  ScopeId add_child(ScopeId parent, std::string_view name);
  void set_class_name(ScopeId scope, std::string class_name);
  void add_parameter(ScopeId scope, Parameter parameter);
  CallId add_call(ScopeId scope, CallId parent);
  SpanId add_span(Span span);

  const Scope& operator[](ScopeId id) const { return tables_->scopes.at(id.value); }
  const Call& operator[](CallId id) const { return tables_->calls.at(id.value); }
  const Span& operator[](SpanId id) const { return tables_->spans.at(id.value); }
  /// Indexed by id. A parent comes before its children.
  const std::vector<Scope>& scopes() const { return tables_->scopes; }
  const std::vector<Call>& calls() const { return tables_->calls; }
  const std::vector<Span>& spans() const { return tables_->spans; }

  std::optional<ScopeId> find_scope(std::string_view path) const;
  /// Whether `inner` is `outer` or lies within it.
  bool contains(ScopeId outer, ScopeId inner) const;
  bool contains(CallId outer, CallId inner) const;

  const std::string& scope_path(SpanId span) const { return (*this)[(*this)[span].scope].path; }
  /// What a span is called. One in the root scope goes by its source.
  std::string name(SpanId span, SpanNaming naming = {}) const;

 private:
  struct Tables {
    std::vector<Scope> scopes;
    std::vector<Call> calls;
    std::vector<Span> spans;
    std::unordered_map<std::string, ScopeId> scope_by_path;
  };

  /// The tables, once no copy shares them.
  Tables& own_tables();

  std::shared_ptr<Tables> tables_;
};

}  // namespace spanlight
