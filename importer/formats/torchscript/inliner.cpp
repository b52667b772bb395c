// A partial evaluator of TorchScript's IR. It walks a function with a value for each variable: a constant, a
// module, a tuple of values, or a reference to a source value. `fold` evaluates a node from those where it
// can, as for a call, an attribute of a module or a branch on a constant. `emit` makes a source node of any
// other.
#include "importer/formats/torchscript/inliner.h"

#include <torch/csrc/jit/api/function_impl.h>
#include <torch/csrc/jit/ir/constants.h>
#include <torch/csrc/jit/ir/ir.h>

#include <algorithm>
#include <utility>

#include "importer/formats/python_stack.h"
#include "importer/limits.h"

namespace spanlight::formats {
namespace {

namespace jit = torch::jit;
namespace prim = c10::prim;
using Values = std::vector<Attribute>;

/// The TorchScript function that a node calls, where its types decide that.
jit::Function* callee_of(const jit::Node& node) {
  jit::Function* function = nullptr;
  if (node.kind() == prim::CallFunction) {
    function = node.input(0)->type()->expectRef<c10::FunctionType>().function();
  } else if (const auto type =
                 node.kind() == prim::CallMethod ? node.input(0)->type()->cast<c10::ClassType>() : nullptr) {
    function = type->findMethod(node.s(c10::attr::name));
  }
  return function != nullptr && function->isGraphFunction() ? function : nullptr;
}

jit::Block& body_of(jit::Function& function) {
  function.ensure_defined();
  return *jit::toGraphFunction(function).graph()->block();
}

/// Measures code with its calls inlined, without inlining them: thirty functions that each call the next
/// twice stand for a billion nodes.
class InlinedSize {
 public:
  uint64_t of(jit::Block& code, uint64_t depth = 0) {
    limits::kNesting.check(depth);
    if (const auto known = sizes_.find(&code); known != sizes_.end()) return known->second;
    uint64_t size = 0;
    for (jit::Node* node : code.nodes()) {
      if (node->kind() != prim::Constant && node->kind() != prim::GetAttr) ++size;
      if (jit::Function* callee = callee_of(*node)) size += of(body_of(*callee), depth + 1);
      for (jit::Block* inner : node->blocks()) size += of(*inner, depth + 1);
      limits::kNodes.check(size / kMostFoldedAway);
    }
    return sizes_[&code] = size;
  }

 private:
  /// Most of a layer's code is checks and branches that leave no node.
  static constexpr uint64_t kMostFoldedAway = 16;

  std::unordered_map<const jit::Block*, uint64_t> sizes_;
};

/// Whether a list is only looked at, so that each use may have a copy of it.
bool is_only_read(const jit::Value& list) {
  return std::ranges::all_of(list.uses(), [](const jit::Use& use) {
    if (use.user->kind() == prim::ListUnpack) return true;
    if (jit::Function* callee = callee_of(*use.user)) {
      return is_only_read(
          *body_of(*callee).inputs()[use.offset - (use.user->kind() == prim::CallFunction ? 1 : 0)]);
    }
    const c10::FunctionSchema* schema = use.user->maybeSchema();
    if (schema == nullptr || use.user->kind().is_prim()) return false;
    const c10::AliasInfo* alias =
        use.offset < schema->arguments().size() ? schema->arguments()[use.offset].alias_info() : nullptr;
    return alias == nullptr || !alias->isWrite();
  });
}

/// The object of `with torch.no_grad()`, which changes nothing in inference.
bool is_grad_mode(const jit::Value& value) {
  const auto type = value.type()->cast<c10::ClassType>();
  return type && type->name()->prefix().starts_with("__torch__.torch.autograd.grad_mode");
}

void add_own_attributes(const jit::Node& node, Attributes& arguments) {
  for (const c10::Symbol symbol : node.attributeNames()) {
    const std::string name = symbol.toUnqualString();
    if (node.kindOf(symbol) == jit::AttributeKind::i) arguments.set(name, node.i(symbol));
    if (node.kindOf(symbol) == jit::AttributeKind::s) arguments.set(name, node.s(symbol));
    if (node.kindOf(symbol) == jit::AttributeKind::tys) {
      Values types;
      for (const c10::TypePtr& type : node.tys(symbol)) types.emplace_back(type->annotation_str());
      arguments.set(name, types);
    }
  }
}

/// Evaluates a test whose operands are known, as of `training` or of an argument that is None.
std::optional<bool> known_test(const jit::Node& node, const Values& inputs, ModelBuilder& builder) {
  if (node.outputs().size() != 1 || node.output()->type() != c10::BoolType::get() || !node.kind().is_aten())
    return std::nullopt;
  if (node.kind() == c10::aten::__is__ || node.kind() == c10::aten::__isnot__) {
    const auto is_known = [&builder](const Attribute& value) {
      const auto* operand = value.get_if<Operand>();
      return operand == nullptr || builder[*operand].span;
    };
    if (!std::ranges::all_of(inputs, is_known) || std::ranges::none_of(inputs, &Attribute::is_none))
      return std::nullopt;
    const bool are_identical = inputs[0].is_none() == inputs[1].is_none();
    return node.kind() == c10::aten::__is__ ? are_identical : !are_identical;
  }
  if (inputs.empty() || !std::ranges::all_of(inputs, &Attribute::is_number)) return std::nullopt;
  jit::Stack stack;
  for (const Attribute& input : inputs) {
    if (const auto* flag = input.get_if<bool>()) {
      stack.emplace_back(*flag);
    } else {
      stack.push_back(input.get_if<double>() != nullptr ? c10::IValue(input.number())
                                                        : c10::IValue(input.integer()));
    }
  }
  node.getOperation()(stack);
  return stack.back().toBool();
}

class Inliner {
 public:
  Inliner(ModelBuilder& builder, ModuleState& state, SourceBlock& body)
      : builder_(builder), state_(state), body_(body) {}

