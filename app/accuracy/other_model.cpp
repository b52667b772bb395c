#include "app/accuracy/other_model.h"

#include <algorithm>
#include <filesystem>

#include "core/support/text.h"

namespace spanlight {
namespace {

/// For each of `ports` its place among `others`: by name where one list has all the other's names, and
/// otherwise by position.
std::vector<std::optional<size_t>> match_ports(const std::vector<Port>& ports,
                                               const std::vector<Port>& others) {
  std::vector<std::optional<size_t>> places;
  for (const Port& port : ports) {
    const auto named = std::ranges::find(others, port.name, &Port::name);
    places.push_back(named == others.end() ? std::nullopt : std::optional<size_t>(named - others.begin()));
  }
  const size_t found = ports.size() - std::ranges::count(places, std::optional<size_t>());
  if (found == std::min(ports.size(), others.size())) return places;
  for (size_t index = 0; index < ports.size(); ++index)
    places[index] = index < others.size() ? std::optional(index) : std::nullopt;
  return places;
}

std::string inputs_text(const std::vector<Port>& ports) {
  std::vector<std::string> texts;
  for (const Port& port : ports) texts.push_back(port.type ? cat(port.name, ' ', *port.type) : port.name);
  return texts.empty() ? "none" : join(texts, ", ");
}

bool can_convert(DType given, DType wanted) {
  return given == wanted || (is_native(given) && is_native(wanted) && is_float(given) == is_float(wanted));
}

/// An input that records no type would be float32, so it is told of integers.
std::string shape_option(size_t position, const Port& port, const TensorType& type) {
  return cat(position, '=', type.shape, port.type || is_float(type.dtype) ? "" : cat(':', type.dtype));
}

std::string file_name(const ModelOptions& options) { return std::filesystem::path(options.path).filename(); }

std::vector<Port> output_ports(const ImportedModel& model) {
  std::vector<Port> ports = model.info.outputs;
  ports.resize(model.graph->outputs().size());
  return ports;
}

}  // namespace

ImportedModel imported_model(Session& session, const ModelOptions& options) {
  const auto graph = std::make_shared<const Graph>(session.stage({options, kImportedStage}));
  ImportedModel model{file_name(options), session.open(options).info, graph};
  for (const Tensor& input : session.inputs().values) model.input_types.push_back(input.type);
  return model;
}

std::vector<Tensor> OtherModel::inputs_for(const std::vector<Tensor>& sample) const {
  std::vector<Tensor> values;
  for (const size_t source : inputs) {
    const DType dtype = model.input_types[values.size()].dtype;
    values.push_back(sample[source].type.dtype == dtype ? sample[source] : sample[source].converted(dtype));
  }
  return values;
}

OtherModel fit_other_model(const ImportedModel& model, Session& session, const ModelOptions& options) {
  // Only its imported graph is wanted, and it gets the model's values.
  ModelOptions own{.path = options.path,
                   .program = options.program,
                   .op_libraries = options.op_libraries,
                   .treat_as_eval = options.treat_as_eval,
                   .host = options.host,
                   .launcher = options.launcher};
  const std::vector<Port> ports = session.open(own).info.inputs;
  require(session.source().body.has_value(), file_name(options),
          " holds only tensors, and no graph that could run as the reference.");
  const std::string mismatch =
      cat("The inputs do not match: ", model.name, " takes ", inputs_text(model.info.inputs), ", but ",
          file_name(options), " takes ", inputs_text(ports), '.');
  OtherModel other;
  const std::vector<Tensor> values = session.inputs().values;
  for (const std::optional<size_t>& source : match_ports(ports, model.info.inputs)) {
    require(source.has_value(), mismatch);
    const size_t position = other.inputs.size();
    const Shape& shape = model.input_types[*source].shape;
    if (values.size() != ports.size() || values[position].type.shape != shape)
      own.shapes.push_back(shape_option(position, ports[position], model.input_types[*source]));
    other.inputs.push_back(*source);
  }
  session.open(own);
  require(own.shapes.empty() || session.conversion_error().empty(), mismatch);
  require(session.conversion_error().empty(), file_name(options),
          " cannot run: ", session.conversion_error());
  other.model = imported_model(session, own);
  for (size_t index = 0; index < other.inputs.size(); ++index)
    require(can_convert(model.input_types[other.inputs[index]].dtype, other.model.input_types[index].dtype),
            mismatch);
  return other;
}

std::vector<std::optional<size_t>> pair_outputs(const ImportedModel& model, const ImportedModel& other) {
  std::vector<std::optional<size_t>> places = match_ports(output_ports(model), output_ports(other));
  for (size_t index = 0; index < places.size(); ++index) {
    if (!places[index]) continue;
    const TensorType& ours = model.graph->type(model.graph->outputs()[index]);
    const TensorType& theirs = other.graph->type(other.graph->outputs()[*places[index]]);
    if (ours.is_static() && theirs.is_static() && ours.shape != theirs.shape) places[index].reset();
  }
  return places;
}

}  // namespace spanlight
