// Converts `prim::If` and `torch.cond`.
//
// A condition that is known picks its arm, and leaves no node. Otherwise each arm is interpreted in a region
// of its own, from the same snapshot of the heap, and the two outcomes are joined as by phi nodes: whatever
// differs between them, be it a result or a storage that either arm wrote, becomes a result of the `if` node.
// An arm that raises an exception becomes an assertion that the other arm is taken.
#include <algorithm>
#include <array>
#include <set>

#include "core/ops/assertion.h"
#include "importer/interpreter/assertions.h"
#include "importer/interpreter/control.h"

namespace spanlight {
namespace {

/// One side of a branch, after it ran in its own region.
struct Arm {
  Region region;
  Heap heap;
  Attribute::List results;
  /// What it gives to the `if` node.
  Attribute::List passed;
};

/// What a value is after a branch: what it was before, a result of the `if` node, or a list.
struct Merged {
  Attribute shared;
  std::optional<size_t> result;
  std::optional<std::vector<Merged>> items;
};

/// Joins the two arms of a branch whose condition only a run tells.
class Join {
 public:
  Join(Interpreter& interpreter, const Checkpoint& before, Arm first, Arm second)
      : interpreter_(interpreter), before_(before), arms_{std::move(first), std::move(second)} {}

  Attribute::List run(const SourceNode& source, const Attribute& condition) {
    for (const Arm& arm : arms_) arm.heap.check_size_limits(arm.results);
    const Merged merged = merge(arms_[0].results, arms_[1].results);
    const size_t returned = types_.size();
    std::set<uint32_t> written;
    for (const Arm& arm : arms_) {
      for (const uint32_t storage : arm.heap.written_since(before_.heap())) written.insert(storage);
    }
    for (const uint32_t storage : written)
      add_result(arms_[0].heap.base_of(storage), arms_[1].heap.base_of(storage));
    const bool asserts = std::ranges::any_of(
        arms_, [](const Arm& arm) { return holds_assertion(arm.region.builder.nodes()); });
    if (types_.empty() && !asserts) return interpreter_.heap().items(rebuild(merged, {}));

    std::vector<RegionBody> bodies;
    for (Arm& arm : arms_) bodies.push_back(finish(arm));
    const Node& node = add_control_node(interpreter_, source, "if", {as_condition(interpreter_, condition)},
                                        std::move(bodies), types_);
    Heap& heap = interpreter_.heap();
    for (const Arm& arm : arms_) heap.invalidate_as_in(arm.heap);
    auto next = static_cast<uint32_t>(returned);
    for (const uint32_t storage : written) heap.write(heap.base_of(storage), node.value(next++));
    Attribute::List received;
    for (uint32_t index = 0; index < returned; ++index) {
      received.push_back(from_ir_value(heap, node.value(index), types_[index], passed_tensor(index)));
      mark_aliases(received);
    }
    return heap.items(rebuild(merged, received));
  }

 private:
  /// Whether both arms give something that was there before.
  bool is_shared(const Attribute& first, const Attribute& second) const {
    if (first != second || first.get_if<Attribute::List>()) return false;
    const auto* reference = first.get_if<Operand>();
    return !reference || before_.heap().holds(*reference);
  }

  static bool is_sequence(const Heap& heap, const Attribute& value) {
    const Container* container = heap.find_container(value);
    return container ? !container->is_dict : value.get_if<Attribute::List>() != nullptr;
  }

  Merged merge(const Attribute& first, const Attribute& second) {
    if (is_shared(first, second)) return {.shared = first};
    const bool has_first = !is_uninitialized(first);
    const bool has_second = !is_uninitialized(second);
    const Attribute& present = has_first ? first : second;
    const Heap& heap = arms_[has_first ? 0 : 1].heap;
    const bool is_set_by_one_arm = !has_first || !has_second;
    if (is_set_by_one_arm && is_shared(present, present)) return {.shared = present};
    if (!is_sequence(heap, present)) return add_result(first, second);

    const size_t count = heap.items(present).size();
    const bool has_same_length =
        is_sequence(arms_[1].heap, second) && arms_[1].heap.items(second).size() == count;
    if (has_second && !has_same_length) give_up("the length of a list depends on the path that a run takes");
    std::vector<Merged> items;
    for (size_t index = 0; index < count; ++index) {
      items.push_back(merge(has_first ? arms_[0].heap.items(first)[index] : first,
                            has_second ? arms_[1].heap.items(second)[index] : second));
    }
    return {.items = std::move(items)};
  }