  /// One run of a function.
  struct Frame {
    CallId call;
    /// The user's line that led here, for code that has none of its own.
    SourceLine caller_line;
    std::unordered_map<const jit::Value*, Attribute> values;
  };

  Values run_function(jit::Block& code, const Values& arguments, Frame frame, SourceBlock& block) {
    require(arguments.size() == code.inputs().size(),
            "The model's code calls a function with the wrong number of arguments.");
    for (size_t index = 0; index < arguments.size(); ++index) {
      const jit::Value& parameter = *code.inputs()[index];
      frame.values[&parameter] = with_identity(arguments[index], parameter, frame, block);
    }
    return run_block(code, frame, block);
  }

 private:
  Values run_block(jit::Block& code, Frame& frame, SourceBlock& block) {
    limits::kNesting.check(++depth_);
    for (jit::Node* node : code.nodes()) {
      if (node->kind() == prim::Constant || node->kind() == prim::Uninitialized) continue;
      if (!node->inputs().empty() && is_grad_mode(*node->input(0))) continue;
      if (node->kind() == prim::CreateObject && is_grad_mode(*node->output())) continue;
      line_ = line_of(*node, frame);
      const Values inputs = read(node->inputs(), frame, block);
      std::optional<Values> results = fold(*node, inputs, frame, block);
      if (!results) results = emit(*node, inputs, frame, block);
      for (size_t index = 0; index < node->outputs().size(); ++index)
        frame.values[node->output(index)] = results->at(index);
    }
    --depth_;
    return read(code.outputs(), frame, block);
  }

  Values read(c10::ArrayRef<jit::Value*> values, Frame& frame, SourceBlock& block) {
    Values results;
    for (jit::Value* value : values) {
      if (value->node()->kind() == prim::Constant) {
        results.push_back(with_identity(constant(*value, frame), *value, frame, block));
      } else if (value->node()->kind() == prim::Uninitialized) {
        // Made at its use, which is most often in a branch that was folded away.
        results.push_back(emit(*value->node(), {}, frame, block).at(0));
      } else {
        results.push_back(frame.values[value]);
      }
    }
    return results;
  }

  /// Read at each use, so that a tensor lands in the scope that first needs it.
  Attribute constant(jit::Value& value, const Frame& frame) {
    const std::optional<c10::IValue> held = jit::toIValue(&value);
    if (!held) return {};
    if (held->isDevice()) {
      // The module is loaded on the CPU, and its interpreter must not move tensors off it.
      builder_.note_device(held->toDevice().str());
      if (!held->toDevice().is_cpu()) value.node()->s_(c10::attr::value, "cpu");
    }
    if (!held->isTensor() && !held->isObject() && !held->isList() && !held->isTuple())
      return state_.convert(*held, "constant", kRootScope);
    const ScopeId scope = builder_.origins()[call_here(frame)].scope;
    const std::string& path = builder_.origins()[scope].path;
    return state_.convert(*held, nested_name(path, "constant"), scope);
  }

