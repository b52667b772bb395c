// The recorder follows tensors by their identity, as a tracer does. So sizes, lists and branches leave no
// trace, and the three forms of a file need no code of their own.
//
// A tensor that a chosen op reads and none gave is an input. One that a chosen op gave is an output once any
// other op reads it. Writes in place complicate both:
// - After another op's write, the recorded tensors in that memory are forgotten, and are inputs when read.
// - Each input is saved as a copy of its own, so after a chosen op's write the same holds for other inputs in
//   that memory.
// - An output that a chosen op is about to write is copied first.
#include "app/reference/recorder.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/core/Tensor.h>
#include <torch/csrc/jit/runtime/operator.h>

#include <algorithm>
#include <map>
#include <unordered_map>
#include <utility>

#include "app/reference/op_observer.h"
#include "app/reference/recorded_arguments.h"
#include "codegen/offload/libtorch/values.h"
#include "core/support/error.h"

namespace spanlight::reference {
namespace {

using TensorList = std::vector<at::Tensor>;

/// Python takes seconds to read a function of so many lines.
constexpr size_t kMostRecordedOps = 200'000;

void add_tensors(const c10::IValue& value, TensorList& tensors) {
  if (value.isTensor() && value.toTensor().defined()) {
    tensors.push_back(value.toTensor());
  } else if (value.isList() || value.isTuple()) {
    for (const c10::IValue& item : items_of(value)) add_tensors(item, tensors);
  } else if (value.isGenericDict()) {
    for (const auto& entry : value.toGenericDict()) add_tensors(entry.value(), tensors);
  }
}

TensorList tensors_among(const Values& values) {
  TensorList tensors;
  for (const c10::IValue& value : values) add_tensors(value, tensors);
  return tensors;
}

bool share_memory(const at::Tensor& left, const at::Tensor& right) {
  return left.is_same(right) || (left.has_storage() && right.has_storage() && left.is_alias_of(right));
}

TorchTensor snapshot(const at::Tensor& tensor) { return std::make_shared<at::Tensor>(tensor.clone()); }

/// Without the lists that TorchScript's own ops change.
TensorList written_tensors(Call& call, const torch::jit::Operator* op) {
  TensorList written;
  for (size_t position = 0; op != nullptr && position < op->schema().arguments().size(); ++position) {
    const c10::Argument& formal = op->schema().arguments()[position];
    if (formal.alias_info() == nullptr || !formal.alias_info()->isWrite()) continue;
    const c10::IValue* given = given_argument(call, op->schema(), position);
    if (given != nullptr && (op->isC10Op() || given->isTensor())) add_tensors(*given, written);
  }
  return written;
}

bool reads_values(const std::string& target) {
  const auto readers = {"aten::item",          "aten::_local_scalar_dense",
                        "aten::Bool",          "aten::Int",
                        "aten::Float",         "aten::IntImplicit",
                        "aten::FloatImplicit", "aten::ScalarImplicit",
                        "aten::is_nonzero",    "aten::equal",
                        "aten::allclose",      "prim::tolist"};
  return std::ranges::any_of(readers, [&](const char* reader) { return target == reader; });
}

bool holds_chosen(const SourceNode& node, const std::vector<bool>& is_chosen) {
  return is_chosen.at(node.span.value) || std::ranges::any_of(node.blocks, [&](const SourceBlock& block) {
           return std::ranges::any_of(
               block.nodes, [&](const SourceNode& inner) { return holds_chosen(inner, is_chosen); });
         });
}

/// A value for each tensor, which does not keep the tensor's memory. It does keep its address from being
/// given to another.
template <typename Held>
class ByTensor {
 public:
  const Held* find(const at::Tensor& tensor) const {
    const auto found = entries_.find(tensor.unsafeGetTensorImpl());
    return found == entries_.end() ? nullptr : &found->second.held;
  }

  void set(const at::Tensor& tensor, Held held) {
    entries_.insert_or_assign(tensor.unsafeGetTensorImpl(), Entry{Weak(tensor.getIntrusivePtr()), held});
  }

  /// Also those whose tensors are gone.
  void erase_if(const std::function<bool(const at::Tensor&, const Held&)>& is_stale) {
    std::erase_if(entries_, [&](const auto& item) {
      auto alive = item.second.tensor.lock();
      return !alive.defined() || is_stale(at::Tensor(std::move(alive)), item.second.held);
    });
  }

