#include "ui/logic/graph/shared_ops.h"

#include <algorithm>

namespace spanlight::ui {
namespace {

class SharedOpFinder {
 public:
  SharedOpFinder(const Origins& origins, const StageIndex& stage, Chains& chains)
      : origins_(origins), graph_(stage.graph()), chains_(chains) {}

  SharedOps run() && {
    for (const NodePtr& node : graph_.nodes()) {
      if (node->spans.size() == 1 || !is_op(*node) || !node->regions.empty() || node->is("device_copy"))
        continue;
      if (const std::optional<Chain> chain = around_twins(*node)) take_out(*node, *chain);
    }
    return std::move(shared_);
  }

 private:
  const Chain& home_chain(const Node& node) { return chains_.of(origins_[node.home()]); }

  /// Whether two spans are one line of Python in the same place of two blocks.
  bool are_twins(const Span& one, const Span& other) const {
    return one.scope != other.scope && one.line.line == other.line.line && one.line.file == other.line.file &&
           without_number(one.source) == without_number(other.source) &&
           with_numbers_starred(origins_[one.scope].path) == with_numbers_starred(origins_[other.scope].path);
  }

  std::optional<Chain> around_twins(const Node& node) {
    std::optional<Chain> chain;
    for (const SpanId span : node.spans) {
      if (!are_twins(origins_[node.home()], origins_[span])) continue;
      if (!chain) chain = home_chain(node);
      keep_common(*chain, chains_.of(origins_[span]));
    }
    while (chain && !chain->empty() && chain->back().kind == ItemKind::Container) chain->pop_back();
    return chain;
  }

  /// An operand that stayed behind would need a wire out of the blocks and back in. One that is made from
  /// constants alone, as zeros are, comes along.
  void take_out(const Node& node, const Chain& chain) {
    const Chain& home = home_chain(node);
    if (home.size() == chain.size()) return;
    std::vector<NodeId> leaving{node.id};
    for (const Value input : node.inputs) {
      const Node* operand = &graph_.producer(input);
      if (operand->is("device_copy")) operand = &graph_.producer(operand->inputs.front());
      const bool is_in_blocks = is_op(*operand) && !shared_.contains(operand->id) &&
                                std::ranges::count(home_chain(*operand), home[chain.size()]) > 0;
      if (!is_in_blocks) continue;
      const auto is_constant = [this](Value value) { return graph_.producer(value).is("constant"); };
      if (!std::ranges::all_of(operand->inputs, is_constant)) return;
      leaving.push_back(operand->id);
    }
    for (const NodeId id : leaving) shared_.emplace(id, chain);
  }

  const Origins& origins_;
  const Graph& graph_;
  Chains& chains_;
  SharedOps shared_;
};

}  // namespace

SharedOps shared_ops(const Origins& origins, const StageIndex& stage, Chains& chains) {
  return SharedOpFinder(origins, stage, chains).run();
}

}  // namespace spanlight::ui