  /// A dictionary, and a list that may be written, need a node that makes them.
  Attribute with_identity(const Attribute& value, const jit::Value& use, const Frame& frame,
                          SourceBlock& block) {
    const c10::IValue* held = held_by(value);
    if (held != nullptr && held->isGenericDict()) {
      Values pairs;
      const ScopeId scope = builder_.origins()[frame.call].scope;
      for (const auto& entry : held->toGenericDict()) {
        pairs.push_back(state_.convert(entry.key(), "key", scope));
        pairs.push_back(state_.convert(entry.value(),
                                       cat(value.get_if<Object>()->description, '.', pairs.back()), scope));
      }
      return append_container("prim::DictConstruct", pairs, frame, block);
    }
    const bool is_list =
        use.type()->kind() == c10::TypeKind::ListType && value.get_if<Attribute::List>() != nullptr;
    return is_list && !is_only_read(use) ? append_container("prim::ListConstruct", value.list(), frame, block)
                                         : value;
  }

  Attribute append_container(const std::string& target, const Values& elements, const Frame& frame,
                             SourceBlock& block) {
    const Operand result = builder_.add_value("container");
    block.nodes.push_back({.target = target,
                           .arguments = positional(elements),
                           .results = {result},
                           .span = builder_.add_op_span(target, call_here(frame), line_)});
    return result;
  }

  /// The results of a node that leaves nothing of its own in the source graph.
  std::optional<Values> fold(jit::Node& node, const Values& inputs, Frame& frame, SourceBlock& block) {
    const c10::Symbol kind = node.kind();
    if (kind == prim::TupleConstruct || (kind == prim::ListConstruct && is_only_read(*node.output())))
      return Values{Attribute(inputs)};
    if (kind == prim::CallFunction || kind == prim::CallMethod) return fold_call(node, inputs, frame, block);
    if (kind == prim::fork)
      return run_function(*node.g(c10::attr::Subgraph)->block(), inputs, {frame.call, line_}, block);
    if (inputs.empty()) return std::nullopt;
    if (kind == prim::unchecked_cast || kind == prim::unchecked_unwrap_optional || kind == c10::aten::wait)
      return inputs;
    if (kind == prim::GetAttr || kind == prim::SetAttr) return fold_member(node, inputs, frame, block);
    if (kind == prim::If && inputs[0].is_number())
      return run_block(*node.blocks()[inputs[0].flag() ? 0 : 1], frame, block);
    if (const auto* elements = inputs[0].get_if<Attribute::List>()) {
      const bool unpacks = kind == prim::TupleUnpack || kind == prim::ListUnpack;
      if (unpacks && elements->size() == node.outputs().size()) return *elements;
      const int64_t index = kind == prim::TupleIndex && inputs[1].is_number() ? inputs[1].integer() : -1;
      if (index >= 0 && index < std::ssize(*elements)) return Values{(*elements)[index]};
    }
    if (const std::optional<bool> answer = known_test(node, inputs, builder_)) return Values{*answer};
    return std::nullopt;
  }

  std::optional<Values> fold_call(const jit::Node& node, Values inputs, const Frame& frame,
                                  SourceBlock& block) {
    jit::Function* callee = callee_of(node);
    Frame inner{frame.call, line_};
    if (node.kind() == prim::CallFunction) {
      inputs.erase(inputs.begin());
    } else if (const c10::IValue* receiver = held_by(inputs[0]);
               receiver != nullptr && receiver->isModule()) {
      // The module's own class decides, where the code knows only an interface.
      callee = receiver->toObjectRef().type()->findMethod(node.s(c10::attr::name));
      Origins& origins = builder_.origins();
      const std::optional<ScopeId> scope = origins.find_scope(inputs[0].get_if<Object>()->description);
      if (scope && *scope != kRootScope && *scope != origins[frame.call].scope)
        inner.call = origins.add_call(*scope, frame.call);
    }
    if (callee == nullptr) return std::nullopt;
    return run_function(body_of(*callee), inputs, std::move(inner), block);
  }

  /// Each run starts from the saved state, so an assignment that always happens only renames a value. One
  /// within a branch or loop stays a node.
  std::optional<Values> fold_member(const jit::Node& node, const Values& inputs, const Frame& frame,
                                    const SourceBlock& block) {
    const c10::IValue* object = held_by(inputs[0]);
    if (object == nullptr || !object->isObject()) return std::nullopt;
    Attribute& member = state_.member(inputs[0], node.s(c10::attr::name));
    if (node.kind() == prim::GetAttr) {
      // In a loop, another part of the code may write a list that this part only reads.
      const bool is_list = node.output()->type()->kind() == c10::TypeKind::ListType;
      if (loops_ > 0 && is_list && member.get_if<Attribute::List>() != nullptr) {
        member = append_container("prim::ListConstruct", member.list(), frame, body_);
      }
      member = with_identity(member, *node.output(), frame, body_);
      return Values{member};
    }
    if (&block != &body_) return std::nullopt;
    member = inputs[1];
    return Values();
  }

