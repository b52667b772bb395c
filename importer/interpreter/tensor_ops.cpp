// Finds an op's converter, and turns what it builds into tensors, views and writes.
//
// A converter is a pure function from IR values to IR values, and serves every form of its op. This file adds
// the aliasing: the result of `add_` or `add(out=)` is written to its destination, that of a view op is
// recorded as a view, and arithmetic on known numbers is folded. Each result is checked against the type that
// the file records. Where a converter declines or disagrees with the file, the call goes to LibTorch.
#include <algorithm>

#include "importer/aten/strided.h"
#include "importer/interpreter/calls.h"
#include "importer/interpreter/scalars.h"
#include "importer/interpreter/source_call.h"

namespace spanlight {
namespace {

using aten::Gives;

struct ConverterMatch {
  const aten::Converter* converter = nullptr;
  Gives gives = Gives::Copy;
  /// Whether it is an in-place view op such as `squeeze_`, which changes a shape and no element.
  bool rebinds = false;
};

bool is_view(Gives gives) {
  return gives == Gives::View || gives == Gives::ViewOrCopy || gives == Gives::SelfOrCopy ||
         gives == Gives::StorageView;
}

bool asks_for_format(const Invocation& call) {
  const Attribute* format = call.arguments.find("memory_format");
  return call.node.target == "aten::contiguous" ||
         (format && format->is_number() && format->integer() != static_cast<int64_t>(MemoryFormat::Preserve));
}

Sharing sharing_of(Gives gives, const Invocation& call) {
  if (gives == Gives::SelfOrCopy) return asks_for_format(call) ? Sharing::ByStrides : Sharing::UnlessChanged;
  if (gives == Gives::ViewOrCopy) return Sharing::ByStrides;
  return is_view(gives) ? Sharing::Always : Sharing::Never;
}

/// The views that have no converter are those of complex numbers.
Sharing sharing_of(const std::string& target) {
  return target.starts_with("aten::view_as_") || target == "aten::imag" ? Sharing::Always : Sharing::Never;
}

/// TorchScript spells arithmetic on Python's numbers with ATen's names.
bool is_on_numbers(const Heap& heap, const Attributes& arguments) {
  return !arguments.find("self") &&
         std::all_of(arguments.begin(), arguments.end(), [&](const NamedAttribute& argument) {
           const HeapTensor* tensor = heap.find_tensor(argument.value);
           return tensor ? tensor->kind == TensorKind::Number : argument.value.is_number();
         });
}

ConverterMatch find_converter(const Heap& heap, const Invocation& call) {
  const aten::ConverterTable& table = aten::converters();
  const std::string& target = call.node.target;
  const aten::Converter* found = nullptr;
  if ((target.starts_with("aten::") || target.starts_with("prim::")) && is_on_numbers(heap, call.arguments)) {
    found = table.find("operator" + target.substr(target.find(':')));
  }
  if (!found) found = table.find(target);
  if (found) return {found, found->gives};
  if (const auto functional = functional_form(target)) {
    found = table.find(*functional);
    return found ? ConverterMatch{found, found->gives, is_view(found->gives)} : ConverterMatch{};
  }
  constexpr std::string_view kCopy = "_copy";
  if (target.ends_with(kCopy)) found = table.find(target.substr(0, target.size() - kCopy.size()));
  return found && is_view(found->gives) ? ConverterMatch{found, Gives::Copy} : ConverterMatch{};
}

bool has_channels_last_operand(const Heap& heap, const Invocation& call) {
  Attribute::List operands;
  for (const NamedAttribute& argument : call.arguments) collect_tensors(heap, argument.value, operands);
  return std::ranges::any_of(operands, [&](const Attribute& operand) {
    return heap.tensor(operand).geometry.suggested_format() != MemoryFormat::Contiguous;
  });
}

/// One attempt to convert a call.
class NativeCall {
 public:
  NativeCall(Interpreter& interpreter, const Invocation& call, const ConverterMatch& match)
      : interpreter_(interpreter),
        heap_(interpreter.heap()),
        builder_(interpreter.builder()),
        call_(call),
        match_(match),
        arguments_(call.arguments),
        destinations_(match.rebinds ? std::vector<std::string>{} : destinations(call.node)) {
    for (const NamedAttribute& argument : arguments_) collect_tensors(heap_, argument.value, operands_);
  }

