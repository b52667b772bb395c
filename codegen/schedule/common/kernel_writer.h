// What all schedules share: a kernel's buffers, and the code for one element of any value in its body.
#pragma once

#include <cstddef>
#include <functional>
#include <unordered_map>
#include <vector>

#include "codegen/loops/builder.h"
#include "core/runtime/device.h"

namespace spanlight::codegen {

/// An element of a tensor, or one for each lane of a vector.
struct Point {
  Coordinates at;
  /// The lanes that count. The coordinates of the others may lie outside the tensor.
  Expr mask;
};

/// The nodes that need loops of their own: none in a map, and several in a chain.
std::vector<const Node*> anchors_of(const Graph& body);
/// Whether the value is the node's, or is computed from it.
bool depends_on(const Graph& body, Value value, const Node& source);
/// The point of an operand of `shape` that broadcasts to `point`.
Point broadcast_source(const Point& point, const Shape& shape);

class KernelWriter {
 public:
  explicit KernelWriter(const KernelSource& source, DType widest_float = DType::Float64);

  ProgramBuilder& builder() { return builder_; }
  /// What running values of float32 are kept in: float64, where the processor has it.
  DType widest_float() const { return widest_float_; }
  const Graph& body() const { return *body_; }
  const TensorType& type(Value value) const { return body_->type(value); }
  Value output() const { return destination_; }
  const TensorType& output_type() const { return type(destination_); }
  Point point(Coordinates at) { return {std::move(at), builder_.truth(true)}; }

  /// Keeps a part of a value in the task's own memory, laid out as `part`. `within` gives the place there.
  void hold(Value value, const TensorType& part, std::function<Coordinates(const Coordinates&)> within,
            AddressSpace space = AddressSpace::Private);
  /// Keeps all of a value in memory that every task shares.
  void hold_whole(Value value);
  /// Makes a held value the output for now. Until this is called, that is the body's.
  void aim_at(Value value) { destination_ = value; }

  /// Whether it is an input or held. The next three are for such values and the output.
  bool is_in_memory(Value value) const { return places_.contains(value) && value != destination_; }
  Expr address(Value value);
  Index offset(Value value, const Coordinates& at) const;
  const TensorType& stored_type(Value value) const { return place_of(value).type; }

  /// Inlines the elementwise and movement nodes between the inputs and `value`.
  Expr element(Value value, const Point& point);
  /// Where a gather reads or a scatter writes in its first operand, for a point of the indexed shape. An
  /// index out of range is recorded and replaced by 0.
  Point indexed(const Node& node, size_t first_index, const Point& point);

  Expr load_output(const Point& point);
  void store_output(const Point& point, Expr value);
  /// An element of a later value, given that of the anchor's result.
  Expr element_after(const Node& anchor, const Point& point, Expr value, Value later);
  /// Applies the epilogue to an element of the anchor's result, and stores it.
  void finish_element(const Node& anchor, const Point& point, Expr value);

 private:
  struct Known {
    Point point;
    Expr value;
  };

  struct Place {
    size_t buffer = 0;
    TensorType type;
    /// Absent where the buffer holds all of the value.
    std::function<Coordinates(const Coordinates&)> within;
  };

  const Place& place_of(Value value) const;
  Expr compute(const Node& node, const Point& point);
  Index checked(const Node& node, int64_t axis, Expr index, Expr mask);

  const Graph* body_;
  DType widest_float_;
  ProgramBuilder builder_;
  std::unordered_map<Value, Place> places_;
  Value destination_;
  std::unordered_map<NodeId, std::vector<Known>> known_;
};

}  // namespace spanlight::codegen
