// The ops that take graphs or other ops: control flow keeps its graphs as blocks, and wrappers dissolve.
#include <algorithm>
#include <array>
#include <utility>

#include "importer/formats/pt2/graph_reader.h"
#include "importer/formats/pt2/schema.h"

namespace spanlight::formats {
namespace {

/// The ops that autocast runs in its lower precision.
constexpr auto kLowered = std::to_array<std::string_view>({
    "addbmm",
    "addmm",
    "addmv",
    "addr",
    "baddbmm",
    "bmm",
    "conv1d",
    "conv2d",
    "conv3d",
    "conv_tbc",
    "conv_transpose1d",
    "conv_transpose2d",
    "conv_transpose3d",
    "convolution",
    "_convolution",
    "einsum",
    "gru_cell",
    "linalg_multi_dot",
    "linalg_vecdot",
    "linear",
    "lstm_cell",
    "matmul",
    "mm",
    "mv",
    "prelu",
    "rnn_relu_cell",
    "rnn_tanh_cell",
    "scaled_dot_product_attention",
    "_native_multi_head_attention",
});

/// Older releases give a higher-order op's results as one list.
std::vector<const JsonValue*> flat_outputs(const JsonValue& node) {
  const JsonValue& outputs = node["outputs"];
  const JsonValue* list = outputs.size() == 1 ? outputs.at(0).find("as_tensors") : nullptr;
  std::vector<const JsonValue*> flat;
  for (const JsonValue& output : list == nullptr ? outputs : *list) flat.push_back(&output);
  return flat;
}

const Attribute& argument_at(const std::vector<NamedAttribute>& arguments, size_t index) {
  if (index >= arguments.size()) damaged("a higher-order op in its graph has too few arguments");
  return arguments[index].value;
}

std::vector<std::string> argument_names(std::string_view op) {
  if (op == "cond") return {"pred", "operands"};
  if (op == "while_loop") return {"carried_inputs", "additional_inputs"};
  return {};
}

/// The arguments from `first` on, with each list spread out.
std::vector<Attribute> spread(const std::vector<NamedAttribute>& arguments, size_t first) {
  std::vector<Attribute> operands;
  for (size_t index = first; index < arguments.size(); ++index) {
    const Attribute& value = arguments[index].value;
    if (const auto* list = value.get_if<Attribute::List>()) {
      operands.insert(operands.end(), list->begin(), list->end());
    } else {
      operands.push_back(value);
    }
  }
  return operands;
}

/// The call of the op that is named at `position`, on the arguments after it.
SourceNode wrapped_call(const std::vector<NamedAttribute>& arguments, size_t position) {
  SourceNode call = node_calling(argument_at(arguments, position).text());
  for (size_t index = position + 1; index < arguments.size(); ++index) {
    const auto& [name, value] = arguments[index];
    call.arguments.set(name.empty() ? cat(call.arguments.size()) : name, value);
  }
  return call;
}

/// A wrapper gives None for an op that returns nothing.
void drop_lone_none(std::vector<Attribute>& results) {
  if (results.size() == 1 && results[0].is_none()) results.clear();
}

}  // namespace

void GraphReader::read_higher_order(const JsonValue& node, SourceNode call, const Arguments& arguments,
                                    const Place& place) {
  const std::string op = call.target.substr(call.target.rfind(':') + 1);
  const auto& values = arguments.values;
  if (op == "wrap_with_set_grad_enabled") {
    inline_wrapper(node, arguments, 1, autocast_, place);
  } else if (op == "wrap_with_autocast") {
    // The settings are device, type, whether it is enabled, and caching.
    const auto* dtype = argument_at(values, 1).get_if<DType>();
    const DType usual = argument_at(values, 0) == "cpu" ? DType::BFloat16 : DType::Float16;
    const bool enabled = argument_at(values, 2).flag();
    inline_wrapper(node, arguments, 4,
                   enabled ? std::optional(dtype != nullptr ? *dtype : usual) : std::nullopt, place);
  } else if (op == "with_effects" && arguments.graphs.empty()) {
    unwrap_effects(node, arguments, place);
  } else if (op == "auto_functionalized_v2" && arguments.graphs.empty()) {
    unwrap_functionalized(node, arguments, place);
  } else if (op == "auto_functionalized") {
    // Only the op's schema tells which arguments it writes, so their new values stay among its results.
    SourceNode wrapped = wrapped_call(values, 0);
    for (const JsonValue* output : flat_outputs(node)) wrapped.results.push_back(define(*output));
    if (!wrapped.results.empty() && wrapped.results[0].is_none())
      wrapped.results.erase(wrapped.results.begin());
    append(std::move(wrapped), place);
  } else {
    const std::vector<std::string> names = argument_names(op);
    for (const auto& [name, value] : values) {
      const size_t index = call.arguments.size();
      const std::string by_position = index < names.size() ? names[index] : cat(index);
      call.arguments.set(name.empty() ? by_position : name, value);
    }
    const std::vector<Attribute> operands = spread(values, op == "cond" ? 1 : 0);
    for (const JsonValue* graph : arguments.graphs)
      call.blocks.push_back(read_block(*graph, operands, place));
    for (const JsonValue* output : flat_outputs(node)) call.results.push_back(define(*output));
    append(std::move(call), place);
  }
}

SourceBlock GraphReader::read_block(const JsonValue& graph, const std::vector<Attribute>& operands,
                                    const Place& place) {
  SourceBlock block;
  GraphReader inner(context_, graph, block);
  inner.outer_ = place;
  inner.autocast_ = autocast_;
  const bool aligned = graph["inputs"].size() == operands.size();
  for (const JsonValue& input : graph["inputs"]) {
    const Attribute value = inner.define(input);
    // An operand that is a constant has no name, but keeps its position.
    const Operand parameter =
        value.get_if<Operand>() != nullptr ? *value.get_if<Operand>() : builder_.add_value("constant");
    if (const auto* operand = aligned ? operands[block.parameters.size()].get_if<Operand>() : nullptr) {
      if (context_.owners.contains(operand->index))
        context_.owners.emplace(parameter.index, context_.owners.at(operand->index));
    }
    block.parameters.push_back(parameter);
  }
  block.results = inner.read();
  return block;
}

void GraphReader::inline_wrapper(const JsonValue& node, const Arguments& arguments, size_t settings,
                                 std::optional<DType> autocast, const Place& place) {
  if (arguments.graphs.size() != 1) damaged("a wrapper in its graph wraps nothing");
  const JsonValue& graph = *arguments.graphs[0];
  GraphReader inner(context_, graph, block_);
  inner.outer_ = place;
  inner.autocast_ = autocast;
  size_t position = settings;
  for (const JsonValue& input : graph["inputs"]) inner.bind(input, argument_at(arguments.values, position++));
  const std::vector<Attribute> results = inner.read();
  const std::vector<const JsonValue*> outputs = flat_outputs(node);
  for (size_t index = 0; index < std::min(outputs.size(), results.size()); ++index)
    bind(*outputs[index], results[index]);
}

/// The token, first among arguments and results, only keeps effects in order, as a source block does anyway.
void GraphReader::unwrap_effects(const JsonValue& node, const Arguments& arguments, const Place& place) {
  SourceNode call = wrapped_call(arguments.values, 1);
  const std::vector<const JsonValue*> outputs = flat_outputs(node);
  if (outputs.empty()) damaged("an effect in its graph gives no token");
  bind(*outputs[0], {});
  for (size_t index = 1; index < outputs.size(); ++index) call.results.push_back(define(*outputs[index]));
  drop_lone_none(call.results);
  append(std::move(call), place);
}

/// The wrapper stands for: copy the bases, call the op on views of the copies, and give the copies last.
void GraphReader::unwrap_functionalized(const JsonValue& node, const Arguments& arguments,
                                        const Place& place) {
  SourceNode call = wrapped_call(arguments.values, 0);
  const Attributes description = std::exchange(call.arguments, {});
  std::vector<Attribute> bases;
  for (const Operand base : operands_in(description["_all_bases"])) {
    bases.emplace_back(append_step({"aten::clone", "", {{"self", base}}}, builder_[base].type, place));
  }
  for (const auto& [name, value] : description) {
    constexpr std::string_view kView = "_base_index";
    constexpr std::string_view kList = "_length";
    if (!name.starts_with('_')) {
      call.arguments.set(name, value);
    } else if (name.ends_with(kList)) {
      const std::string prefix = name.substr(0, name.size() - kList.size());
      Attribute::List views;
      while (description.find(cat(prefix, '_', views.size(), kView)) != nullptr) {
        views.push_back(mutable_view(description, cat(prefix, '_', views.size()), bases, place));
      }
      call.arguments.set(prefix.substr(1), value.is_none() ? Attribute() : Attribute(views));
    } else if (name.ends_with(kView) && name.size() > kView.size()) {
      const std::string prefix = name.substr(0, name.size() - kView.size());
      const bool in_list = description.find(cat(prefix.substr(0, prefix.rfind('_')), kList)) != nullptr;
      if (!in_list) call.arguments.set(prefix.substr(1), mutable_view(description, prefix, bases, place));
    }
  }
  const std::vector<const JsonValue*> outputs = flat_outputs(node);
  if (outputs.size() < bases.size()) damaged("a custom op in its graph has too few results");
  const size_t returns = outputs.size() - bases.size();
  for (size_t index = 0; index < returns; ++index) call.results.push_back(define(*outputs[index]));
  for (size_t index = returns; index < outputs.size(); ++index) bind(*outputs[index], bases[index - returns]);
  drop_lone_none(call.results);
  append(std::move(call), place);
}

Attribute GraphReader::mutable_view(const Attributes& description, const std::string& prefix,
                                    const std::vector<Attribute>& bases, const Place& place) {
  const auto field = [&](const char* name) { return description[prefix + name]; };
  if (field("_base_index").is_none()) return {};
  const auto index = static_cast<size_t>(field("_base_index").integer());
  if (index >= bases.size()) damaged("a custom op in its graph writes to nothing");
  if (description.find(prefix + "_storage_offset") != nullptr) {
    const Attributes view = {{"self", bases[index]},
                             {"size", field("_size")},
                             {"stride", field("_stride")},
                             {"storage_offset", field("_storage_offset")}};
    return append_step({"aten::as_strided", "", view}, std::nullopt, place);
  }
  if (description.find(prefix + "_slice_dim") != nullptr) {
    const Attributes view = {{"self", bases[index]},
                             {"dim", field("_slice_dim")},
                             {"start", field("_slice_start")},
                             {"end", field("_slice_end")}};
    return append_step({"aten::slice", "Tensor", view}, std::nullopt, place);
  }
  return bases[index];
}

/// Spells out the casts that autocast would make. The result's recorded type tells whether it made any.
void GraphReader::apply_autocast(SourceNode& node, const Place& place) {
  const std::vector<Operand> results = operands_in(node.results);
  const std::optional<SourceType> result = results.empty() ? std::nullopt : builder_[results[0]].type;
  if (!result || !node.target.starts_with("aten::")) return;
  const bool lowered =
      result->dtype == autocast_ && std::ranges::find(kLowered, node.target.substr(6)) != kLowered.end();
  const bool raised = result->dtype == DType::Float32 && node.arguments.find("dtype") == nullptr &&
                      !node.target.ends_with('_');
  if (!lowered && !raised) return;

  const auto cast = [&](const auto& self, const Attribute& argument) -> Attribute {
    if (const auto* list = argument.get_if<Attribute::List>()) {
      Attribute::List elements;
      for (const Attribute& element : *list) elements.push_back(self(self, element));
      return elements;
    }
    const auto* operand = argument.get_if<Operand>();
    std::optional<SourceType> type = operand == nullptr ? std::nullopt : builder_[*operand].type;
    if (!type || type->dtype == result->dtype || compute_type(type->dtype) != DType::Float32) return argument;
    type->dtype = result->dtype;
    return append_step({"aten::to", "dtype", {{"self", argument}, {"dtype", result->dtype}}}, type, place);
  };
  for (const auto& [name, value] : Attributes(node.arguments)) node.arguments.set(name, cast(cast, value));
}

}  // namespace spanlight::formats
