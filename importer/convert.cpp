#include "importer/convert.h"

#include <algorithm>
#include <iterator>

#include "importer/interpreter/guards.h"
#include "importer/interpreter/interpreter.h"

namespace spanlight {
namespace {

void warn_of_other_shapes(const SourceModel& model, const std::vector<TensorType>& inputs,
                          std::vector<Problem>& problems) {
  for (size_t index = 0; index < inputs.size(); ++index) {
    const SourceInput& input = model.inputs[index];
    const std::optional<TensorType>& traced = model.info.inputs.at(index).type;
    if (!traced || *traced == inputs[index]) continue;
    problems.push_back(
        {Severity::Warning,
         cat("The model was traced with '", model.info.inputs.at(index).name, "' as ", *traced,
             " and now runs on ", inputs[index],
             ". A trace keeps the branches and some of the sizes that it saw, so the answer may be wrong."),
         model.values.at(input.value.index).span});
  }
}

/// The model as one node, which stands for every op of its body.
Conversion convert_whole(const SourceModel& model, const ConvertOptions& options, const std::string& cause) {
  Conversion conversion{.depends_on_input_values = true};
  NodeIds ids;
  Builder builder(ids);
  Node node{.attributes = model.whole_model_call.value(),
            .backend = kLibTorch,
            .reason = "the whole model runs in the TorchScript interpreter"};
  node.attributes.set("random", true);
  for (size_t index = 0; index < model.inputs.size(); ++index) {
    const Port& port = conversion.inputs.emplace_back(
        Port{model.info.inputs.at(index).name, options.inputs[index].type.plain(), {}});
    builder.stamp({.spans = {model.values.at(model.inputs[index].value.index).span.value()}});
    node.inputs.push_back(builder.input(port.name, options.inputs[index].type.plain()));
  }
  // Any size may depend on the values, as a detector's number of boxes does.
  for (const Tensor& result : options.foreign().prepare(node.attributes)(options.inputs)) {
    const TensorType type{result.type.dtype, Shape(result.type.shape.size(), kUnknownDim), {}};
    conversion.outputs.push_back({cat("output.", node.results.size()), type, {}});
    node.results.push_back({.type = type});
  }

  // One span a scope lets every layer find the node. The first scope is the model itself.
  const Origins& origins = model.info.origins;
  std::map<ScopeId, SpanId> by_scope;
  for (uint32_t index = 0; index < origins.spans().size(); ++index) {
    const Span& span = origins.spans()[index];
    if (span.source.find("::") != std::string::npos) by_scope.emplace(span.scope, SpanId{index});
  }
  Stamp stamp;
  for (const auto& [scope, span] : by_scope) stamp.spans.push_back(span);
  builder.stamp(stamp);
  const Node& whole = builder.add("opaque", std::move(node));
  std::vector<Value> outputs;
  for (uint32_t index = 0; index < whole.results.size(); ++index) outputs.push_back(whole.value(index));
  conversion.graph = builder.finish(outputs);
  conversion.problems.push_back(
      {Severity::Warning, cat("The model runs whole in the TorchScript interpreter. ", cause, '.')});
  return conversion;
}

Conversion interpret(const SourceModel& model, const ConvertOptions& options, const Symbols& symbols,
                     bool holds_codes = true) {
  using enum StrideProbe::Mode;
  const StrideProbe::Mode by_format = model.whole_model_call ? Guess : TrustUnlessChannelsLast;
  try {
    return Interpreter(model, options, symbols, options.foreign ? by_format : Trust, holds_codes).run();
  } catch (const NeedsExactStrides&) {
    // LibTorch tries each op on the tensors that it would really get.
    return Interpreter(model, options, symbols, Probe, /*holds_codes=*/false).run();
  } catch (const NeedsQuantizedTensors& need) {
    Conversion conversion = interpret(model, options, symbols, /*holds_codes=*/false);
    const std::string place =
        need.span ? cat("in ", describe_location(model.info.origins, *need.span), ", ") : "";
    conversion.problems.push_back(
        {Severity::Note, cat("The model's quantized tensors stay in LibTorch: ", place, need.reason, '.'),
         need.span});
    return conversion;
  }
}

Conversion convert_body(const SourceModel& model, const ConvertOptions& options, const Symbols& symbols) {
  Conversion conversion = interpret(model, options, symbols);
  std::set<SpanId> listed;
  for (const Node* node : conversion.graph.all_nodes()) {
    if (!node->is("opaque") || !listed.insert(node->home()).second) continue;
    conversion.problems.push_back(
        {Severity::Warning, cat(node->label(), " runs through LibTorch: ", node->reason, '.'), node->home()});
  }
  return conversion;
}

Conversion convert_or_fall_back(const SourceModel& model, const ConvertOptions& options,
                                const Symbols& symbols) {
  if (!model.whole_model_call || !options.foreign) return convert_body(model, options, symbols);
  try {
    return convert_body(model, options, symbols);
  } catch (const PastLimit&) {
    throw;
  } catch (const Unconvertible& cause) {
    return convert_whole(model, options, cause.what());
  } catch (const Error& fault) {
    // The fault may lie on a path that no run takes. Where PyTorch fails too, our message names the layer.
    try {
      return convert_whole(model, options, fault.what());
    } catch (const Error&) {
      throw fault;
    }
  }
}

void name_outputs(const ModelInfo& info, std::vector<Port>& outputs) {
  if (info.outputs.size() != outputs.size()) return;
  for (size_t index = 0; index < outputs.size(); ++index) {
    if (!info.outputs[index].name.empty()) outputs[index].name = info.outputs[index].name;
  }
}

}  // namespace

Conversion convert(const SourceModel& model, const ConvertOptions& options) {
  require(model.body.has_value(), "The file holds only tensors, and no graph");
  require(model.unsupported.empty(), model.unsupported);
  require(options.inputs.size() == model.inputs.size(), "The model takes ", model.inputs.size(),
          " inputs, not ", options.inputs.size());
  std::vector<TensorType> inputs;
  inputs.reserve(options.inputs.size());
  for (const Tensor& input : options.inputs) inputs.push_back(input.type.plain());
  std::vector<Problem> problems;
  const Symbols symbols(model, inputs, problems);
  std::ranges::move(check_guards(model, inputs), std::back_inserter(problems));
  if (model.traced) warn_of_other_shapes(model, inputs, problems);

  Conversion conversion = convert_or_fall_back(model, options, symbols);
  name_outputs(model.info, conversion.outputs);
  conversion.problems.insert(conversion.problems.begin(), problems.begin(), problems.end());
  return conversion;
}

std::vector<std::string> converted_ops() {
  std::vector<std::string> names = aten::converters().names();
  std::sort(names.begin(), names.end());
  return names;
}

}  // namespace spanlight
