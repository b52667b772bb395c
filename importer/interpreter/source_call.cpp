#include "importer/interpreter/source_call.h"

#include <algorithm>

namespace spanlight {
namespace {

std::string reason_to_refuse(const SourceNode& node, const aten::OpCall& converted, aten::Gives gives) {
  if (gives == aten::Gives::Number || node.target.starts_with("operator::"))
    return "it computes a Python number";
  if (!node.target.starts_with("aten::")) return cat(node.target, " is no op of ATen's");
  if (gives == aten::Gives::StorageView) return "it reads the memory beneath its operand";
  if (converted.was_saved_in_training()) return "it was saved in training mode";
  if (!converted.writes().empty()) return "it updates its statistics";
  return {};
}

Attribute as_operands(const Heap& heap, const aten::OpCall& converted, const Attribute& value,
                      SourceCall& record) {
  if (const auto* list = value.get_if<Attribute::List>()) {
    Attribute::List items;
    for (const Attribute& item : *list) items.push_back(as_operands(heap, converted, item, record));
    return items;
  }
  const HeapTensor* tensor = heap.find_tensor(value);
  if (!tensor) return value;
  const Attribute* known = heap.known(value);
  if (tensor->kind != TensorKind::Tensor) {
    if (known) return *known;
    // It would arrive as a tensor, which takes part in type promotion as a number does not.
    if (record.refusal.empty()) record.refusal = "it takes a Python number that is known only at run time";
  }
  SourceOperand operand{tensor->type(), converted.contents_read(value), known ? *known : Attribute()};
  record.operands.push_back(std::move(operand));
  return Operand{static_cast<uint32_t>(record.operands.size() - 1)};
}

}  // namespace

SourceCall record_call(const Heap& heap, const Invocation& call, const aten::OpCall& converted,
                       aten::Gives gives) {
  SourceCall record{.call = {{"target", call.node.target}, {"overload", call.node.overload}},
                    .refusal = reason_to_refuse(call.node, converted, gives)};
  for (const auto& [name, value] : call.arguments) {
    const bool is_device = name == "device" && !value.is_none();
    record.call.set(argument_key(name), is_device ? "cpu" : as_operands(heap, converted, value, record));
  }
  return record;
}

void record_return(SourceCall& record, const Builder& builder, std::optional<Value> value) {
  const auto is_same = [&](const SourceOperand& operand) { return operand.value == value; };
  const bool is_computed = value && !builder.producer(*value).is("constant") &&
                           !builder.producer(*value).is("input") &&
                           std::none_of(record.operands.begin(), record.operands.end(), is_same);
  record.returns.push_back(is_computed ? value : std::nullopt);
}

}  // namespace spanlight
