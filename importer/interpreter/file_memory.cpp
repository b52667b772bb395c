#include "importer/interpreter/file_memory.h"

#include <algorithm>
#include <map>
#include <unordered_map>
#include <unordered_set>

#include "importer/aten/strided.h"
#include "importer/interpreter/inverse.h"

namespace spanlight {
namespace {

using formats::find_view;
using formats::StoredView;

bool calls_as_strided(const SourceBlock& block) {
  return std::ranges::any_of(block.nodes, [](const SourceNode& node) {
    return node.target.find("::as_strided") != std::string::npos ||
           std::ranges::any_of(node.blocks, calls_as_strided);
  });
}

/// A trace stores Python's numbers as 0-d tensors of these types.
bool is_traced_number(const TensorType& type) {
  return type.shape.empty() &&
         (type.dtype == DType::Float64 || type.dtype == DType::Int64 || type.dtype == DType::Bool);
}

/// The names of the parameters and buffers. A frozen model's cannot be told from its constants.
std::unordered_set<std::string> module_attributes(const ModelInfo& info) {
  std::unordered_set<std::string> names;
  if (info.format.ends_with("frozen")) return names;
  for (const Scope& scope : info.origins.scopes()) {
    for (const Parameter& parameter : scope.parameters) names.insert(parameter.name);
  }
  return names;
}

Attribute only_element(const Tensor& tensor) {
  if (is_float(tensor.type.dtype)) return tensor.number(0);
  return tensor.type.dtype == DType::Bool ? Attribute(tensor.integer(0) != 0) : Attribute(tensor.integer(0));
}

Geometry geometry_of(const StoredView& saved) {
  return {saved.view.type.shape, saved.view.strides, saved.view.offset};
}

/// The pairs of weights, all in one storage, whose ranges of bytes meet although they are not the same
/// tensor.
std::vector<std::pair<uint32_t, uint32_t>> overlaps_among(const SourceModel& model,
                                                          const std::vector<uint32_t>& weights) {
  struct Range {
    int64_t first = 0;
    int64_t end = 0;
    uint32_t weight = 0;
  };
  if (weights.size() < 2) return {};
  std::vector<Range> ranges;
  std::unordered_set<std::string_view> keys;
  for (const uint32_t index : weights) {
    const StoredTensor& weight = *model.values[index].weight;
    if (!find_view(weight) || weight.type.elements() == 0 || !keys.insert(weight.key).second) continue;
    const Geometry geometry = geometry_of(*find_view(weight));
    const int64_t width = size_of(weight.type.dtype);
    ranges.push_back({geometry.offset * width, (geometry.offset + geometry.extent()) * width, index});
  }
  std::ranges::sort(ranges, {}, &Range::first);
  std::vector<std::pair<uint32_t, uint32_t>> pairs;
  for (auto one = ranges.begin(); one != ranges.end(); ++one) {
    for (auto other = one + 1; other != ranges.end() && other->first < one->end; ++other) {
      pairs.emplace_back(one->weight, other->weight);
      limits::kListLength.check(pairs.size());
    }
  }
  return pairs;
}

/// The nodes that made `view` from `whole`, in order.
std::vector<const Node*> steps_between(const Builder& builder, Value whole, Value view) {
  std::vector<const Node*> steps;
  for (Value at = view; at != whole; at = steps.back()->inputs.at(0)) steps.push_back(&builder.producer(at));
  std::ranges::reverse(steps);
  return steps;
}

}  // namespace

FileMemory::FileMemory(Interpreter& interpreter)
    : interpreter_(interpreter),
      heap_(interpreter.heap()),
      model_(interpreter.model()),
      reads_by_strides_(calls_as_strided(model_.body.value())) {}

bool FileMemory::exposes_rest_of_storage(const StoredView& saved) const {
  const TensorType& type = saved.view.type;
  if (!reads_by_strides_ || !is_native(type.dtype)) return false;
  return !geometry_of(saved).is_dense() || static_cast<uint64_t>(type.bytes()) != saved.storage.size;
}

const SourceValue& FileMemory::whole_storage(const SourceValue& member, const StoredView& saved) {
  return storages_.emplace_back(
      SourceValue{.name = member.name + ".storage()", .weight = saved.whole_storage(), .span = member.span});
}

Attribute FileMemory::add_input(const SourceInput& input, Value value) {
  Builder& builder = interpreter_.builder();
  const StoredView* saved = input.sample ? find_view(*input.sample) : nullptr;
  if (!saved || model_.traced || saved->view.type != builder.type(value)) {
    const SourceType* recorded = interpreter_.recorded_type(input.value);
    std::optional<Geometry> geometry = recorded ? interpreter_.symbols().geometry(*recorded) : std::nullopt;
    if (geometry) geometry->offset = 0;
    return heap_.add_tensor(value, TensorKind::Tensor, geometry);
  }
  const Geometry geometry = geometry_of(*saved);
  if (!exposes_rest_of_storage(*saved)) return heap_.add_tensor(value, TensorKind::Tensor, geometry);
  const Value memory = interpreter_.regions().weight(whole_storage(model_.values[input.value.index], *saved));
  const Value place = aten::view_of_memory({builder, memory}, geometry).value();
  const HeapTensor whole = heap_.tensor(heap_.add_tensor(replace_view(builder, memory, place, value)));
  return heap_.add_view(whole, steps_between(builder, memory, place), geometry, value);
}

void FileMemory::add_weights(std::vector<Attribute>& environment) {
  const std::unordered_set<std::string> attributes =
      interpreter_.is_torchscript() ? module_attributes(model_.info) : std::unordered_set<std::string>();
  std::map<std::string_view, std::vector<uint32_t>> by_storage;
  for (uint32_t index = 0; index < model_.values.size(); ++index) {
    const SourceValue& value = model_.values[index];
    if (!value.weight) continue;
    const TensorType& type = value.weight->type;
    // LibTorch has loaded a TorchScript file whole, so this reads nothing more.
    const bool is_attribute = attributes.contains(value.name);
    const bool is_float_attribute = is_attribute && is_float(type.dtype);
    if (interpreter_.is_torchscript() && is_traced_number(type) && !is_float_attribute) {
      const Attribute number = only_element(value.weight->load());
      environment[index] = is_attribute ? heap_.add_known(number, type.dtype, TensorKind::Tensor, value.span)
                                        : heap_.add_known(number, type.dtype, TensorKind::WrappedNumber, {});
      continue;
    }
    const StoredView* saved = find_view(*value.weight);
    by_storage[saved ? saved->storage.name : value.weight->key].push_back(index);
  }
  for (const auto& [name, weights] : by_storage) add_weights_of_storage(weights, environment);
}

void FileMemory::add_weights_of_storage(const std::vector<uint32_t>& weights,
                                        std::vector<Attribute>& environment) {
  const auto overlaps = overlaps_among(model_, weights);
  const SourceValue& first = model_.values[weights.front()];
  const StoredView* saved = find_view(*first.weight);
  const bool can_be_views = saved && first.span && std::ranges::all_of(weights, [&](uint32_t index) {
                              const StoredTensor& weight = *model_.values[index].weight;
                              return find_view(weight) && is_native(weight.type.dtype) &&
                                     weight.type.dtype == first.weight->type.dtype;
                            });
  if (can_be_views && (!overlaps.empty() || exposes_rest_of_storage(*saved))) {
    const SourceValue& storage = whole_storage(first, *saved);
    const Attribute whole =
        heap_.add_weight(storage, Geometry::in_format(storage.weight->type.shape), nullptr);
    const aten::Term memory(interpreter_.builder(), heap_.read(whole));
    for (const uint32_t index : weights) {
      const SourceValue& weight = model_.values[index];
      const Geometry geometry = geometry_of(*find_view(*weight.weight));
      interpreter_.regions().stamp(weight.span.value_or(*first.span));
      const Value view = aten::view_of_memory(memory, geometry).value();
      environment[index] = heap_.add_weight_view(
          weight, heap_.tensor(whole), steps_between(memory.builder(), memory.value(), view), geometry);
    }
    return;
  }

  std::unordered_map<std::string_view, Attribute> by_key;
  for (const uint32_t index : weights) {
    const SourceValue& value = model_.values[index];
    std::optional<Geometry> geometry =
        value.type ? interpreter_.symbols().geometry(*value.type) : std::nullopt;
    if (const StoredView* own = find_view(*value.weight)) geometry = geometry_of(*own);
    const Shape& shape = value.weight->type.shape;
    const auto tied = by_key.find(value.weight->key);
    environment[index] =
        heap_.add_weight(value, geometry && geometry->shape == shape ? *geometry : Geometry::in_format(shape),
                         tied == by_key.end() ? nullptr : &tied->second);
    by_key.emplace(value.weight->key, environment[index]);
  }
  for (const auto& [one, other] : overlaps)
    heap_.mark_possible_aliases(heap_.tensor(environment[one]).storage,
                                heap_.tensor(environment[other]).storage);
}

}  // namespace spanlight