 private:
  using Weak = c10::weak_intrusive_ptr<c10::TensorImpl, c10::UndefinedTensorImpl>;
  struct Entry {
    Weak tensor;
    Held held;
  };
  std::unordered_map<const c10::TensorImpl*, Entry> entries_;
};

class Recorder final : public OpObserver {
 public:
  Recorder(const SourceModel& model, const std::vector<bool>& is_chosen)
      : model_(model), is_chosen_(is_chosen), random_state_(at::detail::createCPUGenerator(0).get_state()) {
    const std::vector<SourceNode>& nodes = model.body.value().nodes;
    for (size_t position = 0; position < nodes.size(); ++position) {
      if (holds_chosen(nodes[position], is_chosen)) end_ = position + 1;
    }
  }

  bool is_past_the_chosen() const { return position_ >= end_; }

  void reach(size_t position) override { position_ = position; }

  void load(const SourceValue& source, const at::Tensor& tensor) override {
    origins_.set(tensor, {source.span, source.weight ? &source : nullptr});
  }

  void enter_control(const Call& call) override {
    if (!is_chosen_[call.node.span.value]) return;
    if (call.node.target == "higher_order::scan" || call.node.target == "higher_order::map_impl") {
      throw ObserverError(
          cat(model_.info.origins[call.node.span].source, " cannot be extracted: take a layer within it."));
    }
    // TorchScript branches on numbers, and the op that makes one out of a tensor is the decision.
    if (call.node.target.starts_with("higher_order::")) decide(call.node.span, {});
    if (call.node.target == "higher_order::cond")
      decide(call.node.span, tensors_among({call.arguments.at(0)}));
  }

  Values run(Call& call) override {
    const auto op = torch::jit::findOperatorFor({call.node.target, call.node.overload});
    const TensorList operands = tensors_among(call.arguments);
    const TensorList written = written_tensors(call, op.get());
    const bool is_size = written.empty() && computes_size(call.node, operands);
    Values results;
    if (is_size) {
      results = call_op(call);
    } else if (is_chosen_[call.node.span.value]) {
      results = run_chosen(call, op.get(), operands, written);
    } else {
      results = run_other(call, operands, written);
    }
    for (const at::Tensor& result : tensors_among(results)) {
      const auto is_result = [&](const at::Tensor& operand) { return operand.is_same(result); };
      if (!written.empty() || std::ranges::none_of(operands, is_result))
        origins_.set(result,
                     {call.node.span, nullptr, is_size || (operands.empty() && !(op && op->isC10Op()))});
    }
    return results;
  }

  void give(const Values& results) override {
    for (const at::Tensor& tensor : tensors_among(results)) read_outside(tensor);
  }

  /// A result that nothing has read is dead, unless it is a buffer's new value or its reader never ran.
  RecordedSpans finish(const std::string& later_failure) && {
    const bool keeps_all = recording_.outputs.empty() || !later_failure.empty();
    keep_unread([&](const at::Tensor& tensor) {
      const uint32_t* number = numbers_.find(tensor);
      const RecordedTensor* base = number != nullptr ? &base_of(*number) : nullptr;
      return keeps_all || (base != nullptr && base->is_written && base->role != Role::Result);
    });
    recording_.later_failure = later_failure;
    return std::move(recording_);
  }

 private:
  using Role = RecordedTensor::Role;

  struct Origin {
    std::optional<SpanId> span;
    const SourceValue* weight = nullptr;
    /// Whether it comes from sizes and literals alone.
    bool is_constant = false;
  };

  /// What else is known of a recorded tensor.
  struct State {
    /// The recorded tensor whose memory it lies in; itself, unless it is a view or a write's result.
    uint32_t base = 0;
    /// The recorded op that gave it.
    std::optional<size_t> producer;
    bool is_output = false;
  };

  /// A traced file computes sizes as tensors without axes.
  bool computes_size(const SourceNode& node, const TensorList& operands) const {
    if (node.target == "prim::NumToTensor") return true;
    if (!model_.traced && !reads_values(node.target)) return false;
    bool has_size = false;
    for (const at::Tensor& operand : operands) {
      const Origin* origin = origins_.find(operand);
      if (origin == nullptr || operand.dim() > 0 || !(origin->is_constant || origin->weight)) return false;
      has_size |= origin->is_constant;
    }
    return has_size;
  }

  Values run_other(Call& call, const TensorList& operands, const TensorList& written) {
    for (const at::Tensor& operand : operands) read_outside(operand);
    for (const at::Tensor& target : written) {
      keep_unread([&](const at::Tensor& tensor) { return share_memory(tensor, target); });
      numbers_.erase_if([&](const at::Tensor& tensor, uint32_t) { return share_memory(tensor, target); });
    }
    return call_op(call);
  }

