// Places a chain of blocks, one to a row, on one vertical line.
#include <algorithm>

#include "ui/logic/layout/rows.h"

namespace spanlight::ui {
namespace {

constexpr int kShortestColumn = 4;

bool is_long_chain(const LayoutProblem& problem, const Rows& rows) {
  const auto blocks = std::ranges::count(problem.blocks, Pin::None, &Block::pin);
  const bool has_one_to_a_row = blocks == rows.count - 2;
  const bool has_waypoints = rows.vertices.size() > problem.blocks.size();
  return blocks >= kShortestColumn && has_one_to_a_row && !has_waypoints && rows.detours.empty();
}

/// Moves the ports of one border apart.
void spread_ports(const LayoutProblem& problem, Pin border, std::vector<double>& centres) {
  std::vector<int> ports;
  for (int block = 0; block < std::ssize(problem.blocks); ++block) {
    if (problem.blocks[block].pin == border) ports.push_back(block);
  }
  std::ranges::stable_sort(ports, {}, [&](int port) { return centres[port]; });
  std::vector<double> targets;
  std::vector<double> widths;
  for (const int port : ports) {
    targets.push_back(centres[port]);
    widths.push_back(problem.blocks[port].width + kVertexGap);
  }
  const std::vector<double> placed = spread(targets, widths);
  for (size_t index = 0; index < ports.size(); ++index) centres[ports[index]] = placed[index];
}

}  // namespace

std::optional<std::vector<double>> place_in_column(const LayoutProblem& problem, const Rows& rows) {
  if (!is_long_chain(problem, rows)) return std::nullopt;
  std::vector<double> centres(rows.vertices.size());
  for (int block = 0; block < std::ssize(centres); ++block) centres[block] = -rows.off_centre({block});
  // Backwards, so that the first wire into a block decides.
  for (auto link = rows.links.rbegin(); link != rows.links.rend(); ++link)
    centres[link->to.block] = -rows.off_centre(link->to);
  const auto x_of = [&](const Terminal& end) { return centres[end.block] + rows.off_centre(end); };
  for (const Link& link : rows.links) {
    if (problem.blocks[link.from.block].pin == Pin::Top) centres[link.from.block] = x_of(link.to);
    if (problem.blocks[link.to.block].pin == Pin::Bottom) centres[link.to.block] = x_of(link.from);
  }
  for (const Pin border : {Pin::Top, Pin::Bottom}) spread_ports(problem, border, centres);
  return centres;
}

}  // namespace spanlight::ui
