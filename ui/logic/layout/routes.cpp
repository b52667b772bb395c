// Gives placed rows their heights, and draws wires that are vertical within a row and bend only between rows.
//
// Blocks and waypoints have their x already, so such a wire crosses no block. Each wire's ends are first
// spread along the sides of their blocks, in the order of where they lead. The rows are then stacked, with a
// gap that grows with the sideways travel in it. Last come the curves, and the detours in lanes to the right
// of it all.
#include <algorithm>
#include <cmath>
#include <limits>
#include <map>

#include "ui/logic/layout/rows.h"

namespace spanlight::ui {
namespace {

constexpr double kCornerRoom = 22;
constexpr double kInputPitch = 18;
constexpr double kOutputPitch = 100;
constexpr double kLanePitch = 8;
constexpr double kTurn = 6;
constexpr double kHarmlessDrift = 40;
/// A gap grows with how far its wires travel sideways, so that they do not lie flat.
constexpr double kGapPerTravel = 0.09;
constexpr double kMostExtraGap = 48;

/// A straight line where the two are aligned, and otherwise an S with vertical ends.
Curve bend(Point from, Point to) {
  const double middle = (from.y + to.y) / 2;
  return {from, {from.x, middle}, {to.x, middle}, to};
}

Curve line(Point from, Point to) { return {from, from, to, to}; }
Curve corner(Point from, Point tip, Point to) { return {from, tip, tip, to}; }

class Router {
 public:
  Router(const LayoutProblem& problem, const Rows& rows, std::vector<double> centres)
      : problem_(problem), rows_(rows), centres_(std::move(centres)), links_(rows.links) {
    links_.insert(links_.end(), rows.detours.begin(), rows.detours.end());
  }

  Placement run() && {
    move_to_origin();
    straighten_spine();
    attach_starts();
    attach_ends();
    stack_rows();
    for (int block = 0; block < std::ssize(problem_.blocks); ++block) {
      placement_.corners.push_back({left(block), top(block)});
    }
    for (size_t net = 0; net < starts_.size(); ++net) begin_wire(net);
    for (size_t link = 0; link < rows_.links.size(); ++link) draw_link(link);
    draw_detours();
    return std::move(placement_);
  }

 private:
  bool is_block(int vertex) const { return vertex < std::ssize(problem_.blocks); }
  int row(int vertex) const { return rows_.vertices[vertex].row; }
  double left(int block) const { return centres_[block] - (problem_.blocks[block].width / 2.0); }
  double top(int block) const { return tops_[row(block)]; }
  double row_bottom(int vertex) const { return tops_[row(vertex)] + heights_[row(vertex)]; }
  double from_x(const Link& link) const {
    return is_block(link.from.block) ? starts_[link.net] : centres_[link.from.block];
  }
  double x_of(const Terminal& terminal) const {
    return terminal.offset == kAnywhere ? centres_[terminal.block] : left(terminal.block) + terminal.offset;
  }

  /// Even a wire keeps a block's margin from the border.
  double half_width(size_t vertex) const {
    return std::max<double>(rows_.vertices[vertex].width / 2.0, kBlockMargin);
  }

  void move_to_origin() {
    double least = std::numeric_limits<double>::max();
    for (size_t vertex = 0; vertex < centres_.size(); ++vertex) {
      least = std::min(least, centres_[vertex] - half_width(vertex));
    }
    for (size_t vertex = 0; vertex < centres_.size(); ++vertex) {
      centres_[vertex] = std::round(centres_[vertex] - least);
      placement_.width = std::max(placement_.width, centres_[vertex] + half_width(vertex));
    }
  }

  /// A box's only result leaves below where its first operand enters. A long stack of equal boxes would
  /// otherwise drift sideways by the difference in each.
  void straighten_spine() {
    const std::vector<Block>& blocks = problem_.blocks;
    const auto entry = std::ranges::find(blocks, Pin::Top, &Block::pin);
    if (entry == blocks.end() || std::ranges::count(blocks, Pin::Bottom, &Block::pin) != 1) return;
    double& exit = centres_[std::ranges::find(blocks, Pin::Bottom, &Block::pin) - blocks.begin()];
    if (std::abs(exit - centres_[entry - blocks.begin()]) > kHarmlessDrift)
      exit = centres_[entry - blocks.begin()];
  }

  /// Moves the preferred positions apart and onto a block's side, keeping their order.
  void fit(int block, std::vector<double*> positions, double pitch) const {
    const double half = std::max(0.0, (problem_.blocks[block].width / 2.0) - kCornerRoom);
    const auto count = static_cast<double>(positions.size());
    pitch = std::min(pitch, 2 * half / count);
    std::ranges::stable_sort(positions, {}, [](const double* position) { return *position; });
    std::vector<double> targets;
    targets.reserve(positions.size());
    for (const double* position : positions) targets.push_back(*position);
    const std::vector<double> apart = spread(targets, std::vector<double>(targets.size(), pitch));
    for (size_t index = 0; index < positions.size(); ++index) {
      const double lowest = centres_[block] - half + (pitch * static_cast<double>(index));
      *positions[index] = std::clamp(apart[index], lowest, lowest + (2 * half) - (pitch * (count - 1)));
    }
  }

