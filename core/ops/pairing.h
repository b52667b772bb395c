// A product that trades some multiplications for additions, by Winograd's identity for inner products:
//
//     x0 w0 + x1 w1  =  (x0 + w1)(x1 + w0) - x0 x1 - w0 w1
//
// What it takes off, the *excess*, is summed once for each row of x and each column of w. The first two of
// every three terms make such a pair, which gives the adders as much work as the multipliers.
//
// This rounds like a plain sum only where x and w are of one size. So powers of two bring each row and column
// of the weight, and each row of x, to a root mean square near 1. In half of the pairs, one row's scale is
// negative, so that the excess of positive numbers does not pile up. The weight's scales, the columns' excess
// and marks on the pairs are the product's last operand, its *balance*.
//
// In a convolution, a row is a pixel's window with the channels innermost, and a column is a filter.
#pragma once

#include <cstdint>
#include <string_view>

#include "core/ir/graph.h"

namespace spanlight {

/// Terms from one pair to the next. Those past the last whole step are summed plainly.
inline constexpr int64_t kPairStep = 3;
/// In place of the excess of a column that must be summed plainly.
inline constexpr double kPlainColumn = 0x1p100;

/// Where the parts of a balance start. The scales of the weight's rows come first.
struct BalanceParts {
  int64_t depth = 0;
  int64_t columns = 0;

  int64_t column_scales() const { return depth; }
  int64_t column_excess() const { return depth + columns; }
  /// For each term, 1 if it is the first of a pair and otherwise 0.
  int64_t marks() const { return depth + (2 * columns); }
  int64_t size() const { return marks() + depth; }
  int64_t pairs() const { return depth / kPairStep; }
};

/// For a matmul's [K,N] or a convolution's [O,C,H,W].
inline BalanceParts balance_parts(const Shape& weight) {
  if (weight.size() == 2) return {weight[0], weight[1]};
  return {weight[1] * weight[2] * weight[3], weight[0]};
}

inline bool is_paired(const Node& node) {
  return node.is("conv2d") ? node.attributes.find("paired") != nullptr
                           : node.is("matmul") && node.inputs.size() > 2;
}

/// The attribute `folded` of the scaled weight and of the balance, whose definitions start with the weight.
inline constexpr std::string_view kBalanced = "balanced";

inline bool is_balanced(const Node& constant) {
  const Attribute* folded = constant.attributes.find("folded");
  return folded != nullptr && folded->text() == kBalanced;
}

}  // namespace spanlight
