// Boxes are laid out from the inside out. An open box is one layout problem: its children are the blocks, and
// a value that crosses its border gets a port pinned to the top or the bottom. To its parent it is then one
// block, with those ports as its terminals. A second walk, from the outside in, adds up the offsets.
#include "ui/logic/graph/scene.h"

#include <algorithm>
#include <cmath>
#include <map>

namespace spanlight::ui {
namespace {

constexpr int kPortWidth = 8;
constexpr int kPadding = 11;
/// Below a card: before an arrow, and before the marks of views, which belong to their edge.
constexpr int kArrowClearance = 15;
constexpr int kMarkClearance = 7;
constexpr int kBoxSide = 6;
constexpr int kOutlineSide = 2;
/// Cards whose widths differ by no more get one width, so that a column of them has straight sides.
constexpr int kMostWidening = 72;
constexpr size_t kListColumns = 6;
constexpr int kListGap = 8;

void include(Rect& rect, Point point) {
  rect = {std::min(rect.left, point.x), std::min(rect.top, point.y), std::max(rect.right, point.x),
          std::max(rect.bottom, point.y)};
}

/// A thick wire would blunt its arrows.
void stop_short_of_tips(PlacedWire& wire) {
  constexpr double kShortfall = 4;
  for (Curve& curve : wire.curves) {
    const auto is_its_end = [&](Point tip) { return tip.x == curve.to.x && tip.y == curve.to.y; };
    if (std::ranges::any_of(wire.arrows, is_its_end)) curve.to.y -= kShortfall;
  }
}

/// For an open list that has no wires, whose members would otherwise make one long row.
std::shared_ptr<const Placement> grid_of(const std::vector<Block>& blocks) {
  const double column = std::ranges::max(blocks, {}, &Block::width).width + kListGap;
  const double line = std::ranges::max(blocks, {}, &Block::height).height + kListGap;
  Placement grid;
  for (size_t index = 0; index < blocks.size(); ++index) {
    const size_t lines_above = index / kListColumns;
    const Point corner{kListGap + (column * static_cast<double>(index % kListColumns)),
                       kListGap + (line * static_cast<double>(lines_above))};
    grid.corners.push_back(corner);
    grid.width = std::max(grid.width, corner.x + column);
    grid.height = corner.y + line;
  }
  return std::make_shared<const Placement>(std::move(grid));
}

class Arranger {
 public:
  Arranger(std::shared_ptr<const BoxTree> tree, const OpenBoxes& open, Measures& measures,
           LayoutEngine& engine)
      : tree_(*tree),
        open_(open),
        measures_(measures),
        engine_(engine),
        wiring_(tree_, open),
        scene_{.tree = std::move(tree)} {}

  Scene run() && {
    scene_.size = lay_out(kRootItem).size;
    scene_.root = place_inside(kRootItem, {}, 0);
    return std::move(scene_);
  }

 private:
  struct Frame {
    Size size;
    /// For a card: what stands beside it, and how far that reaches to the left.
    std::vector<Annex> annexes;
    int left_annex = 0;
    /// For an open box: the layout of the inside, its corner, where values cross the border, and by flow its
    /// label.
    std::shared_ptr<const Placement> inside;
    Point inset;
    std::map<Value, int> ports;
    std::vector<std::string> labels;
  };

  bool is_card(ItemId id) const { return frames_.at(id).inside == nullptr; }
  bool is_views(ItemId id) const { return tree_[id].kind() == ItemKind::Views; }
  bool ends_at_views(const Flow& flow) const {
    return !flow.leaves &&
           std::ranges::all_of(flow.targets, [this](ItemId target) { return is_views(target); });
  }

  /// A shape is written where its value comes into sight, unless a minor op has only passed it on or views
  /// are about to change it. Theirs stands beside them.
  bool is_labelled(const Flow& flow) const {
    if (!flow.source || !is_card(*flow.source) || is_views(*flow.source) || ends_at_views(flow)) return false;
    if (form_of(tree_, *flow.source) != CardForm::Minor) return true;
    const StageIndex::Entry& op = *tree_[*flow.source].entry;
    if (op.node->inputs.empty()) return true;
    const TensorType& operand = op.graph->type(op.node->inputs.front());
    const TensorType& result = op.graph->type(flow.values.front());
    return operand.shape != result.shape || operand.dtype != result.dtype;
  }

  Terminal terminal(ItemId box, ItemId child, const Flow& flow) const {
    const std::vector<ItemId>& children = tree_[box].children;
    const auto block = static_cast<int>(std::ranges::lower_bound(children, child) - children.begin());
    return {block, is_card(child) ? kAnywhere : frames_.at(child).ports.at(flow.values.front())};
  }

  void even_out_cards(ItemId box) {
    std::vector<int*> widths;
    for (const ItemId child : tree_[box].children) {
      if (is_card(child) && form_of(tree_, child) == CardForm::Major)
        widths.push_back(&frames_.at(child).size.width);
    }
    std::ranges::sort(widths, std::greater(), [](const int* width) { return *width; });
    for (size_t index = 1; index < widths.size(); ++index) {
      if (*widths[index - 1] - *widths[index] <= kMostWidening) *widths[index] = *widths[index - 1];
    }
  }

