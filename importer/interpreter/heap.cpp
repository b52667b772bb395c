#include "importer/interpreter/heap.h"

#include <algorithm>

#include "importer/interpreter/failures.h"
#include "importer/interpreter/helper_call.h"
#include "importer/interpreter/inverse.h"
#include "importer/limits.h"

namespace spanlight {
namespace {

Attribute literal_in(const Node& node) {
  const Attribute* value = node.is("constant") ? node.attributes.find("value") : nullptr;
  return value ? *value : Attribute();
}

/// The steps that make a view, in order from its storage to the tensor.
std::vector<const ViewStep*> steps_to(const HeapTensor& tensor) {
  std::vector<const ViewStep*> steps;
  for (const ViewStep* step = tensor.view.get(); step; step = step->previous.get()) steps.push_back(step);
  std::reverse(steps.begin(), steps.end());
  return steps;
}

void count_items(const Heap& heap, const Attribute& value, uint64_t depth, uint64_t& count) {
  if (const auto* text = value.get_if<std::string>()) limits::kListLength.check(count += text->size());
  if (!heap.find_container(value) && !value.get_if<Attribute::List>()) return;
  limits::kNesting.check(depth);
  const Attribute::List& items = heap.items(value);
  limits::kListLength.check(count += items.size());
  for (const Attribute& item : items) count_items(heap, item, depth + 1, count);
}

}  // namespace

ViewStep::~ViewStep() {
  while (previous.use_count() == 1) previous = std::move(previous->previous);
}

Attribute Heap::add(std::variant<HeapTensor, Container> entry) {
  entries_.push_back(std::move(entry));
  return Operand{static_cast<uint32_t>(entries_.size() - 1)};
}

Attribute Heap::add_tensor(Value value, TensorKind kind, std::optional<Geometry> geometry) {
  const Builder& builder = regions_->builder();
  const TensorType& type = builder.type(value);
  HeapTensor tensor{.storage = static_cast<uint32_t>(storages_.size()),
                    .geometry = geometry ? *std::move(geometry) : Geometry::in_format(type.shape),
                    .dtype = type.dtype,
                    .kind = kind,
                    .value = value};
  storages_.push_back({.base = tensor, .known = literal_in(builder.producer(value))});
  return add(std::move(tensor));
}

Attribute Heap::add_known(const Attribute& number, DType dtype, TensorKind kind,
                          std::optional<SpanId> origin) {
  const HeapTensor tensor{.storage = static_cast<uint32_t>(storages_.size()), .dtype = dtype, .kind = kind};
  storages_.push_back({.base = tensor, .known = number, .origin = origin});
  return add(tensor);
}

Attribute Heap::add_weight(const SourceValue& weight, Geometry geometry, const Attribute* tied) {
  const HeapTensor made{.storage = tied ? tensor(*tied).storage : static_cast<uint32_t>(storages_.size()),
                        .geometry = std::move(geometry),
                        .dtype = weight.weight->type.dtype,
                        .weight = &weight};
  if (!tied) storages_.push_back({.base = made});
  return add(made);
}

Attribute Heap::add_view(const HeapTensor& parent, const std::vector<const Node*>& steps, Geometry geometry,
                         Value value) {
  HeapTensor view = parent;
  for (const Node* step : steps) view.view = std::make_shared<const ViewStep>(*step, view.view);
  view.geometry = std::move(geometry);
  view.dtype = regions_->builder().dtype(value);
  view.version = storages_.at(view.storage).base.version;
  view.value = value;
  if (view.view) view.kind = TensorKind::Tensor;
  if (view.view || view.version != parent.version) view.weight = nullptr;
  return add(std::move(view));
}

Attribute Heap::add_weight_view(const SourceValue& weight, const HeapTensor& storage,
                                const std::vector<const Node*>& steps, Geometry geometry) {
  HeapTensor view = storage;
  for (const Node* step : steps) view.view = std::make_shared<const ViewStep>(*step, view.view);
  view.geometry = std::move(geometry);
  view.weight = &weight;
  return add(std::move(view));
}

Attribute Heap::add_container(Container container) { return add(std::move(container)); }

const HeapTensor* Heap::find_tensor(const Attribute& value) const {
  const auto* reference = value.get_if<Operand>();
  return reference ? std::get_if<HeapTensor>(&entries_.at(reference->index)) : nullptr;
}

const Container* Heap::find_container(const Attribute& value) const {
  const auto* reference = value.get_if<Operand>();
  return reference ? std::get_if<Container>(&entries_.at(reference->index)) : nullptr;
}

const HeapTensor& Heap::tensor(const Attribute& value) const {
  const HeapTensor* found = find_tensor(value);
  if (!found) fail("a tensor was expected in place of ", flatten(value));
  return *found;
}

Container& Heap::container(const Attribute& value) {
  if (!find_container(value)) give_up("it changes a list or dict that the model holds as an attribute");
  return std::get<Container>(entries_.edit(value.get_if<Operand>()->index));
}

const Attribute::List& Heap::items(const Attribute& value) const {
  const Container* found = find_container(value);
  return found ? found->items : value.list();
}

void Heap::check_size_limits(const Attribute& value) const {
  uint64_t count = 0;
  count_items(*this, value, 1, count);
}

Attribute Heap::flatten(const Attribute& value) const {
  check_size_limits(value);
  return flatten_checked(value);
}

Attribute Heap::flatten_checked(const Attribute& value) const {
  if (!find_container(value) && !value.get_if<Attribute::List>()) return value;
  Attribute::List list;
  list.reserve(items(value).size());
  for (const Attribute& item : items(value)) list.push_back(flatten_checked(item));
  return list;
}

const Attribute* Heap::known(const Attribute& value) const {
  if (value.is_number()) return &value;
  const HeapTensor* found = find_tensor(value);
  if (!found || found->view) return nullptr;
  const Storage& held = storages_.at(found->storage);
  return held.known.is_number() && !held.is_invalid ? &held.known : nullptr;
}

const Grid* Heap::grid(const Attribute& value) const {
  const HeapTensor* found = find_tensor(value);
  return found && storages_.at(found->storage).grid ? &*storages_.at(found->storage).grid : nullptr;
}

void Heap::set_grid(const Attribute& tensor, const Grid& grid) {
  storages_.edit(this->tensor(tensor).storage).grid = grid;
}

Value Heap::read_storage(uint32_t index) {
  const Storage& held = storages_.at(index);
  Builder& builder = regions_->builder();
  if (held.base.weight) return regions_->weight(*held.base.weight);
  const bool is_at_hand = held.base.value && builder.contains(held.base.value->node);
  if (is_at_hand || !held.known.is_number()) return regions_->capture(held.base.value.value());
  const TemporaryStamp stamp(builder, held.origin.value_or(builder.stamp().spans.at(0)));
  return builder.literal(held.known, held.base.dtype);
}

Value Heap::read(const Attribute& tensor) {
  const HeapTensor& found = this->tensor(tensor);
  const Storage& held = storages_.at(found.storage);
  if (held.is_invalid) give_up("whether a write reaches this tensor depends on the path that a run takes");
  if (held.grid && !may_read_codes_)
    throw NeedsQuantizedTensors("one is an output, or passes through a branch or a loop", std::nullopt);
  const bool is_current = found.version == held.base.version;
  if (is_current && found.weight) return regions_->weight(*found.weight);
  if (is_current && found.view) return regions_->capture(found.value.value());
  Value value = read_storage(found.storage);
  for (const ViewStep* step : steps_to(found)) value = replay(*step, value);
  return value;
}

std::vector<Value> Heap::operands_of(const ViewStep& step, Value before) {
  std::vector<Value> operands = step.node.inputs;
  operands[0] = before;
  for (Value& operand : operands) operand = regions_->capture(operand);
  return operands;
}

Value Heap::replay(const ViewStep& step, Value before) {
  Node node = step.node;
  node.inputs = operands_of(step, before);
  for (Result& result : node.results) result.equals.clear();
  const TemporaryStamp stamp(regions_->builder(), step.node.home());
  return regions_->builder().add(step.node.op_name(), std::move(node)).value();
}

void Heap::write(const Attribute& tensor, Value value) { write(tensor, value, this->tensor(tensor).storage); }

void Heap::write(const Attribute& tensor, Value value, uint32_t origin) {
  const uint32_t index = this->tensor(tensor).storage;
  auto& written = std::get<HeapTensor>(entries_.edit(tensor.get_if<Operand>()->index));
  Storage& held = storages_.edit(index);
  const std::vector<const ViewStep*> steps = steps_to(written);
  // The old contents before each step, made only as far as an inverse needs them.
  std::vector<Value> old;
  Value whole = value;
  for (size_t at = steps.size(); at-- > 0;) {
    const Shape& before = at > 0 ? steps[at - 1]->node.type().shape : held.base.geometry.shape;
    whole = invert_view(regions_->builder(), steps[at]->node, before, whole, [&] {
      if (old.empty()) old.push_back(read_storage(index));
      while (old.size() <= at) old.push_back(replay(*steps[old.size() - 1], old.back()));
      return operands_of(*steps[at], old[at]);
    });
  }
  const Node& producer = regions_->builder().producer(whole);
  const Shape& shape = producer.results.at(whole.index).type.shape;
  if (shape != held.base.geometry.shape) {
    held.base.geometry = Geometry::in_format(shape);
    written.geometry = held.base.geometry;
  }
  held.known = literal_in(producer);
  held.base.value = whole;
  for (const SourceValue* weight : {held.base.weight, written.weight}) {
    if (weight) regions_->note_write(*weight, index);
  }
  held.base.weight = nullptr;
  written.value = value;
  written.weight = nullptr;
  written.version = ++held.base.version;
  for (const uint32_t alias : held.possible_aliases) invalidate(alias);
  for (const SizeDependentAlias& alias : std::vector(held.size_dependent_aliases)) {
    if (this->tensor(alias.other).storage != origin) propagate_write(alias, index);
  }
}

/// Sets the other tensor to `where(numel <= most_elements, written contents, its old contents)`.
void Heap::propagate_write(const SizeDependentAlias& alias, uint32_t written) {
  Builder& builder = regions_->builder();
  const auto call = [&](const char* op, const std::vector<std::pair<const char*, Value>>& operands,
                        const TensorType& type) {
    return add_helper_call(builder, op, operands, type,
                           "whether a write reaches a tensor depends on its size");
  };
  try {
    const Value own = read(alias.own);
    const Value old = read(alias.other);
    const TensorType& type = builder.type(old);
    const Value count = call("aten::numel", {{"self", own}}, {DType::Int64, {}, {}});
    const Value is_shared = builder.op("le", {count, builder.literal(alias.most_elements, DType::Int64)});
    const Value shared = call("aten::reshape_as", {{"self", own}, {"other", old}}, type);
    write(alias.other,
          call("aten::where.self", {{"condition", is_shared}, {"self", shared}, {"other", old}}, type),
          written);
  } catch (const Unconvertible&) {
    invalidate(tensor(alias.other).storage);
  }
}

void Heap::rebind(const Attribute& tensor, const Attribute& other) {
  require(find_tensor(tensor) != nullptr, "it changes the shape of something that is not a tensor");
  entries_.edit(tensor.get_if<Operand>()->index) = HeapTensor(this->tensor(other));
}

Attribute Heap::base_of(uint32_t storage) { return add(storages_.at(storage).base); }

std::vector<uint32_t> Heap::possible_storages(uint32_t storage) const {
  std::vector<uint32_t> group = storages_.at(storage).possible_aliases;
  group.push_back(storage);
  return group;
}

void Heap::invalidate_as_in(const Heap& later) {
  for (const size_t index : storages_.unshared_with(later.storages_)) {
    if (later.storages_.at(index).is_invalid) invalidate(index);
  }
}

void Heap::mark_possible_aliases(uint32_t left, uint32_t right) {
  for (const uint32_t member : possible_storages(right)) {
    const std::vector<uint32_t>& marked = storages_.at(left).possible_aliases;
    if (member == left || std::find(marked.begin(), marked.end(), member) != marked.end()) continue;
    storages_.edit(left).possible_aliases.push_back(member);
    storages_.edit(member).possible_aliases.push_back(left);
  }
}

void Heap::mark_size_dependent_aliases(const Attribute& original, const Attribute& copy,
                                       int64_t most_elements) {
  // Entries of their own, which no `rebind` changes.
  const Attribute first = add(tensor(original));
  const Attribute second = add(tensor(copy));
  storages_.edit(tensor(first).storage).size_dependent_aliases.push_back({first, second, most_elements});
  storages_.edit(tensor(second).storage).size_dependent_aliases.push_back({second, first, most_elements});
}

std::vector<uint32_t> Heap::written_since(const Heap& earlier) const {
  for (const size_t index : entries_.unshared_with(earlier.entries_)) {
    const auto* before = std::get_if<Container>(&earlier.entries_.at(index));
    if (before && *before != std::get<Container>(entries_.at(index))) {
      give_up("a list or dict changes under a condition that is known only at run time");
    }
  }
  std::vector<uint32_t> written;
  for (const size_t index : storages_.unshared_with(earlier.storages_)) {
    const Storage& now = storages_.at(index);
    const Storage& before = earlier.storages_.at(index);
    if (now.base.version != before.base.version) written.push_back(index);
  }
  return written;
}

}  // namespace spanlight
