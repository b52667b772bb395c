// Boxes are laid out from the inside out. An open box is one layout problem: its children are the blocks, and
// a value that crosses its border gets a port pinned to the top or the bottom. To its parent it is then one
// block, with those ports as its terminals. A second walk, from the outside in, adds up the offsets.
#include "ui/logic/graph/scene.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "ui/logic/graph/card.h"

namespace spanlight::ui {
namespace {

constexpr int kPortWidth = 4;
constexpr int kLabelClearance = 26;
constexpr int kBoxClearance = 16;
constexpr int kFusedClearance = 13;
constexpr int kOutlinePadding = 8;
constexpr int kBoxSide = 8;
constexpr int kOutlineSide = 2;
/// A label's distance from its wire, and a generous width for each of its characters.
constexpr double kLabelGap = 7;
constexpr double kLabelLetter = 5.8;

/// What is taken just below the cards of one box: the starts of wires, and the labels so far.
class LabelRoom {
 public:
  explicit LabelRoom(const Placement& inside) {
    for (const Wire& wire : inside.wires) taken_.emplace(std::pair(wire.start.y, wire.start.x), wire.start.x);
  }

  /// Takes the room beside a wire's start, if it is free.
  bool take(Point start, const std::string& label, bool on_left) {
    const auto letters =
        std::ranges::count_if(label, [](unsigned char byte) { return (byte & 0xc0U) != 0x80; });
    const double reach = kLabelGap + (kLabelLetter * static_cast<double>(letters));
    const double left = on_left ? start.x - reach : start.x + 1;
    const double right = on_left ? start.x - 1 : start.x + reach;
    const auto next = taken_.lower_bound({start.y, left});
    if (next != taken_.end() && next->first.first == start.y && next->second <= right) return false;
    taken_.emplace_hint(next, std::pair(start.y, right), left);
    return true;
  }

 private:
  /// From the height and the right end of each stretch to its left end.
  std::map<std::pair<double, double>, double> taken_;
};

void include(Rect& rect, Point point) {
  rect = {std::min(rect.left, point.x), std::min(rect.top, point.y), std::max(rect.right, point.x),
          std::max(rect.bottom, point.y)};
}

class Arranger {
 public:
  Arranger(std::shared_ptr<const BoxTree> tree, const OpenBoxes& open, const MeasureCard& measure,
           LayoutEngine& engine)
      : tree_(*tree), open_(open), measure_(measure), engine_(engine), scene_{.tree = std::move(tree)} {}

  Scene run() && {
    scene_.size = lay_out(kRootItem).size;
    place_inside(kRootItem, {}, 0);
    return std::move(scene_);
  }

 private:
  struct Frame {
    Size size;
    /// The rest is for open boxes: the layout of the inside, its corner, and where values cross the border.
    std::shared_ptr<const Placement> inside;
    Point inset;
    std::map<Value, int> ports;
  };

  bool is_kernel(ItemId id) const { return tree_[id].kind() == ItemKind::Kernel; }
  bool is_card(ItemId id) const { return !tree_.is_open(id, open_); }
  const Shape& shape_of(Value value) const {
    return tree_.stage().find(value.node)->node->results.at(value.index).type.shape;
  }

  /// A value's shape is written once, where it comes into sight. Within a kernel that is only where it
  /// differs from the shape that leaves the kernel.
  bool is_labelled(ItemId box, const Flow& flow) const {
    if (!flow.source) return false;
    if (!is_kernel(box)) return is_card(*flow.source) || is_kernel(*flow.source);
    return is_card(*flow.source) && std::ranges::none_of(tree_[box].flows, [&](const Flow& other) {
             return other.leaves && shape_of(other.value) == shape_of(flow.value);
           });
  }

  Terminal terminal(ItemId box, ItemId child, Value value) const {
    const std::vector<ItemId>& children = tree_[box].children;
    const auto block = static_cast<int>(std::ranges::lower_bound(children, child) - children.begin());
    return {block, is_card(child) ? kAnywhere : frames_.at(child).ports.at(value)};
  }

  /// The cards of one box get one width, so that a column of them has straight sides.
  void even_out_cards(ItemId box) {
    std::vector<int*> widths;
    int widest = 0;
    for (const ItemId child : tree_[box].children) {
      if (!is_card(child) || tree_[child].tally.ops == 0) continue;
      widths.push_back(&frames_.at(child).size.width);
      widest = std::max(widest, *widths.back());
    }
    for (int* width : widths) *width = widest;
  }

  LayoutProblem problem_of(ItemId box) {
    const bool fused = is_kernel(box);
    LayoutProblem problem{.padding = fused ? kOutlinePadding : kFusedClearance};
    for (const ItemId child : tree_[box].children) lay_out(child);
    even_out_cards(box);
    for (const ItemId child : tree_[box].children) {
      const Size size = frames_.at(child).size;
      problem.blocks.push_back({size.width, size.height, fused ? kOutlinePadding : kFusedClearance});
    }
    const auto add_port = [&](Pin pin) {
      problem.blocks.push_back({.width = kPortWidth, .pin = pin});
      return Terminal{static_cast<int>(problem.blocks.size()) - 1};
    };
    for (const Flow& flow : tree_[box].flows) {
      Net net{.source = flow.source ? terminal(box, *flow.source, flow.value) : add_port(Pin::Top)};
      for (const ItemId target : flow.targets) net.targets.push_back(terminal(box, target, flow.value));
      if (flow.leaves) net.targets.push_back(add_port(Pin::Bottom));
      int& clearance = problem.blocks[net.source.block].clearance;
      if (flow.source && !flow.targets.empty())
        clearance = std::max(clearance, fused ? kFusedClearance : kBoxClearance);
      if (is_labelled(box, flow)) clearance = kLabelClearance;
      problem.nets.push_back(std::move(net));
    }
    return problem;
  }