  Values emit(jit::Node& node, const Values& inputs, Frame& frame, SourceBlock& block) {
    SourceNode call{.target = node.kind().toQualString(), .arguments = positional(inputs)};
    if (const c10::FunctionSchema* schema = node.maybeSchema()) {
      call.overload = schema->overload_name();
      if (!schema->is_vararg() && schema->arguments().size() == inputs.size()) {
        call.arguments = {};
        for (size_t index = 0; index < inputs.size(); ++index)
          call.arguments.set(schema->arguments()[index].name(), inputs[index]);
      }
    }
    add_own_attributes(node, call.arguments);
    for (const Attribute& input : inputs) show_unpacked(input, call.arguments);
    call.span = builder_.add_op_span(call.target, call_here(frame), line_);
    const int enclosing_loops = loops_;
    if (node.kind() == prim::Loop) ++loops_;
    for (jit::Block* code : node.blocks()) {
      SourceBlock& inner = call.blocks.emplace_back();
      for (const jit::Value* parameter : code->inputs()) {
        inner.parameters.push_back(define(*parameter));
        frame.values[parameter] = inner.parameters.back();
      }
      inner.results = run_block(*code, frame, inner);
    }
    loops_ = enclosing_loops;
    for (const jit::Value* output : node.outputs()) call.results.emplace_back(define(*output));
    block.nodes.push_back(std::move(call));
    return block.nodes.back().results;
  }

  /// Adds what packed parameters hold as further arguments, which the op itself ignores.
  void show_unpacked(const Attribute& input, Attributes& arguments) {
    if (const auto* cells = input.get_if<Attribute::List>()) {
      for (size_t index = 0; index < cells->size(); ++index) {
        for (const auto& [name, value] : state_.unpacked((*cells)[index]))
          arguments.set(cat("cell_", index, '_', name), value);
      }
    }
    for (const auto& [name, value] : state_.unpacked(input)) {
      arguments.set(arguments.find(name) == nullptr ? name : "unpacked_" + name, value);
    }
  }

  Operand define(const jit::Value& value) {
    const bool named = value.hasDebugName() && !value.debugName().starts_with('_');
    return builder_.add_value(named ? value.debugNameBase() : value.node()->kind().toUnqualString());
  }

  SourceLine line_of(const jit::Node& node, const Frame& frame) {
    const std::optional<jit::SourceRange> range = node.sourceRange().findSourceRangeThatGenerated();
    if (!range || !range->source() || range->source()->size() == 0) return frame.caller_line;
    jit::Source& source = *range->source();
    const size_t index = source.lineno_for_offset(range->start());
    const std::string code = source.get_line(index).str();
    SourceLine line;
    // In place of source text, the tracer records its stack.
    if (range->start() == 0 && is_trace(code)) {
      builder_.model().traced = true;
      line = line_of_trace(source.text_str().str());
    } else if (source.filename()) {
      line = {*source.filename(), static_cast<int>(source.lineno_to_source_lineno(index)),
              std::string(trimmed(code))};
    }
    // TorchScript's built-in functions are compiled from a string.
    const bool unplaced = line.file.empty() || (line.file == "<string>" && !frame.caller_line.file.empty());
    const bool called_by_user = !frame.caller_line.file.empty() && !is_torch_file(frame.caller_line.file);
    return unplaced || (called_by_user && is_torch_file(line.file)) ? frame.caller_line : line;
  }

  /// In a frozen model each line stands in for a layer, and each unbroken run of its ops for a call.
  CallId call_here(const Frame& frame) {
    if (!state_.is_frozen() || line_.file.empty()) return frame.call;
    Origins& origins = builder_.origins();
    const std::string name = cat(line_.file.substr(line_.file.find_last_of("/\\") + 1), ':', line_.line);
    const std::optional<ScopeId> known = origins.find_scope(name);
    const ScopeId scope = known ? *known : origins.add_child(kRootScope, name);
    if (origins[line_call_].scope != scope) line_call_ = origins.add_call(scope, kRootCall);
    return line_call_;
  }

  ModelBuilder& builder_;
  ModuleState& state_;
  SourceBlock& body_;
  /// Of the node at hand.
  SourceLine line_;
  CallId line_call_;
  int loops_ = 0;
  uint64_t depth_ = 0;
};

}  // namespace

Attribute inline_method(torch::jit::Function& method, const std::vector<Attribute>& arguments,
                        ModelBuilder& builder, ModuleState& state, SourceBlock& body) {
  InlinedSize().of(body_of(method));
  return Inliner(builder, state, body).run_function(body_of(method), arguments, {}, body).at(0);
}

}  // namespace spanlight::formats
