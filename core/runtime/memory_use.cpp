#include "core/runtime/memory_use.h"

#include <algorithm>
#include <optional>
#include <tuple>
#include <unordered_set>

#include "core/ir/state.h"
#include "core/runtime/artifact.h"
#include "core/runtime/in_place.h"
#include "core/support/text.h"

namespace spanlight {
namespace {

using StepKind = PlanStep::Kind;
using BytesByDevice = std::map<std::string, int64_t>;

/// A size that only a run tells counts as none.
int64_t bytes_of(const TensorType& type) { return type.is_static() ? type.bytes() : 0; }

std::string host_name() { return to_string(VirtualDevice::host()); }

/// Visits `scope` and those around it, until `visit` returns false.
template <typename Visit>
void climb(const Origins& origins, ScopeId scope, const Visit& visit) {
  while (visit(scope) && scope != kRootScope) scope = origins[scope].parent;
}

/// Finds the value whose memory a view shares.
class ViewBases {
 public:
  explicit ViewBases(const Plan& plan) {
    for (const PlanStep& step : plan.steps) {
      if (const auto shared = shared_operand(step)) bases_.emplace(step.node->value(), of(*shared));
    }
  }

  Value of(Value value) const {
    const auto found = bases_.find(value);
    return found == bases_.end() ? value : found->second;
  }

  std::unordered_set<Value> of(const std::vector<Value>& values) const {
    std::unordered_set<Value> bases;
    for (const Value value : values) bases.insert(of(value));
    return bases;
  }

 private:
  std::unordered_map<Value, Value> bases_;
};

/// Memory for an intermediate value, which is in use from one step to another.
struct Intermediate {
  const Node* producer = nullptr;
  int64_t bytes = 0;
  size_t first_step = 0;
  size_t last_step = 0;
};

/// What LibTorch or control flow gives lies outside the plan's blocks, and is held until the run ends.
std::vector<Intermediate> unplanned_values(const Graph& graph, const Plan& plan) {
  const std::unordered_set<Value> outputs = ViewBases(plan).of(graph.outputs());
  std::vector<Intermediate> values;
  for (size_t step = 0; step < plan.steps.size(); ++step) {
    const StepKind kind = plan.steps[step].kind;
    if (kind != StepKind::Foreign && kind != StepKind::Control) continue;
    const Node& node = *plan.steps[step].node;
    for (uint32_t index = 0; index < node.results.size(); ++index) {
      if (!outputs.contains(node.value(index)))
        values.push_back({&node, bytes_of(node.results[index].type), step, plan.steps.size() - 1});
    }
  }
  return values;
}

using PlanVisitor = std::function<void(const Graph&, const Plan&)>;

/// The graph, and each region within it, which has an arena of its own.
void for_each_plan(const Graph& graph, const PlanVisitor& visit) {
  visit(graph, make_plan(graph));
  for (const NodePtr& node : graph.nodes()) {
    for (const auto& region : node->regions) for_each_plan(*region, visit);
  }
}

void add_arena(const Graph& graph, const Plan& plan, BytesByDevice& arenas) {
  for (const ArenaBlock& block : plan.blocks) arenas[to_string(block.device)] += block.bytes;
  for (const Intermediate& value : unplanned_values(graph, plan))
    arenas[to_string(value.producer->device)] += value.bytes;
}

/// The constants that hold the words of a `packed_matmul`, with the bits of each code in them.
void find_packed_codes(const Graph& graph, std::unordered_map<NodeId, int64_t>& bits) {
  for (const NodePtr& node : graph.nodes()) {
    if (node->is("packed_matmul")) bits.emplace(node->inputs[1].node, node->attributes["bits"].integer());
    for (const auto& region : node->regions) find_packed_codes(*region, bits);
  }
}

/// `is_computed_constant` for a graph that has come from the worker, without its definitions.
bool has_own_memory(const Node& constant) {
  return is_computed_constant(constant) || constant.attributes.find("folded") != nullptr;
}

class MemoryCounter {
 public:
  MemoryCounter(const Graph& graph, const Origins& origins) : graph_(&graph), origins_(&origins) {
    use_.by_scope.resize(origins.scopes().size());
    use_.by_device[host_name()] = {};
    for (const Scope& scope : origins.scopes()) {
      for (const Parameter& parameter : scope.parameters) {
        if (!parameter.key.empty()) keys_.emplace(parameter.name, parameter.key);
      }
    }
  }

