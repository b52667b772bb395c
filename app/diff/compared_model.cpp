#include "app/diff/compared_model.h"

#include <algorithm>
#include <filesystem>

#include "app/backend_list.h"
#include "app/backends/torch_module.h"
#include "app/session/inputs.h"
#include "core/support/error.h"
#include "importer/formats/read_model.h"

namespace spanlight {
namespace {

ForeignRuntime& libtorch() { return *torch_module().runtime; }

bool runs_whole_in_libtorch(const Graph& graph) {
  return std::ranges::any_of(graph.nodes(), [](const NodePtr& node) {
    return node->is("opaque") && node->attributes.find("module") != nullptr;
  });
}

std::shared_ptr<const Conversion> converted(const SourceModel& source, const ModelOptions& options) {
  const ChosenInputs inputs = choose_inputs(source, options);
  if (!inputs.missing.empty()) {
    fail("The file records no shape for ", join(inputs.missing, ", "), ". Give each one, as in --shape ",
         inputs.missing[0], "=1x3x224x224, or give values with --inputs.");
  }
  const bool records_calls = std::ranges::count(options.offloads, kLibTorch, &OffloadRule::backend) > 0;
  return std::make_shared<const Conversion>(
      convert(source, {inputs.values, options.treat_as_eval, libtorch, records_calls}));
}

ComparedModel read_one(const ModelOptions& options, const ProgressSink& progress) {
  const std::string name = std::filesystem::path(options.path).filename();
  if (progress) progress("Reading " + name, 0, 0);
  check_names(options, all_backends());
  for (const std::string& library : options.op_libraries) libtorch().load_ops(library);
  const auto read_torchscript = [](const std::string& path) { return torch_module().read_torchscript(path); };
  ComparedModel model{name, options, read_model(options.path, {options.program, read_torchscript})};
  try {
    if (model.source.body) model.conversion = converted(model.source, options);
  } catch (const Error& error) {
    model.error = error.what();
  }
  return model;
}

/// The inputs go by position, since each form of a model has its own names for them. A float keeps the
/// model's own dtype.
ModelOptions with_shapes_of(ModelOptions options, const std::vector<Port>& inputs) {
  options.inputs_path.clear();
  options.input_files.clear();
  options.samples_path.clear();
  options.shapes.clear();
  for (const Port& input : inputs) {
    const DType dtype = input.type->dtype;
    options.shapes.push_back(
        cat(options.shapes.size(), '=', input.type->shape, is_float(dtype) ? "" : cat(':', dtype)));
  }
  return options;
}

/// A trace holds only for its own shapes, and a model that was given shapes keeps them.
void adopt_shapes(ComparedModel& model, const ComparedModel& other) {
  if (!model.source.body || !other.conversion) return;
  const std::vector<Port>& inputs = other.conversion->inputs;
  const auto shape_of = [](const Port& port) { return port.type ? port.type->shape : Shape(); };
  const bool is_settled =
      model.conversion && (model.source.traced || !model.options.shapes.empty() ||
                           std::ranges::equal(model.conversion->inputs, inputs, {}, shape_of, shape_of));
  if (is_settled || model.source.inputs.size() != inputs.size()) return;
  const ModelOptions options = with_shapes_of(model.options, inputs);
  try {
    model.conversion = converted(model.source, options);
    model.options = options;
    model.error.clear();
  } catch (const Error&) {
    // It takes only other shapes, which the report then names.
    return;
  }
}

}  // namespace

std::pair<ComparedModel, ComparedModel> read_both(const ModelOptions& a, const ModelOptions& b,
                                                  const ProgressSink& progress) {
  std::pair<ComparedModel, ComparedModel> both{read_one(a, progress), read_one(b, progress)};
  auto& [first, second] = both;
  adopt_shapes(second, first);
  if (!first.conversion) adopt_shapes(first, second);
  for (ComparedModel* model : {&first, &second}) {
    if (!model->conversion || !runs_whole_in_libtorch(model->conversion->graph)) continue;
    model->conversion.reset();
    model->error = "It runs only as a whole, in the TorchScript interpreter.";
  }
  if (first.name == second.name) {
    first.name = "A";
    second.name = "B";
  }
  return both;
}

}  // namespace spanlight
