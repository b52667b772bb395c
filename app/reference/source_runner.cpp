#include "app/reference/source_runner.h"

#include <ATen/MemoryOverlap.h>
#include <ATen/core/Tensor.h>
#include <ATen/ops/from_blob.h>
#include <ATen/ops/stack.h>
#include <c10/core/GradMode.h>

#include <algorithm>
#include <map>
#include <utility>

#include "app/reference/calls.h"
#include "app/reference/float64.h"
#include "app/reference/op_observer.h"
#include "app/reference/orders.h"
#include "app/reference/overflow.h"
#include "app/reference/saved_tensors.h"
#include "codegen/offload/libtorch/operation.h"
#include "core/support/error.h"

namespace spanlight::reference {
namespace {

using c10::IValue;

/// A value in the file's dtypes and, where the options ask for it, its twin in float64.
struct Twins {
  IValue saved;
  IValue wide;
};

using TwinList = std::vector<Twins>;

void for_each_operand(const Attribute& attribute, const std::function<void(uint32_t)>& visit) {
  if (const auto* operand = attribute.get_if<Operand>()) visit(operand->index);
  if (const auto* list = attribute.get_if<Attribute::List>()) {
    for (const Attribute& item : *list) for_each_operand(item, visit);
  }
}

/// Each value that the node or its blocks read or define.
void for_each_operand(const SourceNode& node, const std::function<void(uint32_t)>& visit) {
  for (const NamedAttribute& argument : node.arguments) for_each_operand(argument.value, visit);
  for (const Attribute& result : node.results) for_each_operand(result, visit);
  for (const SourceBlock& block : node.blocks) {
    for (const Operand parameter : block.parameters) visit(parameter.index);
    for (const SourceNode& inner : block.nodes) for_each_operand(inner, visit);
    for (const Attribute& result : block.results) for_each_operand(result, visit);
  }
}

/// Each value that the node or the nodes of its blocks give.
void for_each_result(const SourceNode& node, const std::function<void(uint32_t)>& visit) {
  for (const Attribute& result : node.results) for_each_operand(result, visit);
  for (const SourceBlock& block : node.blocks) {
    for (const SourceNode& inner : block.nodes) for_each_result(inner, visit);
  }
}

bool holds(const Twins& condition) {
  const IValue& value = condition.saved;
  return value.isTensor() ? value.toTensor().is_nonzero() : value.toScalar().toBool();
}

TwinList joined(TwinList first, const TwinList& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Values each(const TwinList& list, IValue Twins::* twin) {
  Values values;
  for (const Twins& item : list) values.push_back(item.*twin);
  return values;
}

TwinList paired(const Values& saved, const Values& wide) {
  TwinList list;
  for (const IValue& item : saved)
    list.push_back({item, list.size() < wide.size() ? wide[list.size()] : IValue()});
  return list;
}

bool is_sequence(const IValue& value) { return value.isList() || value.isTuple(); }

TwinList twins_in(const Twins& sequence) {
  return paired(items_of(sequence.saved), is_sequence(sequence.wide) ? items_of(sequence.wide) : Values{});
}

/// Gives the same result for both twins, each from its own operand.
Twins mapped(const Twins& operand, const std::function<IValue(const IValue&)>& function) {
  return {function(operand.saved), operand.wide.isNone() ? IValue() : function(operand.wide)};
}

bool is_tensor(const IValue& value) { return value.isTensor() && value.toTensor().defined(); }

/// For a tensor or a number.
ReferenceValue reference_value(const Twins& value) {
  const auto copied = [](const IValue& twin) {
    return libtorch::from_torch(libtorch::as_tensor(twin).value());
  };
  const bool has_twin = is_tensor(value.wide) || value.wide.isScalar();
  return {copied(value.saved), has_twin ? std::optional(copied(value.wide)) : std::nullopt};
}

void collect_tensors(const Twins& value, std::vector<ReferenceValue>& tensors) {
  if (is_tensor(value.saved)) {
    tensors.push_back(reference_value(value));
  } else if (is_sequence(value.saved)) {
    for (const Twins& item : twins_in(value)) collect_tensors(item, tensors);
  } else if (value.saved.isGenericDict()) {
    for (const auto& entry : value.saved.toGenericDict()) {
      const bool has_twin = value.wide.isGenericDict() && value.wide.toGenericDict().contains(entry.key());
      collect_tensors({entry.value(), has_twin ? value.wide.toGenericDict().at(entry.key()) : IValue()},
                      tensors);
    }
  }
}

/// Writes in place, so that views of the value follow. A quantized tensor takes plain codes. A number and a
/// broadcast cannot be written, and stay: they are exact copies of other values, or come from LibTorch on
/// both sides.
void overwrite(const IValue& value, const at::Tensor& elements) {
  if (!is_tensor(value)) return;
  at::Tensor tensor = value.toTensor();
  if (tensor.scalar_type() == c10::kQUInt8 && elements.scalar_type() == c10::kByte)
    tensor = at::from_blob(tensor.data_ptr(), tensor.sizes(), tensor.strides(), c10::kByte);
  const bool is_writable = tensor.layout() == c10::kStrided && !tensor.is_quantized() &&
                           at::has_internal_overlap(tensor) != at::MemOverlap::Yes;
  if (is_writable && tensor.sizes() == elements.sizes()) tensor.copy_(elements);
}

/// Whether it shares memory with an argument without being it, as the result of a write would.
bool is_view_of(const IValue& value, const Values& arguments) {
  return is_tensor(value) && std::ranges::any_of(arguments, [&](const IValue& argument) {
           return is_tensor(argument) && value.isAliasOf(argument) && !value.is(argument);
         });
}

IValue own_copy(const IValue& value) { return is_tensor(value) ? IValue(value.toTensor().clone()) : value; }

IValue constant_value(const Attribute& argument) {
  if (const auto* flag = argument.get_if<bool>()) return *flag;
  if (const auto* whole = argument.get_if<int64_t>()) return *whole;
  if (const auto* real = argument.get_if<double>()) return *real;
  if (const auto* text = argument.get_if<std::string>()) return *text;
  if (const auto* dtype = argument.get_if<DType>()) return dtype_code(*dtype);
  if (const auto* complex = argument.get_if<Complex>())
    return c10::complex<double>(complex->real, complex->imaginary);
  const auto* object = argument.get_if<Object>();
  return object && object->handle ? *static_cast<const IValue*>(object->handle.get()) : IValue();
}

class SourceRunner final : public Reference {
 public:
  SourceRunner(const SourceModel& model, ReferenceOptions options, OpObserver* observer = nullptr)
      : model_(model),
        body_(model.body.value()),
        options_(std::move(options)),
        observer_(observer),
        saved_(model),
        environment_(model.values.size()) {
    std::unordered_map<std::string, uint32_t> weights;
    for (uint32_t index = 0; index < model.values.size(); ++index) {
      const auto& weight = model.values[index].weight;
      slots_.push_back(weight ? weights.emplace(weight->key, index).first->second : index);
    }
    for (size_t index = 0; index < model.inputs.size(); ++index) {
      const uint32_t value = model.inputs[index].value.index;
      environment_.at(value) = stored(model.values.at(value), saved_.input(index, options_.inputs.at(index)));
    }
    last_use_.resize(slots_.size());
    for (size_t position = 0; position < body_.nodes.size(); ++position) {
      for_each_operand(body_.nodes[position], [&](uint32_t value) { last_use_[slots_[value]] = position; });
      for_each_result(body_.nodes[position], [&](uint32_t value) {
        const std::string& name = model.values[value].name;
        if (options_.watched.contains(name)) watched_[position].push_back(name);
      });
    }
    for_each_operand(body_.results, [&](uint32_t value) { last_use_[slots_[value]] = body_.nodes.size(); });
  }

  void advance(const std::function<bool(const std::string&)>& is_ready) override {
    for (auto next = watched_.lower_bound(next_);
         next != watched_.end() && std::ranges::all_of(next->second, is_ready); ++next) {
      run_until(next->first + 1);
    }
  }

  std::vector<ReferenceValue> outputs() override {
    run_until(body_.nodes.size());
    std::vector<ReferenceValue> tensors;
    collect_tensors(resolve(body_.results), tensors);
    return tensors;
  }

  Values results() {
    run_until(body_.nodes.size());
    return items_of(resolve(body_.results).saved);
  }

 private:
  using Validity = std::function<bool(const Tensor&)>;

  void run_until(size_t end) {
    const c10::NoGradGuard no_gradients;
    for (; next_ < end; ++next_) {
      const SourceNode& node = body_.nodes[next_];
      if (observer_) observer_->reach(next_);
      try {
        execute(node);
      } catch (const ObserverError&) {
        throw;
      } catch (const std::exception& failure) {
        const Origins& origins = model_.info.origins;
        fail("LibTorch cannot run ", origins[running_].source,
             origins.scope_path(running_).empty() ? "" : " in " + origins.scope_path(running_), ": ",
             libtorch::cause_of(failure), '.');
      }
      for_each_operand(node, [&](uint32_t value) {
        if (last_use_[slots_[value]] == next_) environment_[slots_[value]] = {};
      });
    }
  }

  Twins with_twin(const IValue& value) const {
    return {value, options_.in_float64_too ? copy_in_float64(value) : IValue()};
  }

  /// For a weight or an input, whose twin lies in memory as it does.
  Twins stored(const SourceValue& source, const at::Tensor& tensor) const {
    if (observer_) observer_->load(source, tensor);
    return {tensor, options_.in_float64_too ? IValue(copy_storage_in_float64(tensor)) : IValue()};
  }

  Twins packed(const TwinList& items) const {
    return {list_of(each(items, &Twins::saved)),
            options_.in_float64_too ? list_of(each(items, &Twins::wide)) : IValue()};
  }

  Twins resolve(const Attribute& argument) {
    if (const auto* operand = argument.get_if<Operand>()) {
      const SourceValue& source = model_.values.at(operand->index);
      Twins& value = environment_[slots_[operand->index]];
      if (source.weight && value.saved.isNone()) value = stored(source, saved_.weight(source));
      return value;
    }
    const auto* list = argument.get_if<Attribute::List>();
    if (!list) return with_twin(constant_value(argument));
    TwinList items;
    for (const Attribute& item : *list) items.push_back(resolve(item));
    return packed(items);
  }

  void define(uint32_t index, const Twins& value, const Call& call, const Validity& is_equally_valid) {
    environment_.at(index) = value;
    const std::string& name = model_.values[index].name;
    if (!options_.watched.contains(name) || !(value.saved.isScalar() || is_tensor(value.saved))) return;
    const std::optional<Tensor> replacement =
        options_.watcher({name, reference_value(value), open_loops_ > 0, is_equally_valid});
    if (!replacement) return;
    const at::Tensor elements = libtorch::to_torch(*replacement);
    Twins& held = environment_.at(index);
    if (options_.is_handed_rounded_values && is_view_of(value.saved, call.arguments))
      held = mapped(value, own_copy);
    overwrite(held.saved, elements);
    overwrite(held.wide, elements);
  }

  void bind(const Attribute& result, const Twins& value, const Call& call, const Validity& is_equally_valid) {
    if (const auto* operand = result.get_if<Operand>()) define(operand->index, value, call, is_equally_valid);
    if (const auto* targets = result.get_if<Attribute::List>()) {
      const TwinList items = twins_in(value);
      for (size_t index = 0; index < std::min(targets->size(), items.size()); ++index)
        bind((*targets)[index], items[index], call, is_equally_valid);
    }
  }

  TwinList run_block(const SourceBlock& block, const TwinList& parameters) {
    for (size_t index = 0; index < block.parameters.size(); ++index)
      environment_.at(block.parameters[index].index) = parameters.at(index);
    for (const SourceNode& node : block.nodes) execute(node);
    return twins_in(resolve(block.results));
  }

  void execute(const SourceNode& node) {
    running_ = node.span;
    TwinList arguments;
    for (const NamedAttribute& argument : node.arguments) arguments.push_back(resolve(argument.value));
    Call call{node, each(arguments, &Twins::saved)};
    if (observer_ && !node.blocks.empty()) observer_->enter_control(call);
    const TwinList results = node.blocks.empty() ? run_op(call, arguments) : run_control(node, arguments);
    for (size_t index = 0; index < std::min(node.results.size(), results.size()); ++index) {
      bind(node.results[index], results[index], call, [&](const Tensor& candidate) {
        return is_another_valid_order(call, each(results, &Twins::saved), index,
                                      libtorch::to_torch(candidate));
      });
    }
  }

  TwinList run_op(Call& call, const TwinList& arguments) {
    if (options_.treat_as_eval) leave_training_mode(call);
    Values results = observer_ ? observer_->run(call) : call_op(call);
    // An observer is to see what PyTorch itself gives.
    if (!observer_) break_ties_stably(call, results);
    if (const int64_t count = options_.on_overflow ? count_overflows(call, results) : 0; count > 0)
      std::exchange(options_.on_overflow, nullptr)(call.node.span, count);
    if (!options_.in_float64_too) return paired(results, {});
    Call wide{call.node, each(arguments, &Twins::wide)};
    if (options_.treat_as_eval) leave_training_mode(wide);
    Values wide_results = call_in_float64(wide, call, results);
    break_ties_stably(wide, wide_results);
    return paired(results, wide_results);
  }

  /// Both twins take the path that the file's dtypes give.
  TwinList run_control(const SourceNode& node, const TwinList& arguments) {
    if (node.target == "prim::If") return run_block(node.blocks.at(holds(arguments.at(0)) ? 0 : 1), {});
    if (node.target == "higher_order::cond")
      return run_block(node.blocks.at(holds(arguments.at(0)) ? 0 : 1), twins_in(arguments.at(1)));
    ++open_loops_;
    TwinList results = run_loop(node, arguments);
    --open_loops_;
    return results;
  }

  TwinList run_loop(const SourceNode& node, const TwinList& arguments) {
    if (node.target == "prim::Loop") {
      // The condition, and then what is carried.
      TwinList state(arguments.begin() + 1, arguments.end());
      for (int64_t turn = 0; turn < arguments.at(0).saved.toInt() && holds(state.at(0)); ++turn) {
        state[0] = with_twin(turn);
        state = run_block(node.blocks.at(0), state);
      }
      return {state.begin() + 1, state.end()};
    }
    if (node.target == "higher_order::while_loop") {
      TwinList carried = twins_in(arguments.at(0));
      const TwinList fixed = twins_in(arguments.at(1));
      while (holds(run_block(node.blocks.at(0), joined(carried, fixed)).at(0)))
        carried = run_block(node.blocks.at(1), joined(carried, fixed));
      return carried;
    }
    require(node.target == "higher_order::scan" || node.target == "higher_order::map_impl",
            "it exists only in Python");
    return run_scan(node.blocks.at(0), arguments);
  }

  /// `scan` takes what is carried, the sequences and what is fixed; `map` takes the last two.
  TwinList run_scan(const SourceBlock& body, const TwinList& arguments) {
    std::vector<TwinList> groups;
    for (const Twins& argument : arguments) {
      if (argument.saved.isList()) groups.push_back(twins_in(argument));
    }
    if (groups.size() == 2) groups.emplace(groups.begin());
    TwinList carried = groups.at(0);
    std::vector<TwinList> columns(body.results.size() - carried.size());
    for (int64_t turn = 0; turn < groups.at(1).at(0).saved.toTensor().size(0); ++turn) {
      TwinList parameters = carried;
      for (const Twins& sequence : groups[1])
        parameters.push_back(
            mapped(sequence, [&](const IValue& rows) { return rows.toTensor().select(0, turn); }));
      const TwinList results = run_block(body, joined(parameters, groups.at(2)));
      std::copy_n(results.begin(), carried.size(), carried.begin());
      for (size_t index = 0; index < columns.size(); ++index)
        columns[index].push_back(results.at(carried.size() + index));
    }
    const auto stacked = [](const IValue& column) {
      std::vector<at::Tensor> rows;
      for (const IValue& row : column.toListRef()) rows.push_back(row.toTensor());
      return at::stack(rows);
    };
    for (const TwinList& column : columns) carried.push_back(mapped(packed(column), stacked));
    return carried;
  }

  const SourceModel& model_;
  const SourceBlock& body_;
  ReferenceOptions options_;
  /// Null unless the run is observed.
  OpObserver* observer_;
  SavedTensors saved_;
  /// For each source value its place in `environment_`, which tied weights share.
  std::vector<uint32_t> slots_;
  TwinList environment_;
  /// By slot, the position among the body's own nodes of the last that needs it.
  std::vector<size_t> last_use_;
  /// By such a position, the watched values that the node gives.
  std::map<size_t, std::vector<std::string>> watched_;
  size_t next_ = 0;
  SpanId running_;
  int open_loops_ = 0;
};

}  // namespace

void run_observed(const SourceModel& model, ReferenceOptions options, OpObserver& observer) {
  observer.give(SourceRunner(model, std::move(options), &observer).results());
}

}  // namespace spanlight::reference

namespace spanlight {

std::unique_ptr<Reference> start_reference(const SourceModel& model, ReferenceOptions options) {
  return std::make_unique<reference::SourceRunner>(model, std::move(options));
}

}  // namespace spanlight
