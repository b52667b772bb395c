// Gives placed rows their heights, and draws wires that are vertical within a row and bend only between rows.
//
// Blocks and waypoints have their x already, so such a wire crosses no block. Each wire's ends are first
// spread along the sides of their blocks, in the order of where they lead. Labels go beside the starts, and
// no wire bends until it is below them:
//
//     [ block ]  |
//         | 1×8  |      the row, with its labels
//         '---.  |      the gap
//             v  v
//
// The rows are then stacked. Last come the curves, and the detours in lanes to the right of it all.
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
constexpr double kTurn = 5;
constexpr double kLabelGap = 5;
/// The least gap for an arrow's head, and for a wire that turns twice before it.
constexpr double kArrowRoom = 7;
constexpr double kElbowRoom = (2 * kTurn) + kArrowRoom + 2;
/// A gap grows with how far its curves travel sideways, so that they do not lie flat.
constexpr double kGapPerTravel = 0.07;
constexpr double kMostExtraGap = 40;
/// A wire that moves sideways by less counts as straight.
constexpr double kLeastBend = 2.5;

/// A straight line where the two are aligned, and otherwise an S with vertical ends.
Curve bend(Point from, Point to) {
  const double middle = (from.y + to.y) / 2;
  return {from, {from.x, middle}, {to.x, middle}, to};
}

Curve line(Point from, Point to) { return {from, from, to, to}; }
Curve corner(Point from, Point tip, Point to) { return {from, tip, tip, to}; }

/// Down, across and down again, with round corners.
void add_elbow(std::vector<Curve>& curves, Point from, Point to) {
  const double level = to.y - kArrowRoom - kTurn + 1;
  const double step = to.x > from.x ? kTurn : -kTurn;
  curves.insert(curves.end(), {line(from, {from.x, level - kTurn}),
                               corner({from.x, level - kTurn}, {from.x, level}, {from.x + step, level}),
                               line({from.x + step, level}, {to.x - step, level}),
                               corner({to.x - step, level}, {to.x, level}, {to.x, level + kTurn}),
                               line({to.x, level + kTurn}, to)});
}

/// The stretches of one row that are taken.
class Stretches {
 public:
  /// It must overlap no other.
  void add(double left, double right) { lefts_by_right_.emplace(right, left); }
  bool is_free(double left, double right) const {
    const auto next = lefts_by_right_.lower_bound(left);
    return next == lefts_by_right_.end() || next->second > right;
  }

