// A root and its negative differ only in the sign of the odd powers, so each pair shares its arithmetic.
#include "codegen/schedule/cpu/winograd_transforms.h"

#include <cmath>

#include "codegen/loops/operations.h"
#include "core/ops/winograd.h"

namespace spanlight::codegen {
namespace {

int64_t tile_of(const std::vector<Expr>& line) { return std::ssize(line) - kWinogradTaps + 1; }

/// `sum + factor * x`
Expr add_multiple(Expr sum, double factor, Expr x) {
  if (std::abs(factor) == 1) return factor > 0 ? sum + x : sum - x;
  // A negated operand folds into the instruction, where a negated constant would take another register.
  return multiply_add(factor > 0 ? x : apply(Opcode::Negate, {x}), x.like(std::abs(factor)), sum);
}

/// Multiplies out x^shift and (x² - r²) for each root r but `spared`, and puts input i in the place of x^i.
Expr vanishing(const std::vector<Expr>& inputs, size_t shift, double spared = 0) {
  std::vector<double> descending{1};
  for (const double root : winograd_roots(tile_of(inputs))) {
    if (root == spared) continue;
    descending.push_back(0);
    for (size_t index = descending.size(); --index > 0;)
      descending[index] -= root * root * descending[index - 1];
  }
  const size_t highest = shift + (2 * (descending.size() - 1));
  Expr sum = inputs[highest];
  for (size_t index = 1; index < descending.size(); ++index)
    sum = add_multiple(sum, descending[index], inputs[highest - (2 * index)]);
  return sum;
}

}  // namespace

std::vector<Expr> winograd_points(const std::vector<Expr>& inputs) {
  std::vector<Expr> points{vanishing(inputs, 0)};
  for (const double root : winograd_roots(tile_of(inputs))) {
    const Expr even = vanishing(inputs, 2, root);
    const Expr odd = vanishing(inputs, 1, root);
    points.push_back(add_multiple(even, root, odd));
    points.push_back(add_multiple(even, -root, odd));
  }
  points.push_back(vanishing(inputs, 1));
  return points;
}

std::vector<Expr> winograd_outputs(const std::vector<Expr>& points) {
  const int64_t tile = tile_of(points);
  const std::vector<double> roots = winograd_roots(tile);
  std::vector<Expr> outputs;
  for (int64_t power = 0; power < tile; ++power) {
    const auto pair = [&](size_t root) {
      return add_multiple(points[1 + (2 * root)], power % 2 == 0 ? 1 : -1, points[2 + (2 * root)]);
    };
    // The point 0 counts only in the first output, and infinity only in the last.
    const bool is_outer = power == 0 || power == tile - 1;
    Expr sum =
        is_outer ? points[power == 0 ? 0 : tile + 1] : pair(0) * points[0].like(std::pow(roots[0], power));
    for (size_t root = is_outer ? 0 : 1; root < roots.size(); ++root)
      sum = add_multiple(sum, std::pow(roots[root], power), pair(root));
    outputs.push_back(sum);
  }
  return outputs;
}

}  // namespace spanlight::codegen
