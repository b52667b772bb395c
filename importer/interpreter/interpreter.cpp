#include "importer/interpreter/interpreter.h"

#include <algorithm>
#include <cctype>

#include "importer/formats/model_builder.h"
#include "importer/interpreter/calls.h"
#include "importer/interpreter/file_memory.h"
#include "importer/interpreter/written_state.h"

namespace spanlight {

std::string describe_location(const Origins& origins, SpanId span) {
  const std::string& scope = origins.scope_path(span);
  return scope.empty() ? origins[span].source : cat(scope, " (", origins[span].source, ')');
}

Interpreter::Interpreter(const SourceModel& model, const ConvertOptions& options, const Symbols& symbols,
                         StrideProbe::Mode strides, bool holds_codes)
    : model_(&model),
      options_(&options),
      symbols_(&symbols),
      strides_(strides),
      holds_codes_(holds_codes),
      environment_(model.values.size()),
      is_read_(model.values.size()) {}

Conversion Interpreter::run() {
  const SourceBlock& body = model_->body.value();
  mark_reads(body);
  for (const NamedAttribute& written : model_->written_buffers) mark_read(written.value);
  Conversion conversion;
  FileMemory memory(*this);
  conversion.inputs = add_inputs(memory);
  memory.add_weights(environment_);
  for (const SourceNode& node : body.nodes) execute(node);

  std::vector<Value> outputs;
  for (size_t index = 0; index < body.results.size(); ++index) {
    const Attribute result = resolve(body.results[index]);
    heap_.check_size_limits(result);
    add_outputs(result, body.results.size() > 1 ? cat(index) : "", outputs, conversion.outputs);
  }
  WrittenBuffers written;
  for (const auto& [key, storage] : regions_.written_storages()) {
    const bool is_known = storage < heap_.storage_count() && !heap_.storage(storage).is_invalid;
    written[key] = is_known ? std::optional(heap_.read(heap_.base_of(storage))) : std::nullopt;
  }
  for (const auto& [key, result] : model_->written_buffers) {
    const Attribute value = resolve(result);
    written[key] = heap_.find_tensor(value) ? std::optional(heap_.read(value)) : std::nullopt;
  }
  conversion.graph = graph_with_state(regions_, outputs, written);
  conversion.problems = std::move(problems_);
  conversion.source_calls = std::move(source_calls_);
  return conversion;
}

void Interpreter::mark_reads(const SourceBlock& block) {
  source_nodes_ += block.nodes.size();
  for (const SourceNode& node : block.nodes) {
    for (const NamedAttribute& argument : node.arguments) mark_read(argument.value);
    for (const SourceBlock& inner : node.blocks) mark_reads(inner);
  }
  mark_read(block.results);
}

void Interpreter::mark_read(const Attribute& argument) {
  if (const auto* operand = argument.get_if<Operand>()) is_read_.at(operand->index) = true;
  if (const auto* list = argument.get_if<Attribute::List>()) {
    for (const Attribute& item : *list) mark_read(item);
  }
}

bool Interpreter::is_read(const Attribute& result) const {
  if (const auto* list = result.get_if<Attribute::List>()) {
    return std::any_of(list->begin(), list->end(), [&](const Attribute& item) { return is_read(item); });
  }
  const auto* operand = result.get_if<Operand>();
  return operand && is_read_.at(operand->index);
}

const SourceType* Interpreter::recorded_type(const Attribute& result) const {
  const auto* operand = result.get_if<Operand>();
  if (!operand || model_->traced) return nullptr;
  const std::optional<SourceType>& type = model_->values.at(operand->index).type;
  return type ? &*type : nullptr;
}

std::vector<Port> Interpreter::add_inputs(FileMemory& memory) {
  std::vector<Port> ports;
  for (size_t index = 0; index < model_->inputs.size(); ++index) {
    const Operand source = model_->inputs[index].value;
    const SourceValue& input = model_->values.at(source.index);
    const SourceType* recorded = recorded_type(source);
    Port port{model_->info.inputs.at(index).name, options_->inputs.at(index).type.plain(), {}};
    if (recorded) port.labels = symbols_->labels(*recorded);
    regions_.stamp(input.span.value());
    const Value value = regions_.add_parameter(port.name, port.type.value());
    builder().describe(value, input.name, port.labels);
    environment_[source.index] = memory.add_input(model_->inputs[index], value);
    ports.push_back(std::move(port));
  }
  return ports;
}

void Interpreter::add_outputs(const Attribute& result, const std::string& name, std::vector<Value>& values,
                              std::vector<Port>& ports) {
  if (const HeapTensor* tensor = heap_.find_tensor(result)) {
    if (tensor->kind == TensorKind::Number) return;
    const Value value = values.emplace_back(heap_.read(result));
    const Result& described = builder().producer(value).results.at(value.index);
    const bool is_named = !name.empty() && std::isdigit(static_cast<unsigned char>(name[0])) == 0;
    const std::string by_position = name.empty() ? "output" : "output." + name;
    ports.push_back({is_named ? name : by_position, described.type, described.labels});
    return;
  }
  const Container* container = heap_.find_container(result);
  if (!container && !result.get_if<Attribute::List>()) return;
  const Attribute::List& items = heap_.items(result);
  for (size_t index = 0; index < items.size(); ++index) {
    const auto* key =
        container && container->is_dict ? container->keys[index].get_if<std::string>() : nullptr;
    add_outputs(items[index], formats::nested_name(name, key ? *key : cat(index)), values, ports);
  }
}

Attribute::List Interpreter::run(const SourceBlock& block, const Attribute::List& parameters) {
  require(parameters.size() == block.parameters.size(), "its block takes ", block.parameters.size(),
          " values, not ", parameters.size());
  count_steps(1);
  for (size_t index = 0; index < parameters.size(); ++index) {
    environment_.at(block.parameters[index].index) = parameters[index];
  }
  for (const SourceNode& node : block.nodes) execute(node);
  return resolve(block.results).list();
}

Attribute Interpreter::resolve(const Attribute& argument) const {
  if (const auto* operand = argument.get_if<Operand>()) return environment_.at(operand->index);
  const auto* list = argument.get_if<Attribute::List>();
  if (!list) return argument;
  Attribute::List items;
  items.reserve(list->size());
  for (const Attribute& item : *list) items.push_back(resolve(item));
  return items;
}

void Interpreter::count_steps(uint64_t steps) {
  steps_ += steps;
  limits::kRepeatedSteps.check(steps_ - std::min(steps_, source_nodes_));
  limits::kIrNodes.check(builder().size());
}

void Interpreter::execute(const SourceNode& node) {
  const auto place = [&] { return describe_location(model_->info.origins, node.span); };
  count_steps(1);
  try {
    regions_.stamp(node.span);
    const size_t first_new_node = builder().size();
    const Attribute::List values = evaluate(node);
    regions_.stamp(node.span);
    for (size_t index = 0; index < std::min(values.size(), node.results.size()); ++index) {
      // An op that nothing reads stays, for the dead code pass to remove and record; a by-product does not.
      const bool stands_for_unread_op = index == 0 && !is_read(node.results);
      if (is_read(node.results[index]) || stands_for_unread_op) {
        bind(node.results[index], values[index], first_new_node);
      }
    }
  } catch (const PastLimit&) {
    throw;
  } catch (const NeedsExactStrides&) {
    throw;
  } catch (const NeedsQuantizedTensors&) {
    throw;
  } catch (const Located<Error>&) {
    throw;
  } catch (const Located<Raised>&) {
    throw;
  } catch (const Located<Unconvertible>&) {
    throw;
  } catch (const Raised& failure) {
    throw Located<Raised>(place(), node.span, failure);
  } catch (const Unconvertible& failure) {
    throw Located<Unconvertible>(place(), node.span, failure);
  } catch (const std::out_of_range&) {
    throw Located<Error>(place(), node.span,
                         Error("it lacks an argument, a result or an axis that the op has"));
  } catch (const std::exception& failure) {
    throw Located<Error>(place(), node.span, failure);
  }
}

Attribute::List Interpreter::evaluate(const SourceNode& node) {
  for (auto* kind : {call_branch, call_loop, call_builtin}) {
    if (auto values = kind(*this, node)) return *std::move(values);
  }
  Invocation call{node, {}, {}};
  for (const auto& [name, argument] : node.arguments)
    call.arguments.set(name, heap_.flatten(resolve(argument)));
  for (const Attribute& result : node.results) call.wanted.push_back(is_read(result));
  if (auto values = call_quantized(*this, call)) return *std::move(values);
  return call_tensor_op(*this, call);
}

void Interpreter::bind(const Attribute& result, const Attribute& value, size_t first_new_node) {
  if (const auto* targets = result.get_if<Attribute::List>()) {
    const Attribute::List items = heap_.items(value);
    require(items.size() == targets->size(), "it gives ", items.size(), " tensors, but the file expects ",
            targets->size());
    for (size_t index = 0; index < items.size(); ++index)
      bind((*targets)[index], items[index], first_new_node);
  }
  const auto* operand = result.get_if<Operand>();
  if (!operand) return;
  environment_.at(operand->index) = value;

  const HeapTensor* tensor = heap_.find_tensor(value);
  if (!tensor || !tensor->value || !builder().contains(tensor->value->node)) return;
  const Value made = *tensor->value;
  if (builder().size() > first_new_node && tensor->kind != TensorKind::Number) regions_.keep(made);
  if (!builder().producer(made).results.at(made.index).equals.empty()) return;
  const SourceType* recorded = recorded_type(result);
  builder().describe(made, model_->values[operand->index].name,
                     recorded ? symbols_->labels(*recorded) : std::vector<std::string>{});
}

void Interpreter::report(Problem problem) {
  if (reported_.emplace(problem.span, problem.message).second) problems_.push_back(std::move(problem));
}

void Interpreter::write(const Attribute& tensor, Value value) {
  strides_.note_write(heap_.tensor(tensor).storage);
  heap_.write(tensor, value);
}

}  // namespace spanlight
