// What all schedules share: a kernel's buffers, and the code for one element of any value in its body.
#pragma once

#include <cstddef>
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

/// The node that decides the schedule; null for a map.
const Node* anchor_of(const Graph& body);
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
  const TensorType& output_type() const { return type(body_->outputs().front()); }
  Point point(Coordinates at) { return {std::move(at), builder_.truth(true)}; }
  /// The buffer of an `input` node.
  Expr address(Value input);

  /// Inlines the elementwise and movement nodes between the inputs and `value`.
  Expr element(Value value, const Point& point);
  /// Where a gather reads or a scatter writes in its first operand, for a point of the indexed shape. An
  /// index out of range is recorded and replaced by 0.
  Point indexed(const Node& node, size_t first_index, const Point& point);

  Expr load_output(const Point& point);
  void store_output(const Point& point, Expr value);
  /// Applies the epilogue to an element of the anchor's result, and stores it.
  void finish_element(const Node& anchor, const Point& point, Expr value);

 private:
  struct Known {
    Point point;
    Expr value;
  };

  Expr compute(const Node& node, const Point& point);
  Index checked(const Node& node, int64_t axis, Expr index, Expr mask);

  const Graph* body_;
  DType widest_float_;
  ProgramBuilder builder_;
  std::unordered_map<NodeId, size_t> buffers_;
  size_t output_ = 0;
  std::unordered_map<NodeId, std::vector<Known>> known_;
};

}  // namespace spanlight::codegen
