// The first step of a layered (Sugiyama) layout, after which every link joins two neighbouring rows. Blocks
// are ranked by the longest path, with cycles broken. A net that spans several rows gets one waypoint in
// each, which all its readers share:
//
//     row 1    [source]
//     row 2     |     [a]       | is a waypoint
//     row 3     |-----[b]
//     row 4    [c]
//
// A link that runs upwards, or a long one where the waypoints would be too many, becomes a detour.
#include "ui/logic/layout/rows.h"

#include <algorithm>
#include <limits>
#include <set>

namespace spanlight::ui {
namespace {

constexpr int64_t kMostWaypoints = 40'000;
constexpr int kShortSpan = 8;
constexpr int kWaypointWidth = 2;
constexpr int kTrunkWeight = 16;
constexpr int kNeighbourWeight = 4;

using Adjacency = std::vector<std::vector<int>>;

/// Blocks after those they read from. A cycle is broken at its earliest block.
std::vector<int> flow_order(const Adjacency& readers) {
  std::vector<int> waiting(readers.size());
  for (const auto& list : readers) {
    for (const int reader : list) ++waiting[reader];
  }
  // Ready blocks sort first, and then the lowest number.
  std::set<std::pair<bool, int>> pending;
  for (int block = 0; block < std::ssize(readers); ++block) pending.emplace(waiting[block] > 0, block);
  std::vector<int> order;
  while (!pending.empty()) {
    order.push_back(pending.extract(pending.begin()).value().second);
    for (const int reader : readers[order.back()]) {
      if (--waiting[reader] == 0 && pending.erase({true, reader}) > 0) pending.emplace(false, reader);
    }
  }
  return order;
}

Adjacency readers_of(const LayoutProblem& problem) {
  Adjacency readers(problem.blocks.size());
  for (const Net& net : problem.nets) {
    for (const Terminal& target : net.targets) readers[net.source.block].push_back(target.block);
  }
  return readers;
}

void drop_backward(Adjacency& readers, const std::vector<int>& order) {
  std::vector<size_t> position(order.size());
  for (size_t index = 0; index < order.size(); ++index) position[order[index]] = index;
  for (size_t block = 0; block < readers.size(); ++block) {
    std::erase_if(readers[block], [&](int reader) { return position[reader] <= position[block]; });
  }
}

/// Each block as early as it can be, and then as late as its readers allow, so that a side branch ends just
/// above the block that it feeds.
void rank(const LayoutProblem& problem, Rows& rows) {
  Adjacency readers = readers_of(problem);
  const std::vector<int> order = flow_order(readers);
  drop_backward(readers, order);
  for (const Block& block : problem.blocks) {
    const int margin = block.pin == Pin::None ? 2 * kBlockMargin : 0;
    rows.vertices.push_back({.width = block.width + margin, .row = block.pin == Pin::Top ? 0 : 1});
  }
  const auto row = [&](int block) -> int& { return rows.vertices[block].row; };
  int last = 1;
  for (const int block : order) {
    for (const int reader : readers[block]) row(reader) = std::max(row(reader), row(block) + 1);
    if (problem.blocks[block].pin == Pin::None) last = std::max(last, row(block) + 1);
  }
  rows.count = last + 1;
  for (auto block = order.rbegin(); block != order.rend(); ++block) {
    const Pin pin = problem.blocks[*block].pin;
    if (pin == Pin::Bottom) row(*block) = last;
    if (pin != Pin::None || readers[*block].empty()) continue;
    row(*block) = row(std::ranges::min(readers[*block], {}, row)) - 1;
  }
}

int64_t waypoints_needed(const LayoutProblem& problem, const Rows& rows) {
  int64_t total = 0;
  for (const Net& net : problem.nets) {
    int longest = 1;
    for (const Terminal& target : net.targets) {
      longest = std::max(longest, rows.vertices[target.block].row - rows.vertices[net.source.block].row);
    }
    total += longest - 1;
  }
  return total;
}

void link_net(const Net& net, int number, int longest_span, Rows& rows) {
  const int top = rows.vertices[net.source.block].row;
  std::vector<Terminal> trunk{net.source};
  for (int index = 0; index < std::ssize(net.targets); ++index) {
    const Terminal& target = net.targets[index];
    const int span = rows.vertices[target.block].row - top;
    if (span <= 0 || span > longest_span) {
      rows.detours.push_back({.net = number, .from = net.source, .to = target, .target = index});
      continue;
    }
    while (std::ssize(trunk) < span) {
      const Terminal waypoint{.block = static_cast<int>(rows.vertices.size())};
      rows.vertices.push_back({.width = kWaypointWidth, .row = top + static_cast<int>(trunk.size())});
      rows.links.push_back({.net = number,
                            .from = trunk.back(),
                            .to = waypoint,
                            .weight = trunk.size() > 1 ? kTrunkWeight : 1});
      trunk.push_back(waypoint);
    }
    rows.links.push_back({.net = number,
                          .from = trunk[span - 1],
                          .to = target,
                          .target = index,
                          .weight = span == 1 ? kNeighbourWeight : 1});
  }
}

}  // namespace

Rows assign_rows(const LayoutProblem& problem) {
  Rows rows;
  rank(problem, rows);
  const bool crowded = waypoints_needed(problem, rows) > kMostWaypoints;
  for (int net = 0; net < std::ssize(problem.nets); ++net) {
    link_net(problem.nets[net], net, crowded ? kShortSpan : std::numeric_limits<int>::max(), rows);
  }
  return rows;
}

}  // namespace spanlight::ui
