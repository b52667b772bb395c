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
#include <map>
#include <set>

namespace spanlight::ui {
namespace {

constexpr int64_t kMostWaypoints = 40'000;
constexpr int kShortSpan = 8;
constexpr int kWaypointWidth = 8;
constexpr int kTrunkWeight = 32;
constexpr int kNeighbourWeight = 8;
/// Into a trunk and out of it. Were they equal, a wire would make half of its way sideways at each.
constexpr int kFirstWeight = 2;
constexpr int kLastWeight = 1;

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

bool fans_out(const Net& net) {
  return std::ranges::any_of(
      net.targets, [&](const Terminal& target) { return target.block != net.targets.front().block; });
}

/// The blocks that stay as early as they can be: branches, and all that follows one.
std::vector<bool> early_blocks(const LayoutProblem& problem, const Adjacency& readers,
                               const std::vector<int>& order) {
  std::vector<bool> is_early(readers.size());
  for (const Net& net : problem.nets) {
    if (!fans_out(net)) continue;
    for (const Terminal& target : net.targets) is_early[target.block] = true;
  }
  for (const int block : order) {
    if (problem.blocks[block].pin == Pin::Top || problem.blocks[block].row == RowChoice::Highest)
      is_early[block] = true;
    if (!is_early[block]) continue;
    for (const int reader : readers[block]) is_early[reader] = true;
  }
  return is_early;
}

Vertex vertex_of(const Block& block) {
  return {.width = block.width + (block.pin == Pin::None ? 2 * kBlockMargin : 0),
          .row = block.pin == Pin::Top ? 0 : 1,
          .middle = block.left_annex == block.right_annex ? kAnywhere : block.middle()};
}

/// Each block as early as it can be. What only feeds in from the side then goes as late as its readers
/// allow, and so ends just above the block that it feeds.
void rank(const LayoutProblem& problem, Rows& rows) {
  Adjacency readers = readers_of(problem);
  const std::vector<int> order = flow_order(readers);
  drop_backward(readers, order);
  for (const Block& block : problem.blocks) rows.vertices.push_back(vertex_of(block));
  const auto row = [&](int block) -> int& { return rows.vertices[block].row; };
  int last = 1;
  for (const int block : order) {
    for (const int reader : readers[block]) row(reader) = std::max(row(reader), row(block) + 1);
    if (problem.blocks[block].pin == Pin::None) last = std::max(last, row(block) + 1);
  }
  rows.count = last + 1;
  const std::vector<bool> is_early = early_blocks(problem, readers, order);
  for (auto block = order.rbegin(); block != order.rend(); ++block) {
    const Block& ranked = problem.blocks[*block];
    if (ranked.pin == Pin::Bottom) {
      row(*block) = last;
    } else if (readers[*block].empty()) {
      if (ranked.row == RowChoice::Lowest) row(*block) = last - 1;
    } else if (!is_early[*block]) {
      row(*block) = row(std::ranges::min(readers[*block], {}, row)) - 1;
    }
  }
}

/// Branches are the blocks of a row that read one value, and those of the first row that start there.
void order_branches(const LayoutProblem& problem, Rows& rows) {
  std::set<std::pair<int, int>> pairs;
  const auto keep_in_order = [&](const std::set<int>& blocks) {
    std::map<int, int> last_in_row;
    for (const int block : blocks) {
      const auto [last, is_first] = last_in_row.try_emplace(rows.vertices[block].row, block);
      if (!is_first) pairs.emplace(std::exchange(last->second, block), block);
    }
  };
  std::set<int> starts;
  for (const Net& net : problem.nets) {
    std::set<int> readers;
    for (const Terminal& target : net.targets) {
      if (problem.blocks[target.block].pin != Pin::None) continue;
      readers.insert(target.block);
      if (problem.blocks[net.source.block].pin == Pin::Top && rows.vertices[target.block].row == 1)
        starts.insert(target.block);
    }
    keep_in_order(readers);
  }
  for (int block = 0; block < std::ssize(problem.blocks); ++block) {
    if (problem.blocks[block].row == RowChoice::Highest) starts.insert(block);
  }
  keep_in_order(starts);
  rows.branches.assign(pairs.begin(), pairs.end());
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

void link_net(const LayoutProblem& problem, int number, int longest_span, Rows& rows) {
  const Net& net = problem.nets[number];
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
                            .weight = trunk.size() > 1 ? kTrunkWeight : kFirstWeight});
      trunk.push_back(waypoint);
    }
    const int weight = problem.blocks[target.block].hangs ? kTrunkWeight : kNeighbourWeight;
    rows.links.push_back({.net = number,
                          .from = trunk[span - 1],
                          .to = target,
                          .target = index,
                          .weight = span == 1 ? weight : kLastWeight});
  }
}

}  // namespace

std::vector<int> earliest_rows(Adjacency readers) {
  const std::vector<int> order = flow_order(readers);
  drop_backward(readers, order);
  std::vector<int> rows(readers.size());
  for (const int block : order) {
    for (const int reader : readers[block]) rows[reader] = std::max(rows[reader], rows[block] + 1);
  }
  return rows;
}

Rows assign_rows(const LayoutProblem& problem) {
  Rows rows;
  rank(problem, rows);
  order_branches(problem, rows);
  const bool crowded = waypoints_needed(problem, rows) > kMostWaypoints;
  for (int net = 0; net < std::ssize(problem.nets); ++net) {
    link_net(problem, net, crowded ? kShortSpan : std::numeric_limits<int>::max(), rows);
  }
  return rows;
}

}  // namespace spanlight::ui
