// Makes the nodes that LibTorch runs.
//
// An `opaque` node must declare the types of its results, and the heap must learn which arguments it writes.
// Both come from the file and the op's name where those are enough, and otherwise from LibTorch. The IR is
// functional, so each written argument becomes one more result of the node, which is then written to the
// heap.
#include <algorithm>

#include "core/support/trust.h"
#include "importer/interpreter/calls.h"
#include "importer/interpreter/opaque_result.h"

namespace spanlight {
namespace {

bool is_builtin(const std::string& target) {
  return target.starts_with("aten::") || target.starts_with("prim::") || target.starts_with("operator::");
}

bool draws_random_numbers(const SourceNode& node) {
  for (const char* name : {"dropout", "dropout_p"}) {
    const Attribute* rate = node.arguments.find(name);
    if (rate && rate->is_number() && rate->number() > 0) return true;
  }
  const auto globs = {"*::rand*",     "*dropout*",  "*normal*",        "*uniform*", "*bernoulli*",
                      "*multinomial", "*::poisson", "*binomial",       "*cauchy*",  "*exponential*",
                      "*geometric*",  "*rrelu*",    "*standard_gamma", "*dirichlet"};
  return std::any_of(globs.begin(), globs.end(),
                     [&](const char* glob) { return matches_glob(glob, node.target); });
}

/// The ops that write although their names do not say so take running statistics or a noise buffer.
bool may_keep_state(const SourceNode& node) {
  return std::any_of(node.arguments.begin(), node.arguments.end(), [](const NamedAttribute& argument) {
    return argument.name.starts_with("running_") || argument.name == "noise";
  });
}

/// For a built-in op that keeps no state, the name tells enough. That spares loading LibTorch to look at an
/// exported model.
ForeignEffects effects_by_name(const SourceNode& node) {
  const std::vector<std::string> written = destinations(node);
  return {draws_random_numbers(node), written, written};
}

class OpaqueCall {
 public:
  OpaqueCall(Interpreter& interpreter, const Invocation& call, Sharing sharing)
      : interpreter_(interpreter),
        heap_(interpreter.heap()),
        call_(call),
        source_(call.node),
        sharing_(sharing) {}

  Attribute::List run(const std::string& reason) {
    refuse_strided_read(interpreter_, call_);
    node_.backend = kLibTorch;
    node_.reason = reason;
    node_.attributes = {{"target", source_.target}, {"overload", source_.overload}};
    for (const auto& [name, value] : call_.arguments) {
      node_.attributes.set(argument_key(name), as_argument(name, value));
    }
    std::optional<std::vector<ForeignReturn>> returns = returns_from_file();
    const ForeignEffects effects = find_effects(returns.has_value());
    if (!returns) {
      returns = returns_from_libtorch();
    } else if (may_differ_from_file(*returns)) {
      take_real_shapes(*returns);
    }
    if (effects.is_random) node_.attributes.set("random", true);
    // PyTorch 2.6 and 2.7 decompose an op that writes into one that returns its written arguments too.
    const bool has_extra_returns = returns->size() > effects.returned.size();
    const bool ends_in_tensor =
        !source_.results.empty() && interpreter_.recorded_type(source_.results.back());
    const bool returns_writes = !effects.written.empty() && has_extra_returns && ends_in_tensor;
    if (returns_writes) returns->resize(effects.returned.size());
    declare_returns(*returns);
    const Attribute::List written = declare_writes(effects);
    if (node_.results.empty()) return {};

    const Node& made = interpreter_.builder().add("opaque", node_);
    uint32_t next = 0;
    Attribute::List values;
    for (size_t index = 0; index < returns->size(); ++index) {
      const std::string destination = index < effects.returned.size() ? effects.returned[index] : "";
      values.push_back(place((*returns)[index], index, destination, made, next));
    }
    for (const Attribute& tensor : written) {
      if (returns_writes) {
        values.push_back(heap_.add_tensor(made.value(next++)));
      } else {
        interpreter_.write(tensor, made.value(next++));
      }
    }
    return values;
  }

 private:
  Attribute as_argument(const std::string& name, const Attribute& value) {
    if (name == "device" && !value.is_none()) return "cpu";
    const auto* code = name == "dtype" ? value.get_if<int64_t>() : nullptr;
    const std::optional<DType> dtype = code ? dtype_from_code(*code) : std::nullopt;
    return dtype ? *dtype : as_operands(value);
  }

