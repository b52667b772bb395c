// Converts `prim::Loop`, `while_loop` and `map`: short ones are unrolled, and the rest become `while` nodes.
//
// Unrolling is tried first, since it keeps counters and sizes known. A `while` node must list what it carries
// from one iteration to the next, which is found as a fixed point: the body is converted, the variables and
// storages that it changed join the carried set, sizes that changed become unknown, and the body is converted
// again until nothing grows. Where that node cannot be made, or holds sizes that only a run tells, a longer
// unrolling is tried in its place.
#include <algorithm>
#include <limits>
#include <map>
#include <set>
#include <utility>

#include "importer/interpreter/control.h"

namespace spanlight {
namespace {

using List = Attribute::List;

/// A loop that makes nodes is unrolled only up to this many iterations, unless the IR cannot hold it
/// otherwise.
constexpr int64_t kShortLoop = 32;
constexpr int64_t kMostIterations = 100'000;
constexpr size_t kMostUnrolledNodes = 50'000;

/// Both functions take the loop's variables.
struct Loop {
  std::function<Attribute(const List&)> condition;
  std::function<List(const List&)> body;
};

/// Finds what a loop carries from iteration to iteration, by converting its body until that no longer grows.
class RolledLoop {
 public:
  RolledLoop(Interpreter& interpreter, const SourceNode& source, const Loop& loop, List initial)
      : interpreter_(interpreter),
        heap_(interpreter.heap()),
        source_(source),
        loop_(loop),
        initial_(std::move(initial)),
        before_(interpreter),
        types_(initial_.size()) {}

  List run() {
    std::optional<RegionBody> body;
    while (!body) body = try_body();
    const List variables = enter();
    const Attribute holds = loop_.condition(variables);
    interpreter_.regions().stamp(source_.span);
    std::vector<RegionBody> bodies;
    bodies.push_back(leave({as_condition(interpreter_, holds)}));
    bodies.push_back(*std::move(body));

    const std::vector<ForeignValue> types = carried_types();
    const Node& node =
        add_control_node(interpreter_, source_, "while", carried_values(initial_), std::move(bodies), types);
    std::vector<Value> results;
    for (uint32_t index = 0; index < types.size(); ++index) results.push_back(node.value(index));
    List finals = take(results);
    for (size_t index = 0; index < finals.size(); ++index) {
      if (!types_[index]) continue;
      const uint32_t last = heap_.tensor(finals[index]).storage;
      for (const uint32_t storage : outer_aliases_[index]) heap_.mark_possible_aliases(last, storage);
      if (!aliased_.contains(index)) continue;
      for (const size_t other : aliased_)
        heap_.mark_possible_aliases(last, heap_.tensor(finals[other]).storage);
    }
    return finals;
  }

 private:
  std::vector<ForeignValue> carried_types() const {
    std::vector<ForeignValue> types;
    for (const std::optional<ForeignValue>& type : types_) {
      if (type) types.push_back(*type);
    }
    for (const uint32_t storage : state_) types.push_back({before_.heap().storage(storage).base.type()});
    return types;
  }

  std::vector<Value> carried_values(const List& variables) {
    interpreter_.regions().stamp(source_.span);
    std::vector<Value> values;
    for (size_t index = 0; index < variables.size(); ++index) {
      if (const auto& type = types_[index])
        values.push_back(to_ir_value(interpreter_, variables[index], type->type));
    }
    for (const uint32_t storage : state_) values.push_back(heap_.read(heap_.base_of(storage)));
    return values;
  }

  /// The variables, and the state, from values in the order of `carried_types`.
  List take(const std::vector<Value>& values) {
    List variables = initial_;
    auto next = values.begin();
    for (size_t index = 0; index < variables.size(); ++index) {
      if (const auto& type = types_[index])
        variables[index] = from_ir_value(heap_, *next++, *type, heap_.find_tensor(initial_[index]));
    }
    for (const uint32_t storage : state_) heap_.write(heap_.base_of(storage), *next++);
    for (const size_t index : overwritten_) {
      for (const uint32_t storage : outer_aliases_[index]) heap_.invalidate(storage);
    }
    return variables;
  }

