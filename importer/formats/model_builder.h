// Fills in a source model for any reader, and keeps every name in it unique.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "importer/source_graph.h"

namespace spanlight::formats {

/// Constants are not listed among their scope's parameters.
enum class WeightRole : uint8_t { Parameter, Buffer, Constant };

SourceType source_type(const TensorType& type);
/// Absent where a size is symbolic.
std::optional<TensorType> static_type(const SourceType& type);
/// Names arguments "0", "1", ...
Attributes positional(const std::vector<Attribute>& arguments);

/// `outer.inner`, or `inner` alone at the top.
std::string nested_name(const std::string& outer, const std::string& inner);
/// As Origins::add_scope, for a path that a file gives.
ScopeId add_checked_scope(Origins& origins, std::string_view path);

class ModelBuilder {
 public:
  SourceModel& model() { return model_; }
  Origins& origins() { return model_.info.origins; }
  SourceValue& operator[](Operand value) { return model_.values.at(value.index); }

  /// Makes room for about so many values and their ops.
  void expect_values(size_t count);
  Operand add_value(const std::string& name, std::optional<SourceType> type = std::nullopt);
  /// The weight's scope is its full name up to the last dot, unless one is given.
  Operand add_weight(const std::string& name, std::shared_ptr<const StoredTensor> tensor, WeightRole role,
                     std::optional<ScopeId> scope = std::nullopt);
  /// `example` is a type at which the model is known to run.
  Operand add_input(const std::string& name, std::optional<SourceType> type,
                    std::optional<TensorType> example, std::shared_ptr<const StoredTensor> sample);
  /// The span of the next op with this target: `aten::conv2d_0`, `aten::conv2d_1`, ...
  SpanId add_op_span(const std::string& target, CallId call, SourceLine line);
  void add_problem(Problem problem) { model_.info.problems.push_back(std::move(problem)); }
  /// Keeps the first accelerator that the file mentions, else its first device.
  void note_device(const std::string& device);

 private:
  std::string unique(const std::string& name);
  bool is_op_source(const std::string& name) const;

  SourceModel model_;
  /// The names of values. Those of ops follow from `target_uses_`.
  std::unordered_map<std::string, int> name_uses_;
  std::unordered_map<std::string, int> target_uses_;
  uint64_t nodes_ = 0;
};

}  // namespace spanlight::formats
