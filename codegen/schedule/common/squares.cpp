#include "codegen/schedule/common/squares.h"

#include <algorithm>

namespace spanlight::codegen {
namespace {

/// An image's lines and pixels are two dimensions.
constexpr int64_t kMostDimensionsInRun = 2;

Shape grid_of(const Transposition& way) {
  return {count_of(way.outer), ceil_divide(count_of(way.reading), way.lanes),
          ceil_divide(count_of(way.writing), way.lanes)};
}

/// The ways whose writing run is the last `written` of the dimensions.
void add_ways(const Dimensions& dimensions, int64_t written, int64_t longest_run, Transposition way,
              std::vector<Transposition>& ways) {
  const auto writing = dimensions.end() - written;
  way.writing.assign(writing, dimensions.end());
  for (auto first = dimensions.begin(); first != writing; ++first) {
    for (auto end = first + 1; end <= writing && end - first <= longest_run; ++end) {
      way.reading.assign(first, end);
      way.outer.assign(dimensions.begin(), first);
      way.outer.insert(way.outer.end(), end, writing);
      if (2 * std::min(count_of(way.reading), count_of(way.writing)) >= way.lanes) ways.push_back(way);
    }
  }
}

}  // namespace

int64_t Transposition::squares() const { return element_count(grid_of(*this)); }
Coordinates Transposition::place_of(const Index& square) const { return unflatten(square, grid_of(*this)); }

bool may_reorder(const Graph& body) {
  return std::ranges::any_of(body.nodes(), [&](const NodePtr& node) {
    const bool moves = node->is("transpose") || node->is("relayout");
    return moves || (node->is("input") && node->type().layout != body.type(body.outputs().front()).layout);
  });
}

std::vector<Transposition> transpositions_of(const TensorType& output, int64_t lanes) {
  const Layout& layout = output.layout;
  if (output.elements() <= kFewElements) return {};
  Dimensions dimensions = dimensions_of(output);
  if (layout.interleave > 1) dimensions.pop_back();
  const int64_t longest_run = layout.panel > 0 ? 1 : kMostDimensionsInRun;
  std::vector<Transposition> ways;
  for (int64_t written = 1; written <= longest_run && written < std::ssize(dimensions); ++written)
    add_ways(dimensions, written, longest_run, {.lanes = lanes, .interleave = layout.interleave}, ways);
  return ways;
}

}  // namespace spanlight::codegen