  /// Changes no tensor before it is sure to succeed.
  Attribute::List run() {
    const size_t first_node = builder_.size();
    for (const Attribute& operand : operands_) require_native(heap_.tensor(operand).type());
    if (match_.converter->gives == Gives::StorageView) pass_storage();
    if (call_.node.target == "aten::as_strided_scatter") interpreter_.strides().require_exact();
    std::vector<bool> wanted = call_.wanted;
    wanted.resize(std::max(wanted.size(), destinations_.size()));
    std::fill_n(wanted.begin(), destinations_.size(), true);
    aten::OpCall op_call(heap_, builder_, arguments_, wanted, interpreter_.options().treat_as_eval);

    const aten::Results results = convert(op_call);
    const size_t computed_returns = results.is_list ? 1 : results.terms.size();
    for (size_t index = computed_returns; index < wanted.size(); ++index) {
      decline_if(wanted[index], "the model reads its result ", index,
                 ", which its converter does not compute");
    }
    if (!destinations_.empty())
      check_destinations(results);
    else
      check_against_file(results);
    if (is_view(match_.gives) && !op_call.is_copy()) find_viewed(op_call, results.terms.size());

    std::optional<SourceCall> record;
    if (interpreter_.options().records_calls)
      record = record_call(heap_, call_, op_call, match_.converter->gives);
    for (const auto& [tensor, value] : op_call.writes()) interpreter_.write(tensor, value);
    Attribute::List values;
    for (size_t index = 0; index < results.terms.size(); ++index)
      values.push_back(store_result(op_call, results, index));
    if (is_decided_by_strides() && !operands_.empty() && values.size() == 1)
      interpreter_.strides().note_view_or_copy(heap_.tensor(operands_[0]).storage,
                                               heap_.tensor(values[0]).storage);
    if (values.size() == 1 && is_folded_) {
      builder_.truncate(first_node);
    } else if (record) {
      record_returns(*std::move(record), results, wanted);
    }
    if (match_.rebinds && !call_.arguments.empty()) {
      const Attribute& self = call_.arguments.begin()->value;
      heap_.rebind(self, values.at(0));
      return {self};
    }
    return results.is_list ? Attribute::List{heap_.add_container({.items = values})} : values;
  }

 private:
  static void require_native(const TensorType& type) {
    decline_if(!is_native(type.dtype), "only LibTorch computes on ", torch_name(type.dtype));
    decline_if(!type.is_static(), "the shape of ", type, " is known only at run time");
  }

  /// Whether the operand's strides decide between a view and a copy.
  bool is_decided_by_strides() const { return sharing_of(match_.gives, call_) == Sharing::ByStrides; }

  void record_returns(SourceCall record, const aten::Results& results, const std::vector<bool>& wanted) {
    for (size_t index = 0; index < results.terms.size(); ++index) {
      std::optional<Value> value = results.terms[index].value();
      if (index < destinations_.size()) value = heap_.tensor(arguments_[destinations_[index]]).value;
      const bool counts = index == 0 || results.is_list || (index < wanted.size() && wanted[index]);
      record_return(record, builder_, counts ? value : std::nullopt);
    }
    interpreter_.record(std::move(record));
  }

  /// All results view the first argument, or else each the operand at its own position in a list.
  void find_viewed(const aten::OpCall& op_call, size_t count) {
    const bool is_single = heap_.find_tensor(op_call[0]) != nullptr;
    if (!is_single && operands_.size() != count) return;
    for (size_t index = 0; index < count; ++index) {
      const Attribute& tensor = is_single ? op_call[0] : operands_[index];
      viewed_.emplace_back(tensor, op_call.tensor_of(tensor).value());
    }
  }