  /// Gives the `if` node one more result, which is `first` or `second`.
  Merged add_result(const Attribute& first, const Attribute& second) {
    const auto left =
        is_uninitialized(first) ? passed_type(arms_[1].heap, second) : passed_type(arms_[0].heap, first);
    const auto right = is_uninitialized(second) ? left : passed_type(arms_[1].heap, second);
    if (!left || !right)
      give_up("a value that is neither a tensor nor a number depends on the path that a run takes");
    types_.push_back(common_type(*left, *right));
    arms_[0].passed.push_back(first);
    arms_[1].passed.push_back(second);
    return {.result = types_.size() - 1};
  }

  /// What an arm gives for a result; null where neither gives a tensor.
  const HeapTensor* passed_tensor(size_t index) const {
    const HeapTensor* first = arms_[0].heap.find_tensor(arms_[0].passed[index]);
    const HeapTensor* second = arms_[1].heap.find_tensor(arms_[1].passed[index]);
    check_strides_agree(interpreter_, first, second);
    return first ? first : second;
  }

  RegionBody finish(Arm& arm) {
    const SpanId span = arm.region.span;
    interpreter_.regions().reopen(std::move(arm.region));
    interpreter_.regions().stamp(span);
    interpreter_.heap() = arm.heap;
    std::vector<Value> outputs;
    for (size_t index = 0; index < types_.size(); ++index)
      outputs.push_back(to_ir_value(interpreter_, arm.passed[index], types_[index].type));
    RegionBody body{interpreter_.regions().close(), std::move(outputs)};
    before_.restore();
    return body;
  }

  /// The last result may share memory with an earlier one, or with a tensor that was there before.
  void mark_aliases(const Attribute::List& received) {
    Heap& heap = interpreter_.heap();
    const size_t last = received.size() - 1;
    const uint32_t result = heap.tensor(received[last]).storage;
    for (const Arm& arm : arms_) {
      const HeapTensor* given = arm.heap.find_tensor(arm.passed[last]);
      if (!given) continue;
      for (const uint32_t storage : arm.heap.possible_storages(given->storage)) {
        if (storage < before_.heap().storage_count()) heap.mark_possible_aliases(result, storage);
        for (size_t index = 0; index < last; ++index) {
          const HeapTensor* other = arm.heap.find_tensor(arm.passed[index]);
          if (other && other->storage == storage)
            heap.mark_possible_aliases(result, heap.tensor(received[index]).storage);
        }
      }
    }
  }

  Attribute rebuild(const Merged& merged, const Attribute::List& received) {
    if (merged.result) return received.at(*merged.result);
    if (!merged.items) return merged.shared;
    Container list;
    for (const Merged& item : *merged.items) list.items.push_back(rebuild(item, received));
    return interpreter_.heap().add_container(std::move(list));
  }

  Interpreter& interpreter_;
  const Checkpoint& before_;
  std::array<Arm, 2> arms_;
  std::vector<ForeignValue> types_;
};

Attribute::List branch(Interpreter& interpreter, const SourceNode& node, const Attribute& condition,
                       const Attribute::List& operands) {
  if (const Attribute* known = interpreter.heap().known(condition)) {
    return interpreter.run(node.blocks.at(known->number() != 0 ? 0 : 1), operands);
  }
  const Checkpoint before(interpreter);
  std::vector<Arm> arms;
  for (size_t index = 0; index < 2; ++index) {
    interpreter.regions().open(node.span);
    try {
      Attribute::List results = interpreter.run(node.blocks.at(index), operands);
      arms.push_back({interpreter.regions().close(), interpreter.heap(), std::move(results), {}});
      before.restore();
    } catch (const Located<Raised>& raised) {
      // A run that gives an answer takes the other arm.
      before.restore();
      interpreter.regions().stamp(raised.span);
      const aten::Term takes_first(interpreter.builder(), as_condition(interpreter, condition));
      add_assertion(interpreter.builder(), (index == 0 ? ~takes_first : takes_first).value(),
                    raised.cause.what());
      return interpreter.run(node.blocks.at(1 - index), operands);
    }
  }
  return Join(interpreter, before, std::move(arms[0]), std::move(arms[1])).run(node, condition);
}

}  // namespace

std::optional<Attribute::List> call_branch(Interpreter& interpreter, const SourceNode& node) {
  if (node.target == "prim::If") {
    require(!node.arguments.empty(), "it has no condition");
    return branch(interpreter, node, interpreter.resolve(node.arguments.begin()->value), {});
  }
  if (node.target != "higher_order::cond") return std::nullopt;
  return branch(interpreter, node, interpreter.resolve(node.arguments["pred"]),
                interpreter.resolve(node.arguments["operands"]).list());
}

}  // namespace spanlight
