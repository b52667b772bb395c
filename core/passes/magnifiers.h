// Finds the ops that can turn a rounding error into a large one, for the passes that change how a product
// rounds.
//
// Any way of summing tips a value that happens to lie near a threshold. But where a sum is exactly 0 or a
// whole number, or equals its neighbour, every such element is tipped at once. So each of these ops marks its
// operands, and the marks travel backwards through the graph until an op blunts them.
#pragma once

#include <array>
#include <cstdint>
#include <unordered_map>

#include "core/ir/graph.h"
#include "core/passes/channel_axes.h"

namespace spanlight {

enum class Magnifier : uint8_t {
  // These reach back to the nearest product. Before that, it is enough that zeros and whole numbers stay
  // exact.
  Step,     ///< A jump: sign, floor, a comparison, a cast to integers.
  Pole,     ///< An infinite slope at 0: log, sqrt, a divisor.
  Length,   ///< A pole after a reduction, as in the division of a pixel by its length.
  Unknown,  ///< An op that LibTorch runs.
  // These reach through products, since a constant region stays constant in them.
  Tie,     ///< A choice among pixels that may be equal: argmax, a sort, a comparison of two results.
  Spread,  ///< A norm or variance of a row that may be constant.
};

class Magnifiers {
 public:
  /// Takes in the graph's regions, and points into it.
  explicit Magnifiers(const Graph& graph);

  /// An op of that kind which the node's result reaches, or null.
  const Node* find(const Node& node, Magnifier kind) const;
  /// A step, a pole or an unknown op, before which a product must sum plainly.
  const Node* find_against_any_method(const Node& product) const;

 private:
  static constexpr size_t kKinds = static_cast<size_t>(Magnifier::Spread) + 1;

  struct Marks {
    std::array<const Node*, kKinds> readers{};
    const Node*& operator[](Magnifier kind) { return readers.at(static_cast<size_t>(kind)); }
  };

  Marks marks_of(Value value) const;
  /// Tells whether the value got a kind that it lacked.
  bool mark(Value value, const Marks& marks);
  void visit(const Graph& graph);
  void visit_control(const Node& node);
  Marks passed_back(const Graph& graph, const Node& node) const;
  void add_own_marks(const Graph& graph, const Uses& uses, const Node& node, size_t operand,
                     Marks& marks) const;
  bool orders_channels(const Graph& graph, const Node& node) const;

  ChannelAxes channel_axes_;
  std::unordered_map<Value, Marks> marks_;
};

}  // namespace spanlight