  /// Replaces the first operand by its whole storage, which `as_strided` and similar ops index into.
  void pass_storage() {
    require(!arguments_.empty(), "it has no operand");
    const std::string self = arguments_.begin()->name;
    const HeapTensor tensor = heap_.tensor(arguments_[self]);
    interpreter_.strides().require_exact();
    const HeapTensor& base = heap_.storage(tensor.storage).base;
    if (base.geometry.offset == kUnknownDim)
      give_up("it reads the memory around a tensor, whose contents are not known");
    const TensorType whole = base.type();
    decline_if(whole.dtype != tensor.dtype || !whole.is_static(), "its operand is a view of ", whole);
    const Attribute* offset = arguments_.find("storage_offset");
    if (!offset || offset->is_none()) {
      decline_if(tensor.geometry.offset == kUnknownDim, "its operand's offset is known only at run time");
      arguments_.set("storage_offset", tensor.geometry.offset);
    }
    if (tensor.view) arguments_.set(self, heap_.base_of(tensor.storage));
  }

  aten::Results convert(aten::OpCall& op_call) {
    const auto report_training = [&] {
      if (!op_call.was_saved_in_training()) return;
      const bool as_eval = interpreter_.options().treat_as_eval;
      interpreter_.report({as_eval ? Severity::Note : Severity::Warning,
                           cat(call_.node.target, " was saved in training mode",
                               as_eval ? ", and is treated as in eval mode." : "."),
                           call_.node.span, as_eval ? Remedy::None : Remedy::TreatAsEval});
    };
    try {
      aten::Results results = match_.converter->body(op_call);
      report_training();
      return results;
    } catch (const Declined&) {
      report_training();
      throw;
    }
  }

  const SourceType* recorded(const aten::Results& results, size_t index) const {
    const Attribute::List* targets = &call_.node.results;
    if (results.is_list) targets = targets->empty() ? nullptr : targets->front().get_if<Attribute::List>();
    return targets && index < targets->size() ? interpreter_.recorded_type((*targets)[index]) : nullptr;
  }

  void check_against_file(const aten::Results& results) const {
    for (size_t index = 0; index < results.terms.size(); ++index) {
      const SourceType* type = recorded(results, index);
      if (!type) continue;
      const bool is_unread_by_product = index > 0 && !results.is_list && !call_.wanted.at(index);
      if (is_unread_by_product) continue;
      const TensorType& made = builder_.type(results.terms[index].value());
      TensorType expected = interpreter_.symbols().type(*type);
      for (size_t axis = 0; axis < std::min(made.shape.size(), expected.shape.size()); ++axis) {
        if (expected.shape[axis] == kUnknownDim) expected.shape[axis] = made.shape[axis];
      }
      if (made == expected) continue;
      // PyTorch predicts the wrong dtype for some ops that it defines in Python, such as `prims::signbit`.
      if (made.shape == expected.shape && exists_only_in_python(call_.node.target))
        interpreter_.note_misrecorded_type();
      decline_if(!interpreter_.has_misrecorded_type() || made.elements() != expected.elements(),
                 "its converter gives ", made, " where the file records ", expected);
    }
  }

  void check_destinations(const aten::Results& results) const {
    decline_if(results.is_list, "it writes a list of tensors");
    const bool is_in_place = destinations_[0] == arguments_.begin()->name;
    for (size_t index = 0; index < destinations_.size(); ++index) {
      const HeapTensor& destination = heap_.tensor(arguments_[destinations_[index]]);
      const Shape& shape = results.terms.at(index).shape();
      // An `out=` tensor takes the result's shape.
      require(shape == destination.geometry.shape || (!is_in_place && !destination.view), "it cannot write ",
              shape, " to ", destination.type());
    }
  }

