// The edges of the tree are first lifted to the cards that are in sight. What one card gives is then a
// signal: a value with the cards that read it, or a bundle of values whose readers are the same. To tell how
// far a signal goes, the children of each open box are ranked, and the rows that it would pass are added up
// over the boxes that it leaves and enters.
#include "ui/logic/graph/wiring.h"

#include <algorithm>
#include <map>
#include <set>

#include "ui/logic/graph/value_names.h"
#include "ui/logic/layout/rows.h"

namespace spanlight::ui {
namespace {

constexpr size_t kThinnestBundle = 3;
/// A residual wire passes fewer rows, and a list with more wires than this would be a comb.
constexpr int kMostRowsPassed = 10;
constexpr int kMostWiresOfList = 3;
constexpr size_t kMostRowsFed = 3;

struct Signal {
  std::vector<Value> values;
  ItemId source = 0;
  std::vector<ItemId> targets;
};

/// By ItemId, the item itself or the closed box that hides it.
std::vector<ItemId> cards_showing(const BoxTree& tree, const OpenBoxes& open) {
  std::vector<ItemId> cards(tree.items().size());
  for (ItemId id = 0; id < cards.size();) {
    const ItemId end = tree.is_open(id, open) ? id + 1 : tree[id].end;
    std::fill(cards.begin() + id, cards.begin() + end, id);
    id = end;
  }
  return cards;
}

std::vector<Signal> signals_between(const BoxTree& tree, const std::vector<ItemId>& cards) {
  std::vector<Signal> signals;
  for (const Edge& edge : tree.edges()) {
    const ItemId source = cards[edge.source];
    const ItemId target = cards[edge.target];
    if (source == target) continue;
    if (signals.empty() || signals.back().values.front() != edge.value)
      signals.push_back({{edge.value}, source});
    std::vector<ItemId>& targets = signals.back().targets;
    if (targets.empty() || targets.back() != target || target == edge.target) targets.push_back(target);
  }
  return signals;
}

std::vector<Signal> bundled(const BoxTree& tree, std::vector<Signal> signals) {
  std::map<std::pair<ItemId, std::vector<ItemId>>, std::vector<Signal*>> by_way;
  for (Signal& signal : signals) {
    if (tree[signal.source].can_close()) by_way[{signal.source, signal.targets}].push_back(&signal);
  }
  for (const auto& [way, alongside] : by_way) {
    if (alongside.size() < kThinnestBundle) continue;
    for (size_t index = 1; index < alongside.size(); ++index) {
      alongside.front()->values.push_back(alongside[index]->values.front());
      alongside[index]->values.clear();
    }
  }
  std::erase_if(signals, [](const Signal& signal) { return signal.values.empty(); });
  return signals;
}

/// How far a reader is from its value.
struct Distance {
  int rows = 0;
  /// The outermost block of a run that holds the reader and not the source, and the rows down to its top.
  std::optional<ItemId> block;
  int rows_to_block = 0;
};

/// The rows of the items in sight, each within its parent.
class Ranks {
 public:
  Ranks(const BoxTree& tree, const std::vector<ItemId>& cards, const std::vector<Signal>& signals)
      : tree_(tree), numbers_(cards.size()) {
    std::vector<ItemId> in_sight;
    for (ItemId id = 0; id < cards.size(); ++id) {
      if (cards[id] != id) continue;
      numbers_[id] = static_cast<int>(in_sight.size());
      in_sight.push_back(id);
    }
    Adjacency readers(in_sight.size());
    for (const Signal& signal : signals) {
      for (const ItemId target : signal.targets) {
        const ItemId box = common_box(signal.source, target);
        readers[numbers_[child_holding(box, signal.source)]].push_back(numbers_[child_holding(box, target)]);
      }
    }
    rows_ = earliest_rows(std::move(readers));
    last_rows_.resize(rows_.size());
    for (const ItemId id : in_sight) {
      int& last = last_rows_[numbers_[tree[id].parent]];
      last = std::max(last, row(id));
    }
  }

  Distance between(ItemId source, ItemId target) const {
    const ItemId box = common_box(source, target);
    Distance distance{.rows = -1};
    for (; tree_[source].parent != box; source = tree_[source].parent)
      distance.rows += last_rows_[numbers_[tree_[source].parent]] - row(source);
    int rows_within_block = 0;
    int rows_down = 0;
    for (; target != box; target = tree_[target].parent) {
      if (tree_[target].is_block) {
        distance.block = target;
        rows_within_block = rows_down;
      }
      rows_down += row(target);
    }
    distance.rows += rows_down - row(source);
    distance.rows_to_block = distance.rows - rows_within_block;
    return distance;
  }

 private:
  int row(ItemId id) const { return rows_[numbers_[id]]; }
  ItemId common_box(ItemId card, ItemId other) const { return tree_.common_box(tree_[card].parent, other); }
  ItemId child_holding(ItemId box, ItemId item) const {
    while (tree_[item].parent != box) item = tree_[item].parent;
    return item;
  }