  Values run_chosen(Call& call, const torch::jit::Operator* op, const TensorList& operands,
                    const TensorList& written) {
    const SourceNode& node = call.node;
    // A norm that is training updates its statistics, though its schema does not say so.
    if (!written.empty() || node.target.find("_norm") != std::string::npos) {
      for (const at::Tensor& operand : operands) read(operand);
    }
    for (const at::Tensor& target : written) prepare_write(target, node.span);
    Values results = call_seeded(call, op);
    if (reads_values(node.target) && !operands.empty()) decide(node.span, operands);

    const TensorList given = tensors_among(results);
    const auto is_new = [&](const at::Tensor& result) {
      return std::ranges::none_of(operands,
                                  [&](const at::Tensor& operand) { return operand.is_same(result); });
    };
    // TorchScript's own ops mostly hand tensors on, or make one from literals, which is then a constant.
    const bool is_tensor_op = op != nullptr && op->isC10Op();
    const bool is_defined_in_python = op == nullptr && !node.target.starts_with("prim::");
    const bool computes =
        is_tensor_op ? !given.empty()
                     : std::ranges::any_of(given, is_new) && (!operands.empty() || is_defined_in_python);
    if (computes || !written.empty()) record(call, op, results, written);
    return results;
  }

  /// The chosen ops have a generator's state to themselves, so that they draw the same numbers alone.
  Values call_seeded(Call& call, const torch::jit::Operator* op) {
    if (op == nullptr || !op->isC10Op() ||
        std::ranges::count(op->getTags(), at::Tag::nondeterministic_seeded) == 0)
      return call_op(call);
    at::Generator generator = at::detail::getDefaultCPUGenerator();
    generator.set_state(random_state_);
    Values results = call_op(call);
    const at::Tensor before = std::exchange(random_state_, generator.get_state());
    recording_.is_random |= !before.equal(random_state_);
    return results;
  }

  void record(Call& call, const torch::jit::Operator* op, const Values& results, const TensorList& written) {
    const SourceNode& node = call.node;
    const bool is_chunk = node.target == "prim::ConstantChunk";
    const c10::FunctionSchema* schema = op != nullptr && !is_chunk ? &op->schema() : nullptr;
    RecordedOp recorded{is_chunk ? "aten::chunk" : node.target, node.overload, {}, {}, node.span};
    try {
      require(recording_.ops.size() < kMostRecordedOps, "it follows ", kMostRecordedOps, " other ops");
      require(schema == nullptr || node.results.size() <= schema->returns().size(),
              "the file holds it in a functionalized form that Python does not have");
      recorded.arguments = recorded_arguments(call, schema, [this](const at::Tensor& x) { return read(x); });
      require_own_memory(node, call.arguments);
    } catch (const Error& error) {
      const Origins& origins = model_.info.origins;
      const std::string& scope = origins.scope_path(node.span);
      throw ObserverError(cat(origins[node.span].source, scope.empty() ? "" : " in " + scope,
                              " cannot be extracted: ", error.what(), '.'));
    }
    const TensorList operands = tensors_among(call.arguments);
    for (const c10::IValue& result : is_chunk ? Values{list_of(results)} : results)
      recorded.results.push_back(define(result, operands));
    unread_[recording_.ops.size()] = tensors_among(results).empty() ? written : tensors_among(results);
    recording_.ops.push_back(std::move(recorded));
  }

  /// A saved input is only its own elements, without the memory around and between them.
  void require_own_memory(const SourceNode& node, const Values& arguments) {
    if (!node.target.starts_with("aten::as_strided")) return;
    const at::Tensor& viewed = arguments.at(0).toTensor();
    const uint32_t number = read(viewed).index;
    const bool is_whole = viewed.storage_offset() == 0 && viewed.is_non_overlapping_and_dense();
    require(is_whole || recording_.tensors[number].role == Role::Result,
            "it reads the memory around a view, so the op that makes that view must be taken too");
  }

  RecordedTensor& base_of(uint32_t number) { return recording_.tensors[states_[number].base]; }

  uint32_t add(RecordedTensor tensor, std::optional<uint32_t> base, std::optional<size_t> producer) {
    const auto number = static_cast<uint32_t>(states_.size());
    recording_.tensors.push_back(std::move(tensor));
    states_.push_back({base.value_or(number), producer});
    return number;
  }