  MemoryUse count() && {
    count_constants();
    BytesByDevice arenas;
    for_each_plan(*graph_, [&](const Graph& graph, const Plan& plan) {
      add_arena(graph, plan, arenas);
      count_arena_by_layer(graph, plan);
      if (&graph == graph_) count_inputs_and_outputs(plan);
    });
    // The blocks have gaps, so the model's arena is larger than the most that is in use.
    use_.by_scope.front().bytes.arena = 0;
    for (const auto& [device, bytes] : arenas) {
      use_.by_device[device].arena = bytes;
      use_.by_scope.front().bytes.arena += bytes;
    }
    use_.total = use_.by_scope.front().bytes;
    return std::move(use_);
  }

  MemoryUse count_only_parameters() && {
    count_parameters();
    use_.total = use_.by_scope.front().bytes;
    return std::move(use_);
  }

 private:
  /// One allocation of weights or state.
  struct Block {
    size_t number = 0;
    std::string device;
    int64_t bytes = 0;
    std::string dtype;
    bool is_state = false;
  };
  /// The tensor in the file, its dtype and its number of elements.
  using Contents = std::tuple<std::string_view, DType, int64_t>;

  ScopeId scope_of(const Node& node) const { return (*origins_)[node.home()].scope; }

  std::string_view key_of(std::string_view name) const {
    const auto found = keys_.find(name);
    return found == keys_.end() ? name : found->second;
  }

  /// The host leaves a weight that is used as it is in the file's pages. Those are one block, however many
  /// constants name them, and add nothing to a packed copy of the same numbers: an embedding that is tied to
  /// the last product counts once.
  size_t block_number(const Node& constant) {
    const Attribute* name = constant.attributes.find("name");
    const size_t fresh = block_count_++;
    if (name == nullptr || !constant.device.is_host()) return fresh;
    const Contents contents{key_of(name->text()), constant.type().dtype, constant.type().elements()};
    const size_t first = host_blocks_.emplace(contents, fresh).first->second;
    return has_own_memory(constant) || first == fresh ? fresh : *shared_blocks_.insert(first).first;
  }

  void count_constants() {
    std::unordered_map<NodeId, int64_t> code_bits;
    find_packed_codes(*graph_, code_bits);
    std::vector<const Node*> constants = graph_->all_nodes();
    const bool runs_whole = std::ranges::any_of(
        constants, [](const Node* node) { return node->is("opaque") && node->attributes.find("module"); });
    std::erase_if(constants, [](const Node* node) { return !node->is("constant") || node->uniform_value(); });
    std::ranges::stable_partition(constants, [](const Node* node) { return has_own_memory(*node); });
    std::vector<size_t> numbers;
    numbers.reserve(constants.size());
    for (const Node* constant : constants) numbers.push_back(block_number(*constant));
    for (size_t index = 0; index < constants.size(); ++index) {
      const Node* constant = constants[index];
      const auto bits = code_bits.find(constant->id);
      const std::string dtype =
          bits == code_bits.end() ? to_string(constant->type().dtype) : cat('i', bits->second);
      add_block(scope_of(*constant), {numbers[index], to_string(constant->device), bytes_of(constant->type()),
                                      dtype, is_state(*constant)});
    }
    // The TorchScript interpreter holds the whole module, and the graph none of its weights.
    if (runs_whole) count_parameters();
  }

  void count_parameters() {
    for (uint32_t scope = 0; scope < origins_->scopes().size(); ++scope) {
      for (const Parameter& parameter : origins_->scopes()[scope].parameters) {
        const TensorType& type = parameter.type;
        const Contents contents{key_of(parameter.name), type.dtype, type.elements()};
        const size_t number = host_blocks_.emplace(contents, block_count_++).first->second;
        shared_blocks_.insert(number);
        add_block({scope}, {number, host_name(), bytes_of(type), to_string(type.dtype)});
      }
    }
  }