  Attribute store_result(const aten::OpCall& op_call, const aten::Results& results, size_t index) {
    const aten::Term& term = results.terms[index];
    if (index < destinations_.size()) {
      const Attribute& destination = arguments_[destinations_[index]];
      const aten::Term stored = term.to(heap_.tensor(destination).dtype);
      const std::optional<Attribute> number = fold(stored);
      interpreter_.write(destination, (number ? stored.like(*number) : stored).value());
      return destination;
    }
    if (index < viewed_.size()) {
      if (auto view = as_view(op_call, term, index)) return *std::move(view);
    }
    const TensorKind kind = match_.gives == Gives::Number ? TensorKind::Number : TensorKind::Tensor;
    if (const std::optional<Attribute> number = fold(term)) {
      is_folded_ = true;
      return kind == TensorKind::Number ? *number
                                        : heap_.add_known(*number, term.dtype(), kind, call_.node.span);
    }
    Geometry geometry = geometry_of_copy(term.shape(), recorded(results, index), index);
    if (copies_whole_storage()) geometry.offset = kUnknownDim;
    return heap_.add_tensor(term.value(), kind, std::move(geometry));
  }

  /// `slice_scatter` and similar ops copy what lies around a view too, which the IR's result leaves out.
  bool copies_whole_storage() const {
    if (!call_.node.target.ends_with("_scatter") || call_.node.target == "aten::masked_scatter") return false;
    const Geometry& self = heap_.tensor(operands_.at(0)).geometry;
    return self.offset != 0;
  }

  /// Arithmetic on known numbers makes no node.
  std::optional<Attribute> fold(const aten::Term& term) const {
    const bool is_factory =
        operands_.empty() && match_.gives != Gives::Number && call_.node.target != "prim::NumToTensor";
    if (term.rank() != 0 || is_factory) return std::nullopt;
    const bool are_known = std::all_of(operands_.begin(), operands_.end(),
                                       [&](const Attribute& operand) { return heap_.known(operand); });
    return are_known ? evaluate_scalar(builder_, term.value()) : std::nullopt;
  }

  /// Traces a result back to the operand through the movement nodes that the converter made, and records them
  /// as the steps of a view. Absent where PyTorch would copy.
  std::optional<Attribute> as_view(const aten::OpCall& op_call, const aten::Term& term, size_t index) {
    const Value value = term.value();
    const auto& [tensor, contents] = viewed_[index];
    std::vector<const Node*> steps;
    for (Value at = value; at != contents; at = steps.back()->inputs[0]) {
      const Node& node = *steps.emplace_back(&builder_.producer(at));
      const bool moves = node.is("reshape") || node.is("transpose") || node.is("slice") ||
                         node.is("broadcast") || node.is("gather");
      if (!moves || node.home() != call_.node.span) return std::nullopt;
    }
    std::reverse(steps.begin(), steps.end());
    const HeapTensor parent = heap_.tensor(tensor);
    Geometry geometry = parent.geometry;
    for (const Node* step : steps) {
      const std::optional<Geometry> next = geometry.after(*step);
      if (!next && match_.gives == Gives::ViewOrCopy && steps.size() == 1) return std::nullopt;
      geometry = next.value_or(Geometry::in_format(step->type().shape));
    }
    if (const auto strided = aten::strided_view(call_.node.target, op_call, term.shape()))
      geometry = *strided;
    // The stride of an axis of one element reaches no other element, but later ops choose their strides
    // by it.
    const bool is_in_doubt = is_decided_by_strides() || std::ranges::count(term.shape(), 1) > 0;
    const bool can_probe = is_in_doubt && !match_.rebinds && match_.gives != Gives::StorageView;
    if (const auto probed = can_probe ? interpreter_.strides().probe(interpreter_, call_, index, term.shape())
                                      : std::nullopt) {
      if (!probed->is_view && is_decided_by_strides()) return std::nullopt;
      geometry.strides = probed->strides;
    }
    return heap_.add_view(parent, steps, std::move(geometry), value);
  }