  const Frame& lay_out(ItemId id) {
    if (is_card(id)) return frames_[id] = {.size = measure_(id)};
    Frame frame{.inside = engine_.lay_out(problem_of(id))};
    const bool has_header = id != kRootItem && tree_[id].can_close();
    const double top = tree_[id].kind() == ItemKind::Offload ? kOffloadLabelHeight : 0;
    const int inner_width = static_cast<int>(std::ceil(frame.inside->width));
    frame.size.width = has_header ? std::max(inner_width + (2 * kBoxSide), measure_(id).width)
                                  : inner_width + (2 * kOutlineSide);
    frame.size.width += frame.size.width % 2;
    frame.inset = {std::floor((frame.size.width - inner_width) / 2.0), has_header ? kHeaderHeight : top};
    frame.size.height = static_cast<int>(frame.inset.y + frame.inside->height);
    for (size_t index = 0; index < tree_[id].flows.size(); ++index) {
      const Flow& flow = tree_[id].flows[index];
      const Wire& wire = frame.inside->wires[index];
      if (!flow.source || flow.leaves) {
        frame.ports[flow.value] =
            static_cast<int>(frame.inset.x + (flow.leaves ? wire.ends.back() : wire.start).x);
      }
    }
    return frames_[id] = std::move(frame);
  }

  void place_inside(ItemId box, Point corner, int depth) {
    const Frame& frame = frames_.at(box);
    const Point origin = corner + frame.inset;
    LabelRoom room(*frame.inside);
    for (size_t index = 0; index < tree_[box].flows.size(); ++index) place_wire(box, index, origin, room);
    for (size_t index = 0; index < tree_[box].children.size(); ++index) {
      const ItemId child = tree_[box].children[index];
      const Point at = origin + frame.inside->corners[index];
      const Size size = frames_.at(child).size;
      const bool is_open = frames_.at(child).inside != nullptr;
      const size_t position = scene_.positions[child] = scene_.items.size();
      scene_.items.push_back({.id = child,
                              .rect = {at.x, at.y, at.x + size.width, at.y + size.height},
                              .is_open = is_open,
                              .depth = depth,
                              .first_wire = scene_.wires.size(),
                              .wire_count = is_open ? tree_[child].flows.size() : 0});
      if (is_open) place_inside(child, at, tree_[child].is_outline() ? depth : depth + 1);
      scene_.items[position].end = scene_.items.size();
    }
  }

  void place_wire(ItemId box, size_t index, Point origin, LabelRoom& room) {
    const Flow& flow = tree_[box].flows[index];
    const Wire& wire = frames_.at(box).inside->wires[index];
    const Point start = origin + wire.start;
    PlacedWire placed{.value = flow.value, .bounds = {start.x, start.y, start.x, start.y}};
    placed.curves.reserve(wire.curves.size());
    if (!flow.source && tree_[box].kind() == ItemKind::Offload) {
      // No header covers the stretch beside the outline's tag.
      const Point border = start + Point{0, -kOffloadLabelHeight};
      placed.curves.push_back({border, border, start, start});
      include(placed.bounds, border);
    }
    double drift = 0;
    for (const Curve& curve : wire.curves) {
      placed.curves.push_back(
          {origin + curve.from, origin + curve.pull_from, origin + curve.pull_to, origin + curve.to});
      include(placed.bounds, origin + curve.to);
      if (curve.from.y == wire.start.y) drift += curve.to.x - curve.from.x;
    }
    for (size_t target = 0; target < flow.targets.size(); ++target) {
      if (tree_[flow.targets[target]].is_outline()) continue;
      (is_card(flow.targets[target]) ? placed.arrows : placed.ports).push_back(origin + wire.ends[target]);
    }
    if (is_labelled(box, flow)) {
      const std::string label = edge_label(tree_.stage(), flow.value);
      for (const bool on_left : {drift > 1, drift <= 1}) {
        if (placed.label || !room.take(wire.start, label, on_left)) continue;
        placed.label = start;
        placed.label_on_left = on_left;
      }
    }
    scene_.wires.push_back(std::move(placed));
  }

  const BoxTree& tree_;
  const OpenBoxes& open_;
  const MeasureCard& measure_;
  LayoutEngine& engine_;
  Scene scene_;
  std::unordered_map<ItemId, Frame> frames_;
};

}  // namespace

const PlacedItem* Scene::showing(ItemId id) const {
  for (; id != kRootItem; id = (*tree)[id].parent) {
    if (const auto found = positions.find(id); found != positions.end()) return &items[found->second];
  }
  return nullptr;
}

const PlacedItem* Scene::item_at(Point point) const {
  const PlacedItem* found = nullptr;
  for (size_t index = 0; index < (found != nullptr ? found->end : items.size());) {
    const Rect& rect = items[index].rect;
    if (rect.left <= point.x && point.x <= rect.right && rect.top <= point.y && point.y <= rect.bottom) {
      found = &items[index++];
    } else {
      index = items[index].end;
    }
  }
  return found;
}

Scene arrange(std::shared_ptr<const BoxTree> tree, const OpenBoxes& open, const MeasureCard& measure,
              LayoutEngine& engine) {
  return Arranger(std::move(tree), open, measure, engine).run();
}

}  // namespace spanlight::ui