  void add_block(ScopeId owner, const Block& block) {
    const bool is_shared = shared_blocks_.contains(block.number);
    const auto part = block.is_state ? &MemoryBytes::state : &MemoryBytes::weights;
    climb(*origins_, owner, [&](ScopeId scope) {
      if (is_shared && !counted_.insert((block.number << 32U) | scope.value).second) return false;
      LayerMemory& layer = use_.by_scope[scope.value];
      layer.bytes.*part += block.bytes;
      layer.by_dtype[block.dtype] += block.bytes;
      if (scope == kRootScope) use_.by_device[block.device].*part += block.bytes;
      return true;
    });
  }

  ScopeId scope_around(ScopeId one, ScopeId other) const {
    // A parent's id is less than its children's.
    while (one != other) {
      ScopeId& later = one < other ? other : one;
      later = (*origins_)[later].parent;
    }
    return one;
  }

  void count_inputs_and_outputs(const Plan& plan) {
    std::unordered_map<NodeId, std::optional<ScopeId>> reading_layers;
    for (const NodeId input : graph_->inputs()) reading_layers[input] = std::nullopt;
    for (const NodePtr& node : graph_->nodes()) {
      for (const Value operand : node->inputs) {
        const auto found = reading_layers.find(operand.node);
        if (found == reading_layers.end()) continue;
        found->second = scope_around(found->second.value_or(scope_of(*node)), scope_of(*node));
      }
    }
    for (const auto& [input, layer] : reading_layers)
      add_io(layer.value_or(kRootScope), (*graph_)[input].type());
    for (const Value output : ViewBases(plan).of(graph_->outputs())) {
      const Node& producer = graph_->producer(output);
      if (!producer.is("input") && !producer.is("constant")) add_io(scope_of(producer), graph_->type(output));
    }
  }

  void add_io(ScopeId owner, const TensorType& type) {
    use_.by_device[host_name()].io += bytes_of(type);
    climb(*origins_, owner, [&](ScopeId scope) {
      use_.by_scope[scope.value].bytes.io += bytes_of(type);
      return true;
    });
  }

  void count_arena_by_layer(const Graph& graph, const Plan& plan) {
    std::vector<Intermediate> values = unplanned_values(graph, plan);
    for (const ArenaBuffer& buffer : plan.buffers)
      values.push_back({&graph.producer(buffer.value), buffer.bytes, buffer.first_step, buffer.last_step});
    // The step, the change in bytes, and the layer. What a step frees sorts before what it fills.
    std::vector<std::tuple<size_t, int64_t, ScopeId>> changes;
    for (const Intermediate& value : values) {
      changes.emplace_back(value.first_step, value.bytes, scope_of(*value.producer));
      changes.emplace_back(value.last_step + 1, -value.bytes, scope_of(*value.producer));
    }
    std::ranges::sort(changes);
    filled_.resize(use_.by_scope.size());
    for (const auto& [step, change, owner] : changes) {
      const int64_t added = change;
      climb(*origins_, owner, [&](ScopeId scope) {
        int64_t& most = use_.by_scope[scope.value].bytes.arena;
        filled_[scope.value] += added;
        most = std::max(most, filled_[scope.value]);
        return true;
      });
    }
  }

  const Graph* graph_;
  const Origins* origins_;
  MemoryUse use_;
  /// By a parameter's name. Tied weights share a key.
  std::unordered_map<std::string_view, std::string_view> keys_;
  std::map<Contents, size_t> host_blocks_;
  size_t block_count_ = 0;
  /// Those that several layers may hold.
  std::unordered_set<size_t> shared_blocks_;
  /// The number of each of those, above the id of each scope that has counted it.
  std::unordered_set<uint64_t> counted_;
  /// By scope, the bytes of its results that are in use. All are 0 between two plans.
  std::vector<int64_t> filled_;
};

}  // namespace

MemoryUse memory_use(const Graph& graph, const Origins& origins) {
  return MemoryCounter(graph, origins).count();
}

MemoryUse parameter_memory(const Origins& origins) {
  const Graph none;
  return MemoryCounter(none, origins).count_only_parameters();
}

int64_t host_arena_bytes(const Graph& graph) {
  BytesByDevice arenas;
  for_each_plan(graph, [&](const Graph& part, const Plan& plan) { add_arena(part, plan, arenas); });
  return arenas[host_name()];
}

}  // namespace spanlight