  RowChoice row_choice(ItemId card) const {
    const Item& item = tree_[card];
    if (item.kind() == ItemKind::Output || (item.kind() == ItemKind::List && item.key.detail != 0))
      return RowChoice::Lowest;
    // As the keys and values of cross-attention, which stand beside its query.
    const bool starts_branch = !wiring_.tags(card).read.empty() && !item.tally.products.empty();
    return starts_branch ? RowChoice::Highest : RowChoice::NearReaders;
  }

  Block block_of(ItemId child) {
    Frame& frame = frames_.at(child);
    Block block{.height = frame.size.height,
                .clearance = kPadding,
                .row = row_choice(child),
                .hangs = is_views(child)};
    if (is_card(child)) frame.annexes = annexes_of(tree_, child, frame.size, wiring_.tags(child), measures_);
    for (const Annex& annex : frame.annexes) {
      block.left_annex = std::max(block.left_annex, static_cast<int>(-annex.rect.left));
      block.right_annex = std::max(block.right_annex, static_cast<int>(annex.rect.right) - frame.size.width);
    }
    // Centres are whole pixels, so an odd width would blur a card's sides.
    block.right_annex += (block.left_annex + block.right_annex) % 2;
    block.width = block.left_annex + frame.size.width + block.right_annex;
    if (is_card(child) && tree_[child].blocks > 0) block.height += kStackDepth;
    frame.left_annex = block.left_annex;
    return block;
  }

  LayoutProblem problem_of(ItemId box, std::vector<std::string>& labels) {
    LayoutProblem problem{.padding = kPadding};
    for (const ItemId child : tree_[box].children) lay_out(child);
    even_out_cards(box);
    for (const ItemId child : tree_[box].children) problem.blocks.push_back(block_of(child));
    const auto add_port = [&](Pin pin) {
      problem.blocks.push_back({.width = kPortWidth, .pin = pin});
      return Terminal{static_cast<int>(problem.blocks.size()) - 1};
    };
    std::map<int, int> clearances;
    for (const Flow& flow : wiring_.flows(box)) {
      Net net{.source = flow.source ? terminal(box, *flow.source, flow) : add_port(Pin::Top)};
      for (const ItemId target : flow.targets) net.targets.push_back(terminal(box, target, flow));
      if (flow.leaves) net.targets.push_back(add_port(Pin::Bottom));
      if (flow.source && !flow.targets.empty()) {
        int& clearance = clearances[net.source.block];
        clearance = std::max(clearance, ends_at_views(flow) ? kMarkClearance : kArrowClearance);
      }
      labels.push_back(is_labelled(flow) ? edge_label(tree_.stage(), flow.values) : "");
      net.label_width = measures_.small_width(labels.back());
      problem.nets.push_back(std::move(net));
    }
    for (const auto& [block, clearance] : clearances) problem.blocks[block].clearance = clearance;
    return problem;
  }

  const Frame& lay_out(ItemId id) {
    if (!tree_.is_open(id, open_)) return frames_[id] = {.size = measures_.size_of(id)};
    Frame frame;
    const LayoutProblem problem = problem_of(id, frame.labels);
    const bool is_grid = tree_[id].kind() == ItemKind::List && problem.nets.empty();
    frame.inside = is_grid ? grid_of(problem.blocks) : engine_.lay_out(problem);
    const bool has_header = id != kRootItem && tree_[id].can_close();
    const double top = tree_[id].kind() == ItemKind::Offload ? kOffloadLabelHeight : 0;
    const int inner_width = static_cast<int>(std::ceil(frame.inside->width));
    frame.size.width = has_header ? std::max(inner_width + (2 * kBoxSide), measures_.size_of(id).width)
                                  : inner_width + (2 * kOutlineSide);
    frame.size.width += frame.size.width % 2;
    frame.inset = {std::floor((frame.size.width - inner_width) / 2.0), has_header ? kHeaderHeight : top};
    frame.size.height = static_cast<int>(frame.inset.y + frame.inside->height);
    const std::vector<Flow>& flows = wiring_.flows(id);
    for (size_t index = 0; index < flows.size(); ++index) {
      const Wire& wire = frame.inside->wires[index];
      if (!flows[index].source || flows[index].leaves) {
        frame.ports[flows[index].values.front()] =
            static_cast<int>(frame.inset.x + (flows[index].leaves ? wire.ends.back() : wire.start).x);
      }
    }
    return frames_[id] = std::move(frame);
  }