  Attribute define(const c10::IValue& result, const TensorList& operands) {
    if (result.isList() || result.isTuple()) {
      Attribute::List items;
      for (const c10::IValue& item : items_of(result)) items.push_back(define(item, operands));
      return items;
    }
    if (!result.isTensor() || !result.toTensor().defined()) return {};
    const at::Tensor& tensor = result.toTensor();
    std::optional<uint32_t> base;
    for (const at::Tensor& operand : operands) {
      const uint32_t* number = numbers_.find(operand);
      if (!base && number != nullptr && share_memory(operand, tensor)) base = states_[*number].base;
    }
    const uint32_t number = add({.type = libtorch::type_of(tensor)}, base, recording_.ops.size());
    numbers_.set(tensor, number);
    return Operand{number};
  }

  /// By a chosen op.
  Operand read(const at::Tensor& tensor) {
    if (const uint32_t* known = numbers_.find(tensor)) {
      if (const std::optional<size_t> producer = states_[*known].producer) unread_.erase(*producer);
      return {*known};
    }
    const Origin origin = origins_.find(tensor) != nullptr ? *origins_.find(tensor) : Origin{};
    const uint32_t number = add({.role = origin.weight || origin.is_constant ? Role::Weight : Role::Input,
                                 .type = libtorch::type_of(tensor),
                                 .name = origin.weight ? origin.weight->name : "",
                                 .source = origin.span,
                                 .value = snapshot(tensor)},
                                std::nullopt, std::nullopt);
    numbers_.set(tensor, number);
    return {number};
  }

  void read_outside(const at::Tensor& tensor) {
    const uint32_t* known = numbers_.find(tensor);
    if (known == nullptr) return;
    const uint32_t number = read(tensor).index;
    const bool is_made_here = recording_.tensors[number].role == Role::Result || base_of(number).is_written;
    if (is_made_here && !std::exchange(states_[number].is_output, true))
      recording_.outputs.push_back({{number}, snapshot(tensor)});
  }

  /// Makes outputs of results that no op has read so far.
  void keep_unread(const std::function<bool(const at::Tensor&)>& is_due) {
    TensorList due;
    for (const auto& [producer, tensors] : unread_)
      std::ranges::copy_if(tensors, std::back_inserter(due), is_due);
    for (const at::Tensor& tensor : due) read_outside(tensor);
  }

  void decide(SpanId span, const TensorList& operands) {
    if (!recording_.first_decision) recording_.first_decision = span;
    for (const at::Tensor& operand : operands) {
      if (numbers_.find(operand) != nullptr) read(operand);
    }
  }

  void prepare_write(const at::Tensor& target, SpanId span) {
    const uint32_t base = states_[read(target).index].base;
    recording_.tensors[base].is_written = true;
    for (RecordedOutput& output : recording_.outputs) {
      const Operand old = output.tensor;
      if (states_[old.index].base != base) continue;
      states_[old.index].is_output = false;
      output.tensor = {
          add({.type = recording_.tensors[old.index].type}, std::nullopt, recording_.ops.size())};
      recording_.ops.push_back({"aten::clone", "", {{"self", old}}, {output.tensor}, span});
    }
    const auto is_parted = [&](const at::Tensor& tensor, uint32_t number) {
      return states_[number].base != base && share_memory(tensor, target);
    };
    keep_unread([&](const at::Tensor& tensor) {
      return numbers_.find(tensor) != nullptr && is_parted(tensor, *numbers_.find(tensor));
    });
    numbers_.erase_if(is_parted);
  }

  const SourceModel& model_;
  const std::vector<bool>& is_chosen_;
  /// Among the body's own nodes: the one that runs, and the one after the last that is or holds a chosen one.
  size_t position_ = 0;
  size_t end_ = 0;
  at::Tensor random_state_;
  RecordedSpans recording_;
  std::vector<State> states_;
  ByTensor<Origin> origins_;
  /// Of the tensors that the recorded ops would have too, with the same values.
  ByTensor<uint32_t> numbers_;
  /// By recorded op, its results, as long as none of them has been read.
  std::map<size_t, TensorList> unread_;
};

}  // namespace
}  // namespace spanlight::reference

namespace spanlight {

RecordedSpans record_spans(const SourceModel& model, ReferenceOptions options,
                           const std::vector<bool>& is_chosen) {
  reference::Recorder recorder(model, is_chosen);
  std::string later_failure;
  try {
    reference::run_observed(model, std::move(options), recorder);
  } catch (const Error& error) {
    if (!recorder.is_past_the_chosen()) throw;
    later_failure = error.what();
  }
  return std::move(recorder).finish(later_failure);
}

}  // namespace spanlight