  void attach_starts() {
    std::map<int, std::vector<int>> free_nets;
    for (const Net& net : problem_.nets) {
      if (net.source.offset == kAnywhere)
        free_nets[net.source.block].push_back(static_cast<int>(starts_.size()));
      starts_.push_back(x_of(net.source));
    }
    std::vector<double> heading = starts_;
    for (const Link& link : links_) {
      if (is_block(link.from.block)) heading[link.net] = x_of(link.to);
    }
    for (const auto& [block, nets] : free_nets) {
      if (nets.size() == 1) continue;
      std::vector<double*> positions;
      for (const int net : nets) positions.push_back(&(starts_[net] = heading[net]));
      fit(block, positions, kOutputPitch);
    }
  }

  void attach_ends() {
    ends_.resize(links_.size());
    std::map<int, std::vector<double*>> free_ends;
    for (size_t index = 0; index < links_.size(); ++index) {
      const Link& link = links_[index];
      const bool is_free = is_block(link.to.block) && link.to.offset == kAnywhere;
      ends_[index] = is_free ? from_x(link) : x_of(link.to);
      if (is_free) free_ends[link.to.block].push_back(&ends_[index]);
    }
    for (const auto& [block, positions] : free_ends) fit(block, positions, kInputPitch);
  }

  void stack_rows() {
    heights_.resize(rows_.count);
    std::vector<double> clearances(rows_.count);
    std::vector<double> travels(rows_.count);
    clearances.front() = problem_.padding;
    for (int index = 0; index < std::ssize(problem_.blocks); ++index) {
      heights_[row(index)] = std::max<double>(heights_[row(index)], problem_.blocks[index].height);
      clearances[row(index)] = std::max<double>(clearances[row(index)], problem_.blocks[index].clearance);
    }
    for (size_t index = 0; index < rows_.links.size(); ++index) {
      double& travel = travels[row(links_[index].from.block)];
      travel = std::max(travel, std::abs(ends_[index] - from_x(links_[index])));
    }
    for (int index = 0; index < rows_.count; ++index) {
      tops_.push_back(placement_.height);
      placement_.height += heights_[index] + clearances[index] +
                           std::round(std::min(kMostExtraGap, kGapPerTravel * travels[index]));
    }
    placement_.height = tops_.back();
  }

  void begin_wire(size_t net) {
    const int block = problem_.nets[net].source.block;
    Wire wire{.start = {starts_[net], top(block) + problem_.blocks[block].height}};
    wire.ends.resize(problem_.nets[net].targets.size());
    if (wire.start.y < row_bottom(block))
      wire.curves.push_back(line(wire.start, {starts_[net], row_bottom(block)}));
    placement_.wires.push_back(std::move(wire));
  }

  void draw_link(size_t index) {
    const Link& link = links_[index];
    Wire& wire = placement_.wires[link.net];
    const Point end{ends_[index], tops_[row(link.to.block)]};
    wire.curves.push_back(bend({from_x(link), row_bottom(link.from.block)}, end));
    if (link.target >= 0) {
      wire.ends[link.target] = end;
    } else {
      wire.curves.push_back(line(end, {end.x, row_bottom(link.to.block)}));
    }
  }

  /// Each net that has detours gets a lane right of all blocks, which it reaches through the gaps between
  /// rows.
  void draw_detours() {
    std::map<int, double> lanes;
    for (size_t index = rows_.links.size(); index < links_.size(); ++index) {
      const Link& link = links_[index];
      if (!lanes.contains(link.net)) lanes[link.net] = placement_.width += kLanePitch;
      const double lane = lanes[link.net];
      const Point from{from_x(link), row_bottom(link.from.block)};
      const Point to{ends_[index], top(link.to.block)};
      const double out = from.y + kTurn;
      const double in = to.y - kTurn;
      const double step = in > out ? kTurn : -kTurn;
      Wire& wire = placement_.wires[link.net];
      wire.ends[link.target] = to;
      wire.curves.insert(wire.curves.end(), {corner(from, {from.x, out}, {from.x + kTurn, out}),
                                             line({from.x + kTurn, out}, {lane - kTurn, out}),
                                             corner({lane - kTurn, out}, {lane, out}, {lane, out + step}),
                                             line({lane, out + step}, {lane, in - step}),
                                             corner({lane, in - step}, {lane, in}, {lane - kTurn, in}),
                                             line({lane - kTurn, in}, {to.x + kTurn, in}),
                                             corner({to.x + kTurn, in}, {to.x, in}, to)});
    }
  }

  const LayoutProblem& problem_;
  const Rows& rows_;
  std::vector<double> centres_;
  /// The links, then the detours.
  std::vector<Link> links_;
  /// Where each net leaves its source, and where each link ends.
  std::vector<double> starts_;
  std::vector<double> ends_;
  std::vector<double> tops_;
  std::vector<double> heights_;
  Placement placement_;
};

}  // namespace

Placement route(const LayoutProblem& problem, const Rows& rows, const std::vector<double>& centres) {
  return Router(problem, rows, centres).run();
}

}  // namespace spanlight::ui
