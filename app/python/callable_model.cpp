#include "app/python/callable_model.h"

#include <algorithm>

#include "app/tensors/tensor_values.h"
#include "core/ir/state.h"
#include "core/options/table.h"
#include "core/support/error.h"
#include "core/support/quantities.h"

namespace spanlight {

CallableModel::CallableModel(Settings settings) : settings_(std::move(settings)) {
  Session& session = compiled_.emplace_front(Session(settings_.progress)).session;
  const SourceModel& source = session.read_source(settings_.model);
  require(source.body.has_value(), "This file holds only tensors, and no graph to compile.");
  for (const Port& input : source.info.inputs) names_.push_back(input.name);
  try {
    own_types_ = input_types(source, settings_.model);
  } catch (const Error&) {
    own_types_.reset();
  }
}

std::vector<Tensor> CallableModel::in_order(const std::vector<NamedTensor>& arguments) const {
  const auto takes = [this] { return names_.empty() ? "none" : join(names_, ", "); };
  if (arguments.size() != names_.size())
    fail("The call gives ", plural(std::ssize(arguments), "tensor"),
         ", but the model's inputs are: ", takes(), '.');
  std::vector<Tensor> inputs;
  for (size_t index = 0; index < names_.size(); ++index) {
    auto given = std::ranges::find(arguments, names_[index], &NamedTensor::name);
    if (given == arguments.end())
      given = std::ranges::find(arguments, cat("arr_", index), &NamedTensor::name);
    if (given == arguments.end())
      fail("The call lacks '", names_[index], "'. The model's inputs are: ", takes(), '.');
    const DType dtype = given->tensor.type.dtype;
    if (own_types_ && (*own_types_)[index].dtype != dtype) {
      fail("The input '", names_[index], "' takes ", torch_name((*own_types_)[index].dtype),
           ", but the call gives ", torch_name(dtype), '.');
    }
    inputs.push_back(given->tensor);
  }
  return inputs;
}

ModelOptions CallableModel::options_for(const std::vector<Tensor>& inputs,
                                        const std::vector<TensorType>& types) const {
  if (types == own_types_) return settings_.model;
  std::vector<NamedTensor> arrays;
  std::vector<std::string> notes;
  for (size_t index = 0; index < inputs.size(); ++index)
    arrays.push_back({cat("arr_", index), for_numpy(inputs[index], names_[index], notes)});
  write_npz(settings_.inputs_path, arrays);
  ModelOptions options = merged(settings_.model, {.inputs_path = settings_.inputs_path}, {});
  // The file holds float32 for a dtype that NumPy lacks.
  for (size_t index = 0; index < inputs.size(); ++index) {
    if (arrays[index].tensor.type.dtype == types[index].dtype || types[index].shape.empty()) continue;
    options.shapes.push_back(cat(index, '=', types[index].shape, ':', torch_name(types[index].dtype)));
  }
  return options;
}

CallableModel::Compiled& CallableModel::compiled_for(const std::vector<Tensor>& inputs) {
  std::vector<TensorType> types;
  for (const Tensor& input : inputs) types.push_back(input.type);
  const auto found = std::ranges::find_if(
      compiled_, [&](const Compiled& one) { return one.program != nullptr && one.types == types; });
  if (found != compiled_.end()) {
    compiled_.splice(compiled_.begin(), compiled_, found);
    return compiled_.front();
  }
  require(
      std::ranges::none_of(compiled_, &Compiled::has_state),
      "The model keeps buffers from call to call, so its inputs must keep their shapes. close() starts it "
      "anew.");
  if (compiled_.back().program != nullptr) compiled_.emplace_back(Session(settings_.progress));
  Compiled& made = compiled_.back();
  const ModelOptions options = options_for(inputs, types);
  const ModelInfo& info = made.session.open(options).info;
  if (made.session.conversion_error().empty()) settings_.on_open(info);
  made.program = &made.session.program(options, settings_.threads);
  made.types = std::move(types);
  made.has_state = std::ranges::any_of(made.program->graph().all_nodes(),
                                       [](const Node* node) { return node->is(kStateOp); });
  compiled_.splice(compiled_.begin(), compiled_, std::prev(compiled_.end()));
  if (compiled_.size() > kMostPrograms) compiled_.pop_back();
  return made;
}

std::vector<Tensor> CallableModel::call(const std::vector<NamedTensor>& arguments) {
  const std::vector<Tensor> inputs = in_order(arguments);
  const Compiled& compiled = compiled_for(inputs);
  return compiled.has_state ? compiled.program->step(inputs) : compiled.program->run(inputs);
}

}  // namespace spanlight