 private:
  std::multimap<double, double> lefts_by_right_;
};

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
    snap_waypoints();
    attach_ends();
    place_labels();
    choose_elbows();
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
  double middle(int vertex) const { return centres_[vertex] + rows_.off_centre({vertex}); }
  double row_bottom(int vertex) const { return tops_[row(vertex)] + heights_[row(vertex)]; }
  double from_x(const Link& link) const {
    return is_block(link.from.block) ? starts_[link.net] : centres_[link.from.block];
  }
  double x_of(const Terminal& terminal) const {
    return terminal.offset == kAnywhere ? middle(terminal.block) : left(terminal.block) + terminal.offset;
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

  /// A box's only result leaves below where the nearest operand enters, so that a wire runs straight through
  /// a stack of boxes.
  void straighten_spine() {
    const std::vector<Block>& blocks = problem_.blocks;
    if (std::ranges::count(blocks, Pin::Bottom, &Block::pin) != 1) return;
    double& exit = centres_[std::ranges::find(blocks, Pin::Bottom, &Block::pin) - blocks.begin()];
    std::optional<double> entry;
    for (size_t block = 0; block < blocks.size(); ++block) {
      const bool is_nearer = !entry || std::abs(centres_[block] - exit) < std::abs(*entry - exit);
      if (blocks[block].pin == Pin::Top && is_nearer) entry = centres_[block];
    }
    exit = entry.value_or(exit);
  }

  /// Moves the preferred positions apart and onto a block's side, keeping their order.
  void fit(int block, std::vector<double*> positions, double pitch) const {
    const Block& sized = problem_.blocks[block];
    const double half = std::max(0.0, sized.middle() - sized.left_annex - kCornerRoom);
    const auto count = static_cast<double>(positions.size());
    pitch = std::min(pitch, 2 * half / count);
    std::ranges::stable_sort(positions, {}, [](const double* position) { return *position; });
    std::vector<double> targets;
    targets.reserve(positions.size());
    for (const double* position : positions) targets.push_back(*position);
    const std::vector<double> apart = spread(targets, std::vector<double>(targets.size(), pitch));
    for (size_t index = 0; index < positions.size(); ++index) {
      const double lowest = middle(block) - half + (pitch * static_cast<double>(index));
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

  /// Placers round, which would leave a kink of a pixel or two.
  void snap_waypoints() {
    for (const Link& link : rows_.links) {
      const int vertex = link.to.block;
      const bool is_point = !is_block(vertex) || problem_.blocks[vertex].pin == Pin::Bottom;
      if (is_point && std::abs(centres_[vertex] - from_x(link)) < kLeastBend) centres_[vertex] = from_x(link);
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
    for (const auto& [block, positions] : free_ends) {
      const double straight = *positions.front();
      fit(block, positions, kInputPitch);
      // A lone wire that has to bend anyway ends in the middle.
      if (positions.size() == 1 && *positions.front() != straight) *positions.front() = middle(block);
    }
  }

  double travel(size_t link) const { return std::abs(ends_[link] - from_x(links_[link])); }

  /// A label goes to the right of its wire or else to the left, clear of other wires, labels and blocks.
  void place_labels() {
    std::vector<Stretches> lines(rows_.count);
    std::vector<std::map<double, int>> vertices(rows_.count);
    for (int vertex = 0; vertex < std::ssize(centres_); ++vertex)
      vertices[row(vertex)].emplace(centres_[vertex], vertex);
    for (size_t net = 0; net < starts_.size(); ++net)
      lines[row(problem_.nets[net].source.block)].add(starts_[net], starts_[net]);
    labels_.resize(starts_.size());
    for (size_t net = 0; net < starts_.size(); ++net) {
      const int block = problem_.nets[net].source.block;
      const double width = problem_.nets[net].label_width;
      if (width == 0) continue;
      const auto [least, most] = room_around(block, vertices[row(block)]);
      for (const double left : {starts_[net] + kLabelGap, starts_[net] - kLabelGap - width}) {
        if (left < least || left + width > most || !lines[row(block)].is_free(left - 2, left + width + 2))
          continue;
        lines[row(block)].add(left, left + width);
        labels_[net] = left;
        placement_.width = std::max(placement_.width, left + width);
        break;
      }
    }
  }

  /// From the neighbour on a block's left to the one on its right. The layout can grow to the right.
  std::pair<double, double> room_around(int block, const std::map<double, int>& row_by_centre) const {
    const auto found = row_by_centre.find(centres_[block]);
    std::pair<double, double> room{0, std::numeric_limits<double>::max()};
    if (found != row_by_centre.begin())
      room.first = std::prev(found)->first + half_width(std::prev(found)->second);
    if (const auto next = std::next(found); next != row_by_centre.end())
      room.second = next->first - half_width(next->second);
    return room;
  }

  /// Square turns need little height however far they lead, but two nets must not share a level. So the nets
  /// whose ways across a gap overlap get curves.
  void choose_elbows() {
    struct Way {
      double left = std::numeric_limits<double>::max();
      double right = std::numeric_limits<double>::lowest();
      bool is_alone = true;
    };
    std::vector<std::map<int, Way>> gaps(rows_.count);
    for (size_t index = 0; index < rows_.links.size(); ++index) {
      if (travel(index) < kLeastBend) continue;
      const Link& link = links_[index];
      Way& way = gaps[row(link.from.block)][link.net];
      way.left = std::min({way.left, from_x(link), ends_[index]});
      way.right = std::max({way.right, from_x(link), ends_[index]});
    }
    for (auto& by_net : gaps) {
      std::vector<Way*> ways;
      for (auto& [net, way] : by_net) ways.push_back(&way);
      std::ranges::sort(ways, {}, &Way::left);
      Way* furthest = nullptr;
      for (Way* way : ways) {
        if (furthest != nullptr && way->left < furthest->right + kTurn)
          way->is_alone = furthest->is_alone = false;
        if (furthest == nullptr || way->right > furthest->right) furthest = way;
      }
    }
    for (size_t index = 0; index < rows_.links.size(); ++index) {
      const Link& link = links_[index];
      is_elbow_.push_back(travel(index) >= 2 * kTurn && gaps[row(link.from.block)].at(link.net).is_alone);
    }
  }

  /// The height that the wires need between each row and the next.
  std::vector<double> gaps_for_wires() const {
    std::vector<double> gaps(rows_.count, rows_.detours.empty() ? kArrowRoom : kElbowRoom);
    for (size_t index = 0; index < rows_.links.size(); ++index) {
      if (travel(index) < kLeastBend) continue;
      const double extra = is_elbow_[index] ? 0 : std::min(kMostExtraGap, kGapPerTravel * travel(index));
      double& gap = gaps[row(links_[index].from.block)];
      gap = std::max(gap, kElbowRoom + std::round(extra));
    }
    return gaps;
  }

  void stack_rows() {
    heights_.resize(rows_.count);
    // From the top of each row to that of the next.
    std::vector<double> pitches(rows_.count);
    pitches.front() = problem_.padding;
    for (int index = 0; index < std::ssize(problem_.blocks); ++index) {
      const Block& block = problem_.blocks[index];
      heights_[row(index)] = std::max<double>(heights_[row(index)], block.height);
      pitches[row(index)] = std::max<double>(pitches[row(index)], block.height + block.clearance);
    }
    for (size_t net = 0; net < labels_.size(); ++net) {
      const int block = problem_.nets[net].source.block;
      if (labels_[net])
        heights_[row(block)] =
            std::max<double>(heights_[row(block)], problem_.blocks[block].height + kLabelHeight + 1);
    }
    const std::vector<double> gaps = gaps_for_wires();
    for (int index = 0; index < rows_.count; ++index) {
      tops_.push_back(placement_.height);
      placement_.height += std::max(pitches[index], heights_[index] + gaps[index]);
    }
    placement_.height = tops_.back();
  }

  void begin_wire(size_t net) {
    const int block = problem_.nets[net].source.block;
    Wire wire{.start = {starts_[net], top(block) + problem_.blocks[block].height}};
    wire.ends.resize(problem_.nets[net].targets.size());
    if (labels_[net]) wire.label = {*labels_[net], wire.start.y + 1};
    if (wire.start.y < row_bottom(block))
      wire.curves.push_back(line(wire.start, {starts_[net], row_bottom(block)}));
    placement_.wires.push_back(std::move(wire));
  }

  void draw_link(size_t index) {
    const Link& link = links_[index];
    Wire& wire = placement_.wires[link.net];
    const Point end{ends_[index], tops_[row(link.to.block)]};
    const Point start{from_x(link), row_bottom(link.from.block)};
    if (is_elbow_[index]) {
      add_elbow(wire.curves, start, end);
    } else if (link.target >= 0 && start.x != end.x && end.y - start.y >= kElbowRoom) {
      // An arrow's head needs a straight stretch.
      const Point neck{end.x, end.y - kTurn};
      wire.curves.insert(wire.curves.end(), {bend(start, neck), line(neck, end)});
    } else {
      wire.curves.push_back(bend(start, end));
    }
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
  /// By net, the left end of its label.
  std::vector<std::optional<double>> labels_;
  /// By link.
  std::vector<bool> is_elbow_;
  /// By row. A row's height includes its labels.
  std::vector<double> tops_;
  std::vector<double> heights_;
  Placement placement_;
};

}  // namespace

Placement route(const LayoutProblem& problem, const Rows& rows, const std::vector<double>& centres) {
  return Router(problem, rows, centres).run();
}

}  // namespace spanlight::ui