  /// Opens a region whose parameters are the carried values, and gives the variables as it sees them.
  List enter() {
    interpreter_.regions().open(source_.span);
    std::vector<Value> parameters;
    for (const ForeignValue& carried : carried_types()) {
      parameters.push_back(
          interpreter_.regions().add_parameter(cat("carried_", parameters.size()), carried.type));
    }
    return take(parameters);
  }

  RegionBody leave(std::vector<Value> outputs) {
    RegionBody body{interpreter_.regions().close(), std::move(outputs)};
    before_.restore();
    return body;
  }

  /// Absent where the body changes more than was carried so far.
  std::optional<RegionBody> try_body() {
    const List variables = enter();
    const List next = loop_.body(variables);
    require(next.size() == variables.size(), "its body gives ", next.size(), " values for ",
            variables.size());
    bool has_grown = false;
    for (size_t index = 0; index < variables.size(); ++index)
      has_grown |= widen(index, variables[index], next[index]);
    for (const uint32_t storage : heap_.written_since(before_.heap())) {
      if (heap_.storage(storage).base.type() != before_.heap().storage(storage).base.type())
        give_up("a loop resizes a tensor");
      has_grown |= state_.insert(storage).second;
    }
    if (!has_grown && !note_aliases(variables, next)) return leave(carried_values(next));
    before_.restore();
    return std::nullopt;
  }

  /// Carrying a tensor copies it, which shows where it shares memory with something that the body writes.
  /// Gives up then, and says whether it found another variable that is written in place.
  bool note_aliases(const List& variables, const List& next) {
    const size_t known = overwritten_.size();
    std::map<uint32_t, size_t> holders;
    for (size_t index = 0; index < variables.size(); ++index) {
      if (!types_[index]) continue;
      if (heap_.storage(heap_.tensor(variables[index]).storage).base.version > 0) overwritten_.insert(index);
      for (const Attribute& value : {initial_[index], variables[index], next[index]}) {
        const HeapTensor* tensor = heap_.find_tensor(value);
        if (!tensor || tensor->kind != TensorKind::Tensor) continue;
        for (const uint32_t storage : heap_.possible_storages(tensor->storage)) {
          if (storage < before_.heap().storage_count()) outer_aliases_[index].insert(storage);
          const size_t holder = holders.emplace(storage, index).first->second;
          if (holder != index) aliased_.insert({holder, index});
        }
      }
    }
    for (const auto& [storage, index] : holders) {
      const bool is_written_as_state = state_.contains(storage);
      const bool is_written_with_alias = aliased_.contains(index) && overwritten_.contains(index);
      if (is_written_as_state || is_written_with_alias) {
        give_up("a loop writes a tensor that it also carries under another name");
      }
    }
    return overwritten_.size() > known;
  }

  /// Makes a variable's carried type cover its next value, and tells whether that changed the type.
  bool widen(size_t index, const Attribute& current, const Attribute& next) {
    std::optional<ForeignValue>& type = types_[index];
    if (next == current || is_uninitialized(next)) return false;
    const std::optional<ForeignValue> after = passed_type(heap_, next);
    const std::optional<ForeignValue> before =
        is_uninitialized(current) ? after : passed_type(heap_, current);
    if (!before || !after)
      give_up("a loop that only a run can count changes a value that is neither a tensor nor a number");
    const ForeignValue common = common_type(*before, *after);
    const bool has_grown = !type || type->type != common.type;
    type = common;
    check_strides_agree(interpreter_, heap_.find_tensor(current), heap_.find_tensor(next));
    return has_grown;
  }