  const BoxTree& tree_;
  /// By ItemId, its position in the other two.
  std::vector<int> numbers_;
  std::vector<int> rows_;
  std::vector<int> last_rows_;
};

/// Whether it is read by blocks that follow one another, as a mask is. Those that stand side by side, as
/// experts do, are branches.
bool goes_from_block_to_block(const std::vector<Distance>& readers) {
  const auto first =
      std::ranges::find_if(readers, [](const Distance& reader) { return reader.block.has_value(); });
  return std::ranges::any_of(readers, [&](const Distance& reader) {
    return reader.block && reader.rows_to_block != first->rows_to_block;
  });
}

/// Whether it is read in many rows, as the result of each layer of a DenseNet is.
bool goes_to_many(const std::vector<Distance>& readers) {
  if (readers.size() <= kMostRowsFed) return false;
  std::set<int> rows;
  for (const Distance& reader : readers) rows.insert(reader.rows_to_block);
  return rows.size() > kMostRowsFed;
}

}  // namespace

class Wiring::Builder {
 public:
  Builder(const BoxTree& tree, const OpenBoxes& open, Wiring& wiring)
      : tree_(tree),
        wiring_(wiring),
        cards_(cards_showing(tree, open)),
        signals_(bundled(tree, signals_between(tree, cards_))),
        ranks_(tree, cards_, signals_),
        names_(tree) {
    for (const Signal& signal : signals_) {
      if (const std::optional<ItemId> list = list_of(signal.source)) ++signals_of_list_[*list];
      for (const ItemId target : signal.targets) {
        if (const std::optional<ItemId> list = list_of(target)) ++signals_of_list_[*list];
      }
    }
  }

  void run() {
    for (const Signal& signal : signals_) connect(signal);
    for (auto& [card, tags] : wiring_.tags_) {
      names_.finish(tags.read);
      names_.finish(tags.given);
    }
  }

 private:
  std::optional<ItemId> list_of(ItemId card) const {
    if (tree_[card].kind() == ItemKind::List) return card;
    return tree_[tree_[card].parent].kind() == ItemKind::List ? std::optional(tree_[card].parent)
                                                              : std::nullopt;
  }

  /// Whether `end` is a list whose members go separate ways: too many of them, or into the blocks of a run.
  bool is_scattered_list(ItemId end, ItemId other_end) const {
    const std::optional<ItemId> list = list_of(end);
    return list && signals_of_list_.at(*list) > (tree_.block_around(other_end) ? 1 : kMostWiresOfList);
  }

  void connect(const Signal& signal) {
    std::vector<Distance> distances;
    distances.reserve(signal.targets.size());
    for (const ItemId target : signal.targets) distances.push_back(ranks_.between(signal.source, target));
    const bool is_shared = goes_from_block_to_block(distances);
    const int most_rows = goes_to_many(distances) ? 0 : kMostRowsPassed;
    std::vector<ItemId> tagged;
    for (size_t index = 0; index < distances.size(); ++index) {
      const ItemId target = signal.targets[index];
      const bool is_far = distances[index].rows > most_rows || (is_shared && distances[index].block);
      if (is_far || is_scattered_list(signal.source, target) || is_scattered_list(target, signal.source)) {
        if (tagged.empty() || tagged.back() != target) tagged.push_back(target);
      } else {
        add_wire(signal, target);
      }
    }
    if (!tagged.empty()) add_tags(signal, tagged);
  }

  bool is_input(ItemId card) const {
    const Item& item = tree_[card];
    return item.kind() == ItemKind::List || (item.kind() == ItemKind::Node && !item.entry->is_op);
  }

  void add_tags(const Signal& signal, const std::vector<ItemId>& targets) {
    const Tag tag{signal.values.front(), names_.of(signal.values)};
    if (!is_input(signal.source)) wiring_.tags_[signal.source].given.push_back(tag);
    for (const ItemId target : targets) {
      const bool is_output =
          tree_[target].kind() == ItemKind::Output || tree_[target].kind() == ItemKind::List;
      if (!is_output || is_input(signal.source)) wiring_.tags_[target].read.push_back(tag);
    }
  }

  /// The signal's flow in a box, and whether it is new. Signals are wired one after another.
  std::pair<Flow&, bool> flow_in(ItemId box, const Signal& signal) {
    std::vector<Flow>& flows = wiring_.flows_[box];
    const bool is_new = flows.empty() || flows.back().values.front() != signal.values.front();
    if (is_new) flows.push_back({.values = signal.values});
    return {flows.back(), is_new};
  }

  void add_wire(const Signal& signal, ItemId target) {
    const ItemId common = tree_.common_box(tree_[signal.source].parent, target);
    for (ItemId from = signal.source; from != common; from = tree_[from].parent) {
      Flow& flow = flow_in(tree_[from].parent, signal).first;
      flow.source = from;
      if (tree_[from].parent != common) flow.leaves = true;
    }
    for (ItemId to = target; to != common; to = tree_[to].parent) {
      const auto [flow, is_new] = flow_in(tree_[to].parent, signal);
      flow.targets.push_back(to);
      // The signal has found its way into this box before.
      if (!is_new) return;
    }
  }

  const BoxTree& tree_;
  Wiring& wiring_;
  std::vector<ItemId> cards_;
  std::vector<Signal> signals_;
  Ranks ranks_;
  ValueNames names_;
  std::unordered_map<ItemId, int> signals_of_list_;
};

Wiring::Wiring(const BoxTree& tree, const OpenBoxes& open) { Builder(tree, open, *this).run(); }

const std::vector<Flow>& Wiring::flows(ItemId box) const {
  static const std::vector<Flow> kNone;
  const auto found = flows_.find(box);
  return found == flows_.end() ? kNone : found->second;
}

const Tags& Wiring::tags(ItemId card) const {
  static const Tags kNone;
  const auto found = tags_.find(card);
  return found == tags_.end() ? kNone : found->second;
}

}  // namespace spanlight::ui
