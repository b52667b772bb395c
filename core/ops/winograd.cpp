#include "core/ops/winograd.h"

#include <algorithm>
#include <array>

#include "core/ops/op.h"
#include "core/support/error.h"

namespace spanlight {

int64_t winograd_tile(const Attributes& convolution) {
  const Attribute* tile = convolution.find("winograd");
  return tile != nullptr ? tile->integer() : 0;
}

std::vector<double> winograd_roots(int64_t tile) {
  require(tile == 2 || tile == 4, "its Winograd tile is ", tile, ", not 2 or 4");
  // Roots on both sides of 1 keep all powers near 1, and round far less than the textbook's 1 and 2. These
  // have so few bits that the transforms of the input and the output have exact coefficients.
  return tile == 2 ? std::vector{1.0} : std::vector{0.625, 1.5};
}

std::vector<double> winograd_filter_matrix(int64_t tile, int64_t points) {
  require(points == winograd_point_count(tile) || (tile == 2 && points == kIndependentPoints),
          "Winograd's tile of ", tile, " cannot have its filters at ", points, " points");
  std::vector<double> line{0};
  for (const double root : winograd_roots(tile)) line.insert(line.end(), {root, -root});
  // Along one axis: a point's powers, over the denominator of its Lagrange polynomial.
  std::vector<std::array<double, kWinogradTaps>> rows;
  for (const double point : line) {
    double denominator = 1;
    for (const double other : line) denominator *= other == point ? 1 : point - other;
    rows.push_back({1 / denominator, point / denominator, point * point / denominator});
  }
  rows.push_back({0, 0, 1});
  if (points == kIndependentPoints) rows.erase(rows.begin() + (std::ranges::find(line, -1.0) - line.begin()));

  std::vector<double> matrix;
  for (const auto& down : rows) {
    for (const auto& across : rows) {
      for (const double vertical : down) {
        for (const double horizontal : across) matrix.push_back(vertical * horizontal);
      }
    }
  }
  return matrix;
}

int64_t performed_flops(const Graph& graph, const Node& node) {
  const int64_t tile = node.is("conv2d") ? winograd_tile(node.attributes) : 0;
  if (tile == 0) return flops(graph, node);
  const Shape& shape = node.type().shape;
  const int64_t tiles = shape[0] * winograd_tiles(shape[2], tile) * winograd_tiles(shape[3], tile);
  const int64_t channels = graph.type(node.inputs[0]).shape[1];
  return 2 * tiles * winograd_point_count(tile) * channels * shape[1];
}

}  // namespace spanlight