  Contents place_inside(ItemId box, Point corner, int depth) {
    const Frame& frame = frames_.at(box);
    const Point origin = corner + frame.inset;
    const std::vector<ItemId>& children = tree_[box].children;
    const auto corner_of = [&](size_t index) {
      return origin + frame.inside->corners[index] + Point{1.0 * frames_.at(children[index]).left_annex, 0};
    };
    Contents contents{.first_wire = static_cast<uint32_t>(scene_.wires.size()),
                      .wire_count = static_cast<uint32_t>(wiring_.flows(box).size()),
                      .first_annex = static_cast<uint32_t>(scene_.annexes.size())};
    for (size_t index = 0; index < contents.wire_count; ++index) place_wire(box, index, origin);
    for (size_t index = 0; index < children.size(); ++index) {
      for (Annex& annex : frames_.at(children[index]).annexes) {
        annex.rect = annex.rect.moved(corner_of(index));
        scene_.annexes.push_back(std::move(annex));
        ++contents.annex_count;
      }
    }
    for (size_t index = 0; index < children.size(); ++index)
      place_item(children[index], corner_of(index), depth);
    return contents;
  }

  size_t add_item(const PlacedItem& item) {
    const size_t position = scene_.positions[item.id] = scene_.items.size();
    scene_.items.push_back(item);
    scene_.items.back().end = position + 1;
    return position;
  }

  void place_item(ItemId id, Point at, int depth) {
    const Size size = frames_.at(id).size;
    const size_t position = add_item({.id = id,
                                      .rect = {at.x, at.y, at.x + size.width, at.y + size.height},
                                      .is_open = !is_card(id),
                                      .depth = depth});
    if (!is_card(id)) {
      const Contents contents = place_inside(id, at, tree_[id].is_outline() ? depth : depth + 1);
      scene_.items[position].contents = contents;
    } else if (tree_[id].lists_ops()) {
      const Card card = measures_.card(id);
      const std::vector<Rect> rects = measures_.geometry(id, card).ops;
      for (size_t index = 0; index < rects.size(); ++index)
        add_item(
            {.id = card.ops[index].id, .rect = rects[index].moved(at), .is_listed = true, .depth = depth});
    }
    scene_.items[position].end = scene_.items.size();
  }

  void place_wire(ItemId box, size_t index, Point origin) {
    const Flow& flow = wiring_.flows(box)[index];
    const Wire& wire = frames_.at(box).inside->wires[index];
    const Point start = origin + wire.start;
    PlacedWire placed{.value = flow.values.front(),
                      .is_bundle = flow.values.size() > 1,
                      .bounds = {start.x, start.y, start.x, start.y}};
    placed.curves.reserve(wire.curves.size() + 1);
    if (!flow.source && tree_[box].kind() == ItemKind::Offload) {
      // No header covers the stretch beside the outline's tag.
      const Point border = start + Point{0, -kOffloadLabelHeight};
      placed.curves.push_back({border, border, start, start});
      include(placed.bounds, border);
    }
    for (const Curve& curve : wire.curves) {
      placed.curves.push_back(
          {origin + curve.from, origin + curve.pull_from, origin + curve.pull_to, origin + curve.to});
      include(placed.bounds, origin + curve.to);
    }
    for (size_t target = 0; target < flow.targets.size(); ++target) {
      if (tree_[flow.targets[target]].is_outline() || is_views(flow.targets[target])) continue;
      (is_card(flow.targets[target]) ? placed.arrows : placed.ports).push_back(origin + wire.ends[target]);
    }
    if (placed.is_bundle) stop_short_of_tips(placed);
    if (wire.label) {
      placed.label = frames_.at(box).labels[index];
      placed.label_rect =
          Rect{0, 0, 1.0 * measures_.small_width(placed.label), kLabelHeight}.moved(origin + *wire.label);
      include(placed.bounds, {placed.label_rect.left, placed.label_rect.bottom});
      include(placed.bounds, {placed.label_rect.right, placed.label_rect.bottom});
    }
    scene_.wires.push_back(std::move(placed));
  }

  const BoxTree& tree_;
  const OpenBoxes& open_;
  Measures& measures_;
  LayoutEngine& engine_;
  Wiring wiring_;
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

const PlacedItem& Scene::card_showing(ItemId id) const {
  const PlacedItem& placed = *showing(id);
  return placed.is_listed ? *showing((*tree)[placed.id].parent) : placed;
}

const PlacedItem* Scene::item_at(Point point) const {
  const PlacedItem* found = nullptr;
  for (size_t index = 0; index < (found != nullptr ? found->end : items.size());) {
    if (items[index].rect.contains(point)) {
      found = &items[index++];
    } else {
      index = items[index].end;
    }
  }
  return found;
}

const Annex* Scene::tag_at(Point point) const {
  const PlacedItem* box = item_at(point);
  for (const Annex& annex : annexes_in(box != nullptr ? box->contents : root)) {
    if (annex.kind != Annex::Kind::Label && annex.rect.contains(point)) return &annex;
  }
  return nullptr;
}

Scene arrange(std::shared_ptr<const BoxTree> tree, const OpenBoxes& open, Measures& measures,
              LayoutEngine& engine) {
  return Arranger(std::move(tree), open, measures, engine).run();
}

}  // namespace spanlight::ui