  Attribute as_operands(const Attribute& value) {
    if (const auto* list = value.get_if<Attribute::List>()) {
      Attribute::List items;
      for (const Attribute& item : *list) items.push_back(as_operands(item));
      return items;
    }
    const HeapTensor* tensor = heap_.find_tensor(value);
    if (!tensor) return value;
    if (tensor->kind == TensorKind::WrappedNumber && heap_.known(value)) return *heap_.known(value);
    node_.inputs.push_back(heap_.read(value));
    return Operand{static_cast<uint32_t>(node_.inputs.size() - 1)};
  }

  ForeignRuntime& libtorch() const {
    require(static_cast<bool>(interpreter_.options().foreign), source_.target,
            " needs LibTorch, which is not at hand");
    return interpreter_.options().foreign();
  }

  ForeignEffects find_effects(bool is_typed) {
    const std::string& target = source_.target;
    if (reaches_outside(target)) {
      require(is_typed, outside_refusal(target));
      interpreter_.report({Severity::Error, outside_refusal(target) + '.', source_.span});
      return {.is_random = true};
    }
    if (is_typed && is_builtin(target) && !may_keep_state(source_)) return effects_by_name(source_);
    const bool is_python = exists_only_in_python(target);
    if (const auto effects = is_python ? std::nullopt : libtorch().effects(target, source_.overload))
      return *effects;
    if (!is_typed && (is_builtin(target) || is_python))
      give_up(target, " has no converter, and LibTorch cannot run it on its own");
    const std::string message =
        is_python ? cat(target, " exists only in Python, so the model opens but cannot run.")
                  : cat(target,
                        " is a custom op. Load its library with --load-ops to run it. If it was defined with "
                        "torch.library, it exists only in Python and cannot run here.");
    require(is_typed, message);
    interpreter_.report({Severity::Error, message, source_.span, is_python ? Remedy::None : Remedy::LoadOps});
    return {.is_random = true};
  }

  /// Absent where the file leaves out the type of something that matters.
  std::optional<std::vector<ForeignReturn>> returns_from_file() const {
    // PyTorch records the wrong rank for `unique_consecutive` of a flattened tensor.
    if (interpreter_.is_torchscript() || source_.target == "aten::unique_consecutive") return std::nullopt;
    const std::vector<std::string> written = destinations(source_);
    std::vector<ForeignReturn> returns;
    for (const Attribute& result : source_.results) {
      const auto* list = result.get_if<Attribute::List>();
      const size_t index = returns.size();
      ForeignReturn& declared = returns.emplace_back(ForeignReturn{{}, list != nullptr});
      for (const Attribute& item : list ? *list : Attribute::List{result}) {
        std::optional<ForeignValue>& value = declared.values.emplace_back();
        const SourceType* type = interpreter_.recorded_type(item);
        const bool is_by_product =
            !interpreter_.is_read(item) && index >= written.size() && interpreter_.is_read(source_.results);
        if (is_by_product) continue;
        if (type) {
          value = {interpreter_.symbols().type(*type)};
        } else if (source_.target == "aten::sym_size" || source_.target == "aten::sym_numel") {
          value = {{DType::Int64, {}, {}}, true};
        } else if (interpreter_.is_read(item) || index < written.size()) {
          return std::nullopt;
        }
      }
    }
    return returns;
  }

  /// Whether the op has a data-dependent shape: its operands' values decide how many elements it gives.
  bool has_data_dependent_shape() const {
    const auto globs = {"aten::nonzero",       "aten::nonzero_numpy", "aten::argwhere",
                        "aten::masked_select", "aten::*unique*",      "aten::bincount"};
    const auto is_mask = [&](Value input) { return interpreter_.builder().dtype(input) == DType::Bool; };
    if (source_.target == "aten::index")
      return std::any_of(node_.inputs.begin() + 1, node_.inputs.end(), is_mask);
    if (source_.target == "aten::where") return node_.inputs.size() == 1 && call_.arguments.size() == 1;
    return std::ranges::any_of(globs, [&](const char* glob) { return matches_glob(glob, source_.target); });
  }

  /// A file records a count as fixed where an assertion fixes it, though that has yet to be checked. And
  /// PyTorch predicts `[1]` for some results that are `[]`, or the other way round.
  bool may_differ_from_file(const std::vector<ForeignReturn>& returns) const {
    if (returns.empty() || returns[0].values.empty() || !returns[0].values[0]) return false;
    const auto& [type, is_number] = *returns[0].values[0];
    if (!source_.target.starts_with("aten::") || reaches_outside(source_.target)) return false;
    if (is_number || !type.is_static() || !interpreter_.options().foreign) return false;
    return has_data_dependent_shape() || type.elements() == 1 || interpreter_.has_misrecorded_type();
  }

