// What branches and loops share: going back on an attempt, and passing values through regions.
#pragma once

#include <memory>
#include <vector>

#include "importer/interpreter/calls.h"

namespace spanlight {

/// The interpreter's state at one moment.
class Checkpoint {
 public:
  explicit Checkpoint(Interpreter& interpreter)
      : interpreter_(&interpreter),
        heap_(interpreter.heap()),
        depth_(interpreter.regions().depth()),
        size_(interpreter.builder().size()) {}

  const Heap& heap() const { return heap_; }
  /// Goes back to the heap and the open regions of that moment.
  void restore() const {
    interpreter_->regions().unwind(depth_);
    interpreter_->heap() = heap_;
  }
  /// Restores that moment, and drops the nodes made since.
  void roll_back() const {
    restore();
    interpreter_->builder().truncate(size_);
  }

 private:
  Interpreter* interpreter_;
  Heap heap_;
  size_t depth_;
  size_t size_;
};

bool is_uninitialized(const Attribute& value);
/// The type in which a tensor or a number crosses a region's border; absent for anything else.
std::optional<ForeignValue> passed_type(const Heap& heap, const Attribute& value);
/// The type that covers both, with unknown sizes where they differ. Gives up where there is none.
ForeignValue common_type(const ForeignValue& left, const ForeignValue& right);
/// A tensor's contents or a number's literal. An uninitialized value becomes zeros of `type`.
Value to_ir_value(Interpreter& interpreter, const Attribute& value, const TensorType& type);
/// A tensor or a number as the 0-d bool that a control node tests.
Value as_condition(Interpreter& interpreter, const Attribute& value);
/// The heap's tensor or number for what a region or a control node gives, with the strides of `like` unless
/// that is null.
Attribute from_ir_value(Heap& heap, Value value, const ForeignValue& type, const HeapTensor* like);
/// Gives up where two values of one variable differ in their strides, and the model's answer may rest on
/// them. Either may be null.
void check_strides_agree(Interpreter& interpreter, const HeapTensor* first, const HeapTensor* second);

/// A finished region and its outputs.
struct RegionBody {
  Region region;
  std::vector<Value> outputs;
};

/// Adds an `if` or `while` node, whose operands are `leading` and then whatever its regions capture.
const Node& add_control_node(Interpreter& interpreter, const SourceNode& source, OpName op,
                             std::vector<Value> leading, std::vector<RegionBody> bodies,
                             const std::vector<ForeignValue>& results);

}  // namespace spanlight
