#include "importer/formats/torchscript/reader.h"

#include <torch/csrc/jit/serialization/import.h>

#include <algorithm>
#include <utility>

#include "core/runtime/foreign.h"
#include "importer/formats/checkpoint.h"
#include "importer/formats/python_stack.h"
#include "importer/formats/torchscript/archive.h"
#include "importer/formats/torchscript/inliner.h"
#include "importer/formats/torchscript/operators.h"

namespace spanlight {
namespace {

namespace jit = torch::jit;
using formats::ExampleInput;
using formats::ModelBuilder;
using Values = std::vector<Attribute>;

/// LibTorch's warnings while it loads are for programmers, such as of deprecated functions.
class NoWarnings : public c10::WarningHandler {
 public:
  void process(const c10::Warning& /*warning*/) override {}
};

Problem needs_library(const std::string& what) {
  return {.severity = Severity::Error,
          .message = cat("The model needs ", what,
                         ", which LibTorch does not have. To run it, load the library "
                         "that defines them with --load-ops."),
          .remedy = Remedy::LoadOps};
}

/// Flattens the arguments of `forward` into tensor inputs.
class InputReader {
 public:
  /// An argument as the body sees it, and as the call of the whole model does.
  struct Argument {
    Attribute in_body;
    Attribute in_call;
  };

  InputReader(ModelBuilder& builder, SourceBlock& body) : builder_(builder), body_(body) {}

  Argument read(const std::string& name, const c10::TypePtr& type, const ExampleInput& example) {
    switch (type->kind()) {
      case c10::TypeKind::TensorType:
        return add_tensor(name, example.tensor);
      case c10::TypeKind::OptionalType:
        return read(name, type->containedType(0), example);
      case c10::TypeKind::IntType:
        return add_number(name, DType::Int64, "aten::Int");
      case c10::TypeKind::FloatType:
        return add_number(name, DType::Float64, "aten::Float");
      case c10::TypeKind::BoolType:
        return add_number(name, DType::Bool, "aten::Bool");
      case c10::TypeKind::TupleType:
      case c10::TypeKind::ListType:
        return read_sequence(name, type, example);
      case c10::TypeKind::DictType:
        if (!example.keys.empty()) return read_dictionary(name, type->containedType(1), example);
        break;
      default:
        break;
    }
    builder_.add_problem({Severity::Error, cat("The input '", name, "' is a ", type->annotation_str(),
                                               ", which arrays cannot stand for. Wrap the model in a module "
                                               "that takes tensors, and save that.")});
    return {Object{name}, Object{name}};
  }

 private:
  Argument add_tensor(const std::string& name, std::optional<TensorType> example) {
    const auto position = static_cast<uint32_t>(builder_.model().inputs.size());
    return {builder_.add_input(name, std::nullopt, std::move(example), nullptr), Operand{position}};
  }

  Argument add_number(const std::string& name, DType dtype, const std::string& conversion) {
    const Argument tensor = add_tensor(name, TensorType{dtype});
    return {append({conversion, "Tensor", {{"a", tensor.in_body}}}, name), tensor.in_call};
  }

  Argument read_sequence(const std::string& name, const c10::TypePtr& type, const ExampleInput& example) {
    const bool is_tuple = type->kind() == c10::TypeKind::TupleType;
    if (!is_tuple && example.parts.empty()) {
      builder_.add_problem({Severity::Note, cat("The input '", name,
                                                "' is a list whose length the file does not "
                                                "say. It is given one element.")});
      const Argument only = read(name, type->containedType(0), {});
      return {Values{only.in_body}, Values{only.in_call}};
    }
    Values in_body;
    Values in_call;
    const size_t count = is_tuple ? type->containedTypeSize() : example.parts.size();
    for (size_t index = 0; index < count; ++index) {
      const Argument element = read(cat(name, '.', index), type->containedType(is_tuple ? index : 0),
                                    index < example.parts.size() ? example.parts[index] : ExampleInput());
      in_body.push_back(element.in_body);
      in_call.push_back(element.in_call);
    }
    return {in_body, in_call};
  }

