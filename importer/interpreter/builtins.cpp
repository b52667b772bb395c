#include "importer/interpreter/builtins.h"

#include "importer/interpreter/calls.h"

namespace spanlight {

int64_t BuiltinCall::integer(size_t index) const {
  const Attribute* number = heap.known(arguments.at(index));
  if (!number) give_up("it needs a number that is known only at run time");
  return number->integer();
}

bool BuiltinCall::is_container(size_t index) const {
  return index < arguments.size() &&
         (heap.find_container(arguments[index]) || arguments[index].get_if<Attribute::List>());
}

Attribute BuiltinCall::list(Attribute::List items) const {
  check_growth(0, items.size());
  return heap.add_container({.items = std::move(items)});
}

void BuiltinCall::check_growth(uint64_t size, uint64_t added) const {
  constexpr uint64_t kItemsInAStep = 8;
  limits::kListLength.check(size + added);
  interpreter.count_steps(added / kItemsInAStep);
}

std::string python_text(const Heap& heap, const Attribute& value) {
  heap.check_size_limits(value);
  if (const auto* text = value.get_if<std::string>()) return *text;
  if (const auto* flag = value.get_if<bool>()) return *flag ? "True" : "False";
  if (value.is_none()) return "None";
  if (const HeapTensor* tensor = heap.find_tensor(value))
    return tensor->kind == TensorKind::Number ? "…" : to_string(tensor->type());
  if (!heap.find_container(value) && !value.get_if<Attribute::List>()) return to_string(value);
  std::vector<std::string> parts;
  for (const Attribute& item : heap.items(value)) parts.push_back(python_text(heap, item));
  return cat('[', join(parts, ", "), ']');
}

std::optional<Attribute::List> call_builtin(Interpreter& interpreter, const SourceNode& node) {
  static const auto table = [] {
    std::unordered_map<std::string, Builtin> by_name;
    for (auto* family : {assertion_builtins, container_builtins, query_builtins}) {
      for (const Builtin& builtin : family()) {
        for (const std::string& name : split(builtin.names, ' ')) by_name.emplace(name, builtin);
      }
    }
    return by_name;
  }();
  const auto found = table.find(node.target);
  if (found == table.end()) return std::nullopt;
  BuiltinCall call{interpreter, interpreter.heap(), node, {}};
  for (const NamedAttribute& argument : node.arguments)
    call.arguments.push_back(interpreter.resolve(argument.value));
  const BuiltinResult answer = found->second.evaluate(call);
  if (!answer) return std::nullopt;
  // Tuples and strings are held by value, so a few calls can double one again and again.
  if (!answer->get_if<Operand>()) call.heap.check_size_limits(*answer);
  if (!node.target.ends_with("Unpack")) return Attribute::List{*answer};
  const Attribute::List& items = call.heap.items(*answer);
  require(items.size() == node.results.size(), "it cannot unpack ", items.size(), " values into ",
          node.results.size());
  return items;
}

}  // namespace spanlight
