// The parts of a layer are the outermost paired layers within it. For each part, and for what the layer
// returns, the wiring lists the parts whose results reach it, and whether the layer's own ops compute on them
// on the way. So `norm(relu(x))` differs from `relu(norm(x))`, whether `relu` is a module or a function.
#include "app/diff/wiring.h"

#include <algorithm>
#include <map>
#include <set>

#include "core/support/text.h"

namespace spanlight {
namespace {

/// A part by A's scope, or one of the layer's inputs or outputs by its position.
struct Terminal {
  enum class Kind : uint8_t { Input, Part, Output };
  Kind kind = Kind::Input;
  uint32_t number = 0;
  friend auto operator<=>(const Terminal&, const Terminal&) = default;
};

struct Source {
  Terminal terminal;
  bool is_through_ops = false;
  friend auto operator<=>(const Source&, const Source&) = default;
};

using Sources = std::set<Source>;
using Wiring = std::map<Terminal, Sources>;

class WiringTracer {
 public:
  /// `part_of` gives A's scope for a paired one. Only a whole model tells its inputs and outputs apart.
  WiringTracer(const ModelLayers& model, ScopeId layer,
               std::function<std::optional<ScopeId>(ScopeId)> part_of, bool is_whole_model)
      : model_(model), layer_(layer), part_of_(std::move(part_of)), is_whole_model_(is_whole_model) {}

  /// Absent where some op lies in a layer that is not paired.
  std::optional<Wiring> trace() {
    for (const uint32_t index : model_.ops_within(layer_)) {
      const LayerOp& op = model_.ops()[index];
      const std::optional<Terminal> part = part_around(op.layer);
      if (!part && op.layer != layer_) return std::nullopt;
      reaching_[index] = part ? enter_part(op, *part) : pass_through(op);
    }
    add_outputs();
    return std::move(wiring_);
  }

 private:
  std::optional<Terminal> part_around(ScopeId scope) const {
    std::optional<Terminal> outermost;
    for (; scope != layer_; scope = model_.origins()[scope].parent) {
      if (const std::optional<ScopeId> part = part_of_(scope))
        outermost = {Terminal::Kind::Part, part->value};
    }
    return outermost;
  }

  Sources sources_of(Value value) const {
    const std::optional<uint32_t> op = model_.op_giving(value);
    if (op && reaching_.contains(*op)) return reaching_.at(*op);
    if (model_.producer(value).is("constant")) return {};
    const std::vector<NodeId>& inputs = model_.graph()->inputs();
    const auto position = is_whole_model_ ? std::ranges::find(inputs, value.node) - inputs.begin() : 0;
    return {{{Terminal::Kind::Input, static_cast<uint32_t>(position)}}};
  }

  Sources enter_part(const LayerOp& op, Terminal part) {
    const Source itself{part};
    Sources& sources = wiring_[part];
    for (const Value operand : op.operands) sources.merge(sources_of(operand));
    sources.erase(itself);
    return {itself};
  }

  Sources pass_through(const LayerOp& op) const {
    // A residual stream would gather every block before it. The last few tell enough.
    constexpr size_t kMostSources = 16;
    const bool computes = !only_arranges(*op.node) && !op.node->is("cast");
    Sources sources;
    for (const Value operand : op.operands) {
      for (const Source& source : sources_of(operand))
        sources.insert({source.terminal, source.is_through_ops || computes});
    }
    while (sources.size() > kMostSources) sources.erase(sources.begin());
    return sources;
  }

  void add_outputs() {
    for (uint32_t position = 0; const Value output : model_.graph()->outputs()) {
      const std::optional<uint32_t> op = model_.op_giving(output);
      if (is_whole_model_ || (op && reaching_.contains(*op)))
        wiring_[{Terminal::Kind::Output, is_whole_model_ ? position++ : 0}].merge(sources_of(output));
    }
    for (const auto& [index, sources] : reaching_) {
      const auto is_outside = [this](uint32_t reader) { return !reaching_.contains(reader); };
      if (std::ranges::any_of(model_.ops()[index].readers, is_outside))
        wiring_[{Terminal::Kind::Output, 0}].insert(sources.begin(), sources.end());
    }
  }

  const ModelLayers& model_;
  ScopeId layer_;
  std::function<std::optional<ScopeId>(ScopeId)> part_of_;
  bool is_whole_model_;
  /// By op.
  std::unordered_map<uint32_t, Sources> reaching_;
  Wiring wiring_;
};

std::vector<Terminal> terminals_of(const Wiring& wiring, Terminal::Kind kind) {
  std::vector<Terminal> terminals;
  for (const auto& [terminal, sources] : wiring) {
    if (terminal.kind == kind) terminals.push_back(terminal);
  }
  return terminals;
}

std::string name_of(Terminal terminal, const Origins& origins) {
  if (terminal.kind == Terminal::Kind::Part) return origins[ScopeId{terminal.number}].name;
  const char* kind = terminal.kind == Terminal::Kind::Input ? "input" : "output";
  return terminal.number == 0 ? cat("the ", kind) : cat(kind, ' ', terminal.number);
}

std::string sources_text(const Sources& sources, const Origins& origins) {
  std::vector<std::string> names;
  for (const Source& source : sources)
    names.push_back(name_of(source.terminal, origins) + (source.is_through_ops ? " through ops" : ""));
  return names.empty() ? "nothing" : join(names, " and ");
}

}  // namespace

std::string wiring_change(const ModelLayers& a, ScopeId layer_a, const ModelLayers& b, ScopeId layer_b,
                          const Alignment& alignment) {
  const bool are_whole = layer_a == kRootScope && layer_b == kRootScope;
  const size_t outputs_a = a.graph()->outputs().size();
  const size_t outputs_b = b.graph()->outputs().size();
  if (are_whole && outputs_a != outputs_b) return cat("returns ", outputs_a, " → ", outputs_b, " tensors");
  if (!are_whole && a.ops_within(layer_a).size() == a.own_ops(layer_a).size()) return {};
  const auto in_a = [&](ScopeId scope) { return alignment.in_a[scope.value]; };
  const auto if_paired = [&](ScopeId scope) {
    return alignment.in_b[scope.value] ? std::optional(scope) : std::nullopt;
  };
  std::optional<Wiring> before = WiringTracer(a, layer_a, if_paired, are_whole).trace();
  std::optional<Wiring> after = WiringTracer(b, layer_b, in_a, are_whole).trace();
  if (!before || !after ||
      terminals_of(*before, Terminal::Kind::Part) != terminals_of(*after, Terminal::Kind::Part))
    return {};
  for (const auto& [reader, sources] : *before) {
    const Sources& others = (*after)[reader];
    if (sources == others) continue;
    return cat("connects its layers otherwise: ", name_of(reader, a.origins()), " reads ",
               sources_text(sources, a.origins()), " → ", sources_text(others, a.origins()));
  }
  return {};
}

}  // namespace spanlight