  Interpreter& interpreter_;
  Heap& heap_;
  const SourceNode& source_;
  const Loop& loop_;
  List initial_;
  Checkpoint before_;
  /// For each variable that changes, the type that covers all iterations.
  std::vector<std::optional<ForeignValue>> types_;
  /// The storages from outside that the body writes.
  std::set<uint32_t> state_;
  /// The variables that the body writes in place, which in the first iteration are the initial tensors.
  std::set<size_t> overwritten_;
  /// The variables that may share memory with another, and for each the storages from outside that it may be.
  std::set<size_t> aliased_;
  std::map<size_t, std::set<uint32_t>> outer_aliases_;
};

/// Runs iterations for as long as the condition is known. Absent where nodes pile up over more than
/// `iterations` iterations.
std::optional<List> unroll(Interpreter& interpreter, const SourceNode& source, const Loop& loop,
                           List variables, int64_t iterations) {
  const size_t first_node = interpreter.builder().size();
  for (int64_t iteration = 0; iteration < kMostIterations; ++iteration) {
    const size_t size = interpreter.builder().size();
    const Attribute holds = loop.condition(variables);
    const Attribute* known = interpreter.heap().known(holds);
    if (!known) {
      // The condition goes into its region. It only reads, so nothing refers to its nodes here.
      interpreter.builder().truncate(size);
      return RolledLoop(interpreter, source, loop, std::move(variables)).run();
    }
    if (known->number() == 0) return variables;
    const size_t made = size - first_node;
    const bool is_too_long = iteration >= iterations && made > 0;
    const bool is_too_large = made > kMostUnrolledNodes;
    if (is_too_long || is_too_large || interpreter.is_unroll_budget_spent()) break;
    variables = loop.body(variables);
  }
  return std::nullopt;
}

/// Whether the loop that was added last holds a size that only a run tells, as a slice at its counter does.
bool has_dynamic_shapes(const Builder& builder) {
  for (const auto& region : builder.nodes().back()->regions) {
    for (const Node* node : region->all_nodes()) {
      if (!node->results.empty() && !node->type().is_static()) return true;
    }
  }
  return false;
}

List run_loop(Interpreter& interpreter, const SourceNode& source, const Loop& loop, const List& initial) {
  const Checkpoint before(interpreter);
  const auto unrolled = [&](int64_t iterations) {
    before.roll_back();
    return unroll(interpreter, source, loop, initial, iterations);
  };
  const auto rolled = [&] {
    before.roll_back();
    return RolledLoop(interpreter, source, loop, initial).run();
  };
  if (auto finals = unrolled(kShortLoop)) return *std::move(finals);
  try {
    List finals = rolled();
    if (!has_dynamic_shapes(interpreter.builder())) return finals;
  } catch (const Unconvertible&) {
    if (auto finals = unrolled(kMostIterations)) return *std::move(finals);
    throw;
  }
  std::optional<List> finals = unrolled(kMostIterations);
  return finals ? *std::move(finals) : rolled();
}

/// Calls an op that the source graph only implies.
Attribute call_implied(Interpreter& interpreter, const SourceNode& source, const char* target,
                       Attributes arguments) {
  const SourceNode implied{.target = target, .results = {Attribute()}, .span = source.span};
  interpreter.regions().stamp(source.span);
  return call_tensor_op(interpreter, {implied, std::move(arguments), {true}}).at(0);
}

/// Calls one of Python's binary operators, whose arguments are named by their positions.
Attribute call_operator(Interpreter& interpreter, const SourceNode& source, const char* target,
                        const Attribute& left, const Attribute& right) {
  return call_implied(interpreter, source, target, {{cat(0), left}, {cat(1), right}});
}

/// The variables are the iteration's number, whether to go on, and then the script's own.
List script_loop(Interpreter& interpreter, const SourceNode& node) {
  List initial;
  for (const NamedAttribute& argument : node.arguments)
    initial.push_back(interpreter.resolve(argument.value));
  require(initial.size() >= 2, "it has no count and condition");
  const Attribute count = std::exchange(initial[0], 0);
  const bool is_counted = count != Attribute(std::numeric_limits<int64_t>::max());
  const auto condition = [&](const List& variables) {
    if (!is_counted || variables[1] == Attribute(false)) return variables[1];
    const bool is_known = variables[0].is_number() && count.is_number();
    Attribute within = is_known ? Attribute(variables[0].integer() < count.integer())
                                : call_operator(interpreter, node, "operator::lt", variables[0], count);
    if (variables[1] == Attribute(true)) return within;
    return call_operator(interpreter, node, "operator::and_", within, variables[1]);
  };
  const auto next_iteration = [&](const Attribute& iteration) {
    return iteration.is_number() ? Attribute(iteration.integer() + 1)
                                 : call_operator(interpreter, node, "operator::add", iteration, 1);
  };
  const auto body = [&](List variables) {
    const Attribute iteration = variables[0];
    variables.erase(variables.begin() + 1);
    List next = interpreter.run(node.blocks.at(0), variables);
    require(next.size() == variables.size(), "its body gives ", next.size(), " values for ",
            variables.size());
    const bool needs_counter = is_counted || interpreter.is_read(node.blocks[0].parameters.at(0));
    next.insert(next.begin(), needs_counter ? next_iteration(iteration) : iteration);
    return next;
  };
  const List finals = run_loop(interpreter, node, {condition, body}, initial);
  return {finals.begin() + 2, finals.end()};
}

List followed_by(List values, const List& more) {
  values.insert(values.end(), more.begin(), more.end());
  return values;
}

List while_loop(Interpreter& interpreter, const SourceNode& node) {
  const List fixed = interpreter.resolve(node.arguments["additional_inputs"]).list();
  const auto run_block = [&](size_t index, const List& variables) {
    return interpreter.run(node.blocks.at(index), followed_by(variables, fixed));
  };
  const Loop loop{[&](const List& variables) { return run_block(0, variables).at(0); },
                  [&](const List& variables) { return run_block(1, variables); }};
  return run_loop(interpreter, node, loop, interpreter.resolve(node.arguments["carried_inputs"]).list());
}

/// `scan` takes (carried, sequences, fixed), and `map` the last two. Both stack what each iteration gives.
List scan(Interpreter& interpreter, const SourceNode& node) {
  std::vector<List> groups;
  for (const NamedAttribute& argument : node.arguments) {
    if (argument.value.get_if<List>()) groups.push_back(interpreter.resolve(argument.value).list());
  }
  require(groups.size() == 2 || groups.size() == 3, "its arguments are not understood");
  List carried = groups.size() == 3 ? groups[0] : List{};
  const List& sequences = groups.end()[-2];
  const int64_t iterations = interpreter.heap().tensor(sequences.at(0)).geometry.shape.at(0);
  if (iterations < 1) give_up("it runs over a sequence that may be empty");
  limits::kRepeatedSteps.check(iterations);
  std::vector<List> columns;
  for (int64_t iteration = 0; iteration < iterations; ++iteration) {
    List parameters = carried;
    for (const Attribute& sequence : sequences) {
      parameters.push_back(call_implied(interpreter, node, "aten::select",
                                        {{"self", sequence}, {"dim", 0}, {"index", iteration}}));
    }
    const List results = interpreter.run(node.blocks.at(0), followed_by(parameters, groups.back()));
    require(results.size() >= carried.size(), "its body gives too few values");
    std::copy_n(results.begin(), carried.size(), carried.begin());
    columns.resize(results.size() - carried.size());
    for (size_t index = 0; index < columns.size(); ++index)
      columns[index].push_back(results[carried.size() + index]);
  }
  for (const List& column : columns)
    carried.push_back(call_implied(interpreter, node, "aten::stack", {{"tensors", column}}));
  return carried;
}

}  // namespace

std::optional<Attribute::List> call_loop(Interpreter& interpreter, const SourceNode& node) {
  if (node.target == "prim::Loop") return script_loop(interpreter, node);
  if (node.target == "higher_order::while_loop") return while_loop(interpreter, node);
  if (node.target == "higher_order::map_impl" || node.target == "higher_order::scan")
    return scan(interpreter, node);
  return std::nullopt;
}

}  // namespace spanlight