  Geometry geometry_of_copy(const Shape& shape, const SourceType* type, size_t index) const {
    if (const auto probed = interpreter_.strides().probe(interpreter_, call_, index, shape))
      return {shape, probed->strides};
    if (const auto geometry = type ? interpreter_.symbols().geometry(*type) : std::nullopt) {
      if (geometry->shape == shape) return *geometry;
    }
    const bool keeps_order = match_.gives == Gives::CopyInOrder ||
                             (match_.gives == Gives::SelfOrCopy && call_.node.target != "aten::contiguous");
    auto format = keeps_order ? MemoryFormat::Preserve : MemoryFormat::Contiguous;
    const Attribute* asked = arguments_.find("memory_format");
    if (asked && asked->is_number()) format = static_cast<MemoryFormat>(asked->integer());
    for (const Attribute& operand : operands_) {
      const Geometry& model = heap_.tensor(operand).geometry;
      if (format == MemoryFormat::Preserve && model.shape.size() == shape.size())
        return Geometry::dense(shape, model.order());
    }
    return Geometry::in_format(shape, format);
  }

  Interpreter& interpreter_;
  Heap& heap_;
  Builder& builder_;
  const Invocation& call_;
  ConverterMatch match_;
  Attributes arguments_;
  std::vector<std::string> destinations_;
  Attribute::List operands_;
  /// For each result, the tensor that it may be a view of, and its contents.
  std::vector<std::pair<Attribute, Value>> viewed_;
  bool is_folded_ = false;
};

}  // namespace

std::optional<std::string> functional_form(const std::string& target) {
  if (!target.starts_with("aten::") || !target.ends_with('_')) return std::nullopt;
  if (!target.ends_with("__")) return target.substr(0, target.size() - 1);
  constexpr std::string_view kInPlace = "aten::__i";
  for (const char* name : {"and__", "or__", "xor__", "lshift__", "rshift__"}) {
    if (target == cat(kInPlace, name)) return cat("aten::__", name);
  }
  return std::nullopt;
}

bool exists_only_in_python(const std::string& target) {
  return target.starts_with("higher_order::") || target.starts_with("quantized_decomposed::") ||
         target.starts_with("prims::") || target.starts_with("export::") ||
         matches_glob("torchao::*_affine*", target) || target.starts_with("python::");
}

std::vector<std::string> destinations(const SourceNode& node) {
  if (node.arguments.empty() || !node.target.starts_with("aten::")) return {};
  if (functional_form(node.target)) return {node.arguments.begin()->name};
  if (node.arguments.find("out")) return {"out"};
  // With several returns, the last arguments take them.
  const std::string& overload = node.overload;
  const bool has_several = overload.ends_with("out") || overload == "values" || overload == "values_stable" ||
                           overload == "dim_values" || overload == "dim_max" || overload == "dim_min";
  std::vector<std::string> names;
  if (!has_several || overload.ends_with("layout") || node.results.size() > node.arguments.size())
    return names;
  for (auto argument = node.arguments.end() - std::ssize(node.results); argument != node.arguments.end();
       ++argument) {
    names.push_back(argument->name);
  }
  return names;
}

void collect_tensors(const Heap& heap, const Attribute& value, Attribute::List& tensors) {
  if (heap.find_tensor(value)) {
    tensors.push_back(value);
  } else if (heap.find_container(value) || value.get_if<Attribute::List>()) {
    for (const Attribute& item : heap.items(value)) collect_tensors(heap, item, tensors);
  }
}

Attribute::List call_tensor_op(Interpreter& interpreter, const Invocation& call) {
  const ConverterMatch match = find_converter(interpreter.heap(), call);
  if (has_channels_last_operand(interpreter.heap(), call)) interpreter.strides().note_channels_last();
  if (!match.converter)
    return call_opaque(interpreter, call, "it has no converter", sharing_of(call.node.target));
  const Sharing sharing = sharing_of(match.gives, call);
  try {
    return NativeCall(interpreter, call, match).run();
  } catch (const PastLimit&) {
    throw;
  } catch (const Unconvertible&) {
    throw;
  } catch (const Declined& reason) {
    return call_opaque(interpreter, call, reason.what(), sharing);
  } catch (const Error& fault) {
    // Only LibTorch can tell a wrong call from one that the converter misjudges.
    try {
      return call_opaque(interpreter, call, fault.what(), sharing);
    } catch (const Error&) {
      throw fault;
    }
  }
}

}  // namespace spanlight