  /// Where LibTorch cannot try the op, the file's shapes stand, and the run checks them.
  void take_real_shapes(std::vector<ForeignReturn>& returns) const {
    std::vector<ForeignReturn> real;
    try {
      real = returns_from_libtorch();
    } catch (const Unconvertible&) {
      return;
    }
    for (size_t index = 0; index < std::min(returns.size(), real.size()); ++index) {
      std::vector<std::optional<ForeignValue>>& values = returns[index].values;
      for (size_t item = 0; item < std::min(values.size(), real[index].values.size()); ++item) {
        if (values[item] && real[index].values[item])
          take_real_shape(values[item]->type, real[index].values[item]->type);
      }
    }
  }

  void take_real_shape(TensorType& recorded, const TensorType& real) const {
    if (has_data_dependent_shape()) {
      recorded.shape = real.shape;
    } else if (real.is_static() && real.elements() == recorded.elements() && real != recorded) {
      recorded = real;
      interpreter_.note_misrecorded_type();
    }
  }

  std::vector<ForeignReturn> returns_from_libtorch() const {
    std::vector<TensorType> operands;
    for (const Value input : node_.inputs) operands.push_back(interpreter_.builder().type(input));
    try {
      return libtorch().infer(node_.attributes, operands);
    } catch (const Error& failure) {
      give_up(failure.what());
    }
  }

  void declare_returns(const std::vector<ForeignReturn>& returns) {
    std::vector<int64_t> kept;
    int64_t position = 0;
    for (const ForeignReturn& declared : returns) {
      for (const std::optional<ForeignValue>& value : declared.values) {
        if (value) {
          kept.push_back(position);
          node_.results.push_back({.type = value->type});
        }
        ++position;
      }
    }
    if (std::ssize(kept) != position || returns.empty()) node_.attributes.set("keep", kept);
  }

  /// Gives the written tensors that are not among the returns.
  Attribute::List declare_writes(const ForeignEffects& effects) {
    Attribute::List names;
    Attribute::List tensors;
    for (const std::string& name : effects.written) {
      const Attribute* argument = call_.arguments.find(name);
      const auto position =
          std::find(effects.returned.begin(), effects.returned.end(), name) - effects.returned.begin();
      const bool is_returned = position < std::min(std::ssize(effects.returned), std::ssize(source_.results));
      if (!argument || argument->is_none() || is_returned) continue;
      names.emplace_back(name);
      collect_tensors(heap_, *argument, tensors);
    }
    for (const Attribute& tensor : tensors) node_.results.push_back({.type = heap_.tensor(tensor).type()});
    if (!names.empty()) node_.attributes.set("writes", names);
    return tensors;
  }

  /// `number` counts the op's returns, and `next` the node's results.
  Attribute place(const ForeignReturn& declared, size_t number, const std::string& destination,
                  const Node& made, uint32_t& next) {
    const Attribute named = number < source_.results.size() ? source_.results[number] : Attribute();
    const auto* list = named.get_if<Attribute::List>();
    Attribute::List items;
    for (const std::optional<ForeignValue>& value : declared.values) {
      const SourceType* recorded =
          interpreter_.recorded_type(list && items.size() < list->size() ? (*list)[items.size()] : named);
      items.push_back(value ? place(*value, destination, {made, next++, placed_, recorded}) : Attribute());
      ++placed_;
    }
    return declared.is_list ? heap_.add_container({.items = items}) : items.at(0);
  }

  Attribute place(const ForeignValue& declared, const std::string& destination, const OpaqueResult& result) {
    const Value value = result.node.value(result.index);
    // An in-place view op such as `squeeze_` changes a shape and no element.
    const bool rebinds = !destination.empty() && sharing_ == Sharing::Always;
    if (!destination.empty() && !rebinds) {
      interpreter_.write(call_.arguments[destination], value);
      return call_.arguments[destination];
    }
    if (declared.is_number) return heap_.add_tensor(value, TensorKind::Number);
    Attribute tensor = add_opaque_result(interpreter_, call_, sharing_, result);
    if (rebinds) heap_.rebind(call_.arguments[destination], tensor);
    return tensor;
  }

  Interpreter& interpreter_;
  Heap& heap_;
  const Invocation& call_;
  const SourceNode& source_;
  Sharing sharing_;
  Node node_;
  /// How many returns have been placed, counted flat.
  size_t placed_ = 0;
};

}  // namespace

Attribute::List call_opaque(Interpreter& interpreter, const Invocation& call, const std::string& reason,
                            Sharing sharing) {
  return OpaqueCall(interpreter, call, sharing).run(reason);
}

}  // namespace spanlight
