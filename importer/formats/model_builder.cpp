#include "importer/formats/model_builder.h"

#include <algorithm>
#include <charconv>
#include <utility>

#include "importer/limits.h"

namespace spanlight::formats {

SourceType source_type(const TensorType& type) {
  return {type.dtype, {type.shape.begin(), type.shape.end()}};
}

std::optional<TensorType> static_type(const SourceType& type) {
  TensorType known{type.dtype};
  for (const SourceDim& dim : type.shape) {
    const auto* size = std::get_if<int64_t>(&dim);
    if (size == nullptr) return std::nullopt;
    known.shape.push_back(*size);
  }
  return known;
}

Attributes positional(const std::vector<Attribute>& arguments) {
  Attributes named;
  for (const Attribute& argument : arguments) named.set(cat(named.size()), argument);
  return named;
}

std::string nested_name(const std::string& outer, const std::string& inner) {
  return outer.empty() ? inner : cat(outer, '.', inner);
}

ScopeId add_checked_scope(Origins& origins, std::string_view path) {
  limits::kNameLength.check(path.size());
  limits::kNesting.check(std::ranges::count(path, '.'));
  return origins.add_scope(path);
}

std::string ModelBuilder::unique(const std::string& name) {
  std::string candidate = name;
  while (!name_uses_.emplace(candidate, 0).second || is_op_source(candidate))
    candidate = cat(name, '_', ++name_uses_[name]);
  return candidate;
}

bool ModelBuilder::is_op_source(const std::string& name) const {
  const size_t underscore = name.rfind('_');
  const auto uses =
      underscore == std::string::npos ? target_uses_.end() : target_uses_.find(name.substr(0, underscore));
  if (uses == target_uses_.end()) return false;
  int number = 0;
  const char* end = name.data() + name.size();
  return std::from_chars(name.data() + underscore + 1, end, number).ptr == end && number < uses->second;
}

void ModelBuilder::expect_values(size_t count) {
  count = std::min<size_t>(count, limits::kNodes.most);
  model_.values.reserve(count + (count / 8));
  name_uses_.reserve(count);
}

Operand ModelBuilder::add_value(const std::string& name, std::optional<SourceType> type) {
  model_.values.push_back({unique(name), std::move(type)});
  return {static_cast<uint32_t>(model_.values.size() - 1)};
}

Operand ModelBuilder::add_weight(const std::string& name, std::shared_ptr<const StoredTensor> tensor,
                                 WeightRole role, std::optional<ScopeId> scope) {
  if (!scope) {
    const size_t dot = name.rfind('.');
    scope = dot == std::string::npos ? kRootScope : add_checked_scope(origins(), name.substr(0, dot));
  }
  const Operand operand = add_value(name, source_type(tensor->type));
  SourceValue& value = (*this)[operand];
  value.span = origins().add_span({*scope, kRootCall, value.name});
  if (role != WeightRole::Constant) {
    origins().add_parameter(*scope, {value.name, tensor->type, tensor->key, role == WeightRole::Buffer});
  }
  value.weight = std::move(tensor);
  return operand;
}

Operand ModelBuilder::add_input(const std::string& name, std::optional<SourceType> type,
                                std::optional<TensorType> example,
                                std::shared_ptr<const StoredTensor> sample) {
  const Operand operand = add_value(name, std::move(type));
  SourceValue& value = (*this)[operand];
  value.span = origins().add_span({kRootScope, kRootCall, value.name});
  model_.info.inputs.push_back({value.name, std::move(example)});
  model_.inputs.push_back({operand, std::move(sample)});
  return operand;
}

SpanId ModelBuilder::add_op_span(const std::string& target, CallId call, SourceLine line) {
  limits::kNodes.check(++nodes_);
  std::string source = cat(target, '_', target_uses_[target]++);
  while (name_uses_.contains(source)) source = cat(target, '_', target_uses_[target]++);
  return origins().add_span({origins()[call].scope, call, std::move(source), std::move(line)});
}

void ModelBuilder::note_device(const std::string& device) {
  std::string& saved = model_.info.saved_device;
  if (!device.empty() && (saved.empty() || saved == "cpu")) saved = device;
}

}  // namespace spanlight::formats