  Argument read_dictionary(const std::string& name, const c10::TypePtr& value_type,
                           const ExampleInput& example) {
    Values alternating;
    Values pairs;
    for (size_t index = 0; index < example.keys.size(); ++index) {
      const std::string& key = example.keys[index];
      const Argument entry = read(cat(name, '.', key), value_type, example.parts[index]);
      alternating.insert(alternating.end(), {key, entry.in_body});
      pairs.emplace_back(Values{key, entry.in_call});
    }
    return {append({"prim::DictConstruct", "", formats::positional(alternating)}, name), pairs};
  }

  Operand append(SourceNode node, const std::string& name) {
    const Operand result = builder_.add_value(name);
    node.results = {result};
    node.span = builder_.add_op_span(node.target, kRootCall, {});
    body_.nodes.push_back(std::move(node));
    return result;
  }

  ModelBuilder& builder_;
  SourceBlock& body_;
};

/// The keys and values, in turn, of a dictionary that is made last, and so is not changed afterwards.
Values final_entries(const SourceBlock& body, const Attribute& dictionary) {
  Values entries;
  for (auto node = body.nodes.rbegin(); node != body.nodes.rend() && node->target.ends_with("Construct");
       ++node) {
    if (node->results[0] != dictionary) continue;
    for (const NamedAttribute& argument : node->arguments) entries.push_back(argument.value);
  }
  return entries;
}

/// Names each tensor of a result. Fails where only a run can tell how many there are.
bool name_outputs(const SourceBlock& body, const Attribute& value, const c10::TypePtr& type,
                  const std::string& name, std::vector<Port>& ports) {
  if (value.is_none()) return true;
  if (type->kind() == c10::TypeKind::TensorType) {
    ports.push_back({name.empty() ? "output" : name});
    return true;
  }
  const auto tuple = type->cast<c10::TupleType>();
  const bool is_dictionary = type->kind() == c10::TypeKind::DictType;
  const auto* literal = value.get_if<Attribute::List>();
  if (!tuple && !is_dictionary && type->kind() != c10::TypeKind::ListType) return false;
  const Values parts = literal != nullptr ? *literal : final_entries(body, value);
  const size_t step = is_dictionary ? 2 : 1;
  for (size_t index = 0; index < parts.size(); index += step) {
    std::string key = cat(name.empty() ? "output_" : "", index);
    if (is_dictionary)
      key = parts[index].get_if<std::string>() != nullptr ? parts[index].text() : cat(index / 2);
    if (tuple && tuple->schema()) key = tuple->schema()->arguments()[index].name();
    const c10::TypePtr part_type = type->containedType(tuple ? index : step - 1);
    if (!name_outputs(body, parts[index + step - 1], part_type, formats::nested_name(name, key), ports))
      return false;
  }
  return !parts.empty();
}

void read_forward(jit::Function& forward, const c10::IValue& module,
                  const std::vector<ExampleInput>& examples, formats::ModuleState& state,
                  ModelBuilder& builder) {
  SourceBlock body;
  InputReader inputs(builder, body);
  Values arguments = {formats::as_object(module, "")};
  Attributes call = {{"target", std::string(kWholeModelTarget)},
                     {"module", formats::as_object(module, builder.origins()[kRootScope].class_name)}};
  const c10::FunctionSchema& schema = forward.getSchema();
  for (size_t index = 1; index < schema.arguments().size(); ++index) {
    const c10::Argument& parameter = schema.arguments()[index];
    if (parameter.default_value()) {
      arguments.push_back(state.convert(*parameter.default_value(), parameter.name(), kRootScope));
      builder.add_problem({Severity::Note, cat("The argument '", parameter.name(), "' keeps its default, ",
                                               arguments.back(), ".")});
      continue;
    }
    const auto argument = inputs.read(parameter.name(), parameter.type(),
                                      index <= examples.size() ? examples[index - 1] : ExampleInput());
    arguments.push_back(argument.in_body);
    call.set(argument_key(parameter.name()), argument.in_call);
  }
  body.results = {formats::inline_method(forward, arguments, builder, state, body)};

  SourceModel& model = builder.model();
  if (!name_outputs(body, body.results[0], schema.returns().at(0).type(), "", model.info.outputs))
    model.info.outputs.clear();
  model.body = std::move(body);
  model.whole_model_call = std::move(call);
}

SourceModel read_module(const jit::Module& module, const formats::ZipArchive& archive, ModelBuilder builder) {
  formats::ModuleState state(builder, module._ivalue());
  const std::vector<ExampleInput> examples = formats::traced_inputs(archive);
  if (jit::Function* forward = module.type()->findMethod("forward")) {
    read_forward(*forward, module._ivalue(), examples, state, builder);
  } else {
    builder.add_problem({Severity::Error,
                         "The module has no `forward` method, so it has no graph to show. Save a "
                         "module whose `forward` calls the method that you want."});
  }
  SourceModel& model = builder.model();
  model.traced = model.traced || !examples.empty();
  model.info.format = cat("TorchScript, ", model.traced ? "traced" : "scripted");
  if (state.is_frozen()) {
    model.info.format = "TorchScript, frozen";
    builder.add_problem({.message =
                             "Freezing erased this model's layers, so its ops are grouped by source line. "
                             "To see the layers, save it without torch.jit.freeze."});
  }
  return std::move(model);
}

/// LibTorch's messages go on with excerpts of code and a stack.
std::string first_line(std::string_view message) {
  constexpr std::string_view kAfterPlace = "] . ";
  if (const size_t end = message.find(kAfterPlace);
      message.starts_with('[') && end != std::string_view::npos) {
    message.remove_prefix(end + kAfterPlace.size());
  }
  message = formats::trimmed(message);
  message = formats::trimmed(message.substr(0, std::min(message.find('\n'), message.find(". "))));
  return std::string(message.substr(0, message.find_last_not_of(".:") + 1));
}

}  // namespace

SourceModel read_torchscript(const std::string& path) {
  const formats::Bytes file = formats::map_file(path);
  const formats::ZipArchive archive(file);
  NoWarnings no_warnings;
  const c10::WarningUtils::WarningHandlerGuard quiet(&no_warnings);
  // Reading the pickles first keeps one that is past a limit from LibTorch, which has none.
  ModelBuilder builder;
  for (const std::string& device : formats::saved_devices(archive)) builder.note_device(device);
  uint64_t unpacked = 0;
  for (const std::string& name : archive.names()) unpacked += archive.member(name).size;
  formats::require_memory(unpacked, path);
  formats::disarm_ops();
  std::optional<formats::StandInOps> stand_ins;
  std::string missing;
  try {
    missing = join(stand_ins.emplace(archive).names(), ", ");
    SourceModel model = read_module(jit::load(path, c10::Device(c10::kCPU)), archive, std::move(builder));
    if (!missing.empty()) {
      model.info.problems.push_back(needs_library("the ops " + missing));
      model.whole_model_call.reset();
    }
    return model;
  } catch (const Error&) {
    throw;
  } catch (const std::exception& error) {
    const std::string_view message = formats::trimmed(error.what());
    // The interpreter, which runs `__setstate__`, gives its traceback first.
    const bool ran_code = first_line(message).find("TorchScript interpreter") != std::string::npos;
    const std::string cause = first_line(ran_code ? message.substr(message.rfind('\n') + 1) : message);
    require(!ran_code, "'", path, "' runs code as it is loaded, which fails (", cause,
            "); export the model as a .pt2.");
    const bool lacks_class = cause.find("torch.classes.") != std::string::npos;
    require(lacks_class || !missing.empty(), "LibTorch cannot load '", path, "': ", cause,
            "; it may be damaged, come from a newer PyTorch or have been saved after "
            "optimize_for_inference, so save it again or export the model as a .pt2.");
    // The code does not compile without the library, but the tensors can be shown.
    SourceModel model = formats::read_tensor_tree(file);
    model.info.format = "TorchScript";
    model.info.problems.push_back(
        needs_library(lacks_class ? cat("custom classes (", cause, ')') : "the ops " + missing));
    return model;
  }
}

}  // namespace spanlight
