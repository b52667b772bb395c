#include "app/session/session.h"

#include <malloc.h>

#include "app/backends/kernel_code.h"
#include "app/session/pass_report.h"
#include "app/backends/peaks.h"
#include "app/session/source_stage.h"
#include "app/tensors/tensor_lookup.h"
#include "app/backends/torch_module.h"
#include "app/verify/verify.h"
#include "codegen/llvm/cpu_device.h"
#include "core/lower/offload_report.h"
#include "core/options/values.h"
#include "core/support/stopwatch.h"
#include "importer/convert.h"
#include "importer/formats/read_model.h"

namespace spanlight {
namespace {

ForeignRuntime& libtorch() { return *torch_module().runtime; }

CompileOptions compile_options(const ModelOptions& model, std::span<const SourceCall> source_calls) {
  CompileOptions options{
      model.optimization, model.disabled_passes, parse_device(model.device), {}, host_target()};
  for (const std::string& rule : model.placements) options.rules.push_back(parse_placement_rule(rule));
  for (const std::string& rule : model.offloads) options.offloads.push_back(parse_offload_rule(rule));
  options.pattern_tables = pattern_tables();
  options.source_calls = source_calls;
  return options;
}

ModelOptions without_rules_and_passes(ModelOptions options) {
  options.device.clear();
  options.placements.clear();
  options.offloads.clear();
  options.optimization = 0;
  options.disabled_passes.clear();
  return options;
}

int64_t count_nodes(const SourceBlock& block) {
  int64_t count = std::ssize(block.nodes);
  for (const SourceNode& node : block.nodes) {
    for (const SourceBlock& inner : node.blocks) count += count_nodes(inner);
  }
  return count;
}

/// An error of the reader explains whatever fails later.
std::optional<std::string> first_error(const ModelInfo& info) {
  for (const Problem& problem : info.problems) {
    if (problem.severity == Severity::Error) return problem.message;
  }
  return {};
}

void add_problems(ModelInfo& info, const std::vector<Problem>& problems) {
  info.problems.insert(info.problems.end(), problems.begin(), problems.end());
}

}  // namespace

void Engine::report(const std::string& activity) const {
  if (progress_) progress_(activity, 0, 0);
}

void Engine::read(const ModelOptions& options) {
  const std::string key = join({options.path, options.program, join(options.op_libraries, "\n")}, "\n");
  const FileStamp stamp = file_stamp(options.path);
  if (read_ && read_->key == key && read_->stamp == stamp) return;
  compiled_.reset();
  imported_.reset();
  read_.reset();
  malloc_trim(0);
  report("Reading the model");
  for (const std::string& library : options.op_libraries) libtorch().load_ops(library);
  const auto read_torchscript = [](const std::string& path) { return torch_module().read_torchscript(path); };
  read_ = std::make_unique<Read>(key, stamp, read_model(options.path, {options.program, read_torchscript}));
}

void Engine::convert_body(Imported& imported) const {
  const ModelOptions& options = imported.options;
  ModelInfo& info = imported.info;
  Remedy remedy = Remedy::GiveShapes;
  try {
    imported.inputs = choose_inputs(read_->model, options);
    if (const auto& missing = imported.inputs.missing; !missing.empty()) {
      fail("The file records no shape for ", join(missing, ", "), ". Give each one, as in --shape ",
           missing[0], "=1x3x224x224, or give values with --inputs.");
    }
    if (options.shapes.empty() && options.inputs_path.empty() && options.input_files.empty())
      remedy = Remedy::None;
    report("Converting");
    const Stopwatch stopwatch;
    Conversion conversion = convert(read_->model, {imported.inputs.values, options.treat_as_eval, libtorch});
    imported.stage = {
        kImportedStage, std::make_shared<Graph>(std::move(conversion.graph)), {}, stopwatch.milliseconds()};
    imported.source_calls = std::move(conversion.source_calls);
    info.inputs = std::move(conversion.inputs);
    info.outputs = std::move(conversion.outputs);
    add_problems(info, conversion.problems);
    for (const std::string& note : imported.inputs.notes) info.problems.push_back({Severity::Note, note});
  } catch (const Error& error) {
    imported.obstacle = first_error(info).value_or(error.what());
    info.problems.push_back({Severity::Error, error.what(), {}, remedy});
  }
}

void Engine::import(const ModelOptions& options) {
  const FileStamps stamps = file_stamps(files_read(options));
  if (imported_ && imported_->options == options && imported_->stamps == stamps) return;
  compiled_.reset();
  imported_.reset();
  const SourceModel& model = read_->model;
  auto imported = std::make_unique<Imported>(options, stamps, model.info);
  if (model.body) {
    convert_body(*imported);
  } else {
    imported->obstacle =
        first_error(model.info).value_or("This file holds only tensors, and no graph to compile.");
  }
  imported_ = std::move(imported);
}

const Opened& Engine::open(const ModelOptions& options) {
  read(options);
  import(without_rules_and_passes(options));
  if (compiled_ && compiled_->options == options) return compiled_->opened;
  compiled_.reset();
  const SourceModel& model = read_->model;
  auto compiled = std::make_unique<Compiled>(options, Opened{imported_->info, {}});
  if (model.body) compiled->opened.stages.push_back({kSourceStage, count_nodes(*model.body), 0});
  if (imported_->obstacle.empty()) {
    report("Optimising");
    Lowering lowering =
        lower(imported_->stage.graph, model.info.origins, compile_options(options, imported_->source_calls));
    add_problems(compiled->opened.info, lowering.problems);
    compiled->stages = std::move(lowering.stages);
    compiled->stages.insert(compiled->stages.begin(), imported_->stage);
  }
  for (const Stage& stage : compiled->stages) {
    compiled->opened.stages.push_back({stage.name, std::ssize(stage.graph->all_nodes()), stage.milliseconds});
  }
  compiled_ = std::move(compiled);
  return compiled_->opened;
}

const Graph& Engine::stage(const StageRequest& request) {
  open(request.model);
  const std::vector<Stage>& stages = compiled_->stages;
  if (request.stage == kSourceStage && read_->model.body) {
    if (!imported_->source) imported_->source = source_stage(read_->model, imported_->stage.graph.get());
    return *imported_->source;
  }
  require(obstacle().empty(), obstacle());
  std::vector<std::string> names{kSourceStage};
  for (const Stage& stage : stages) {
    if (stage.name == request.stage) return *stage.graph;
    names.push_back(stage.name);
  }
  fail("There is no stage '", request.stage, "'. The stages are ", join(names, ", "), ".");
}

OffloadReport Engine::offloads(const OffloadsRequest& request) {
  const Graph& imported = stage({request.model, kImportedStage});
  return report_offloads(imported, compiled_->stages);
}

ProgramOptions Engine::program_options(int threads) const { return {threads, devices_, libtorch, progress_}; }

Runnable& Engine::runnable(const ModelOptions& options, int threads) {
  open(options);
  Compiled& compiled = *compiled_;
  require(obstacle().empty(), obstacle());
  if (!compiled.runnable || compiled.threads != threads) {
    compiled.runnable.reset();
    compiled.runnable = std::make_unique<Runnable>(compiled.stages.back().graph, read_->model.info.origins,
                                                   program_options(threads));
    compiled.threads = threads;
  }
  return *compiled.runnable;
}

Measurement Engine::run(const RunRequest& request) {
  Program& program = runnable(request.model, request.threads).program();
  Measurement measurement =
      measure(program, imported_->inputs.values, request.repeat, request.profile, progress_);
  measurement.report.notes = imported_->inputs.notes;
  return measurement;
}

PassReport Engine::passes(const PassesRequest& request) {
  stage({request.model, kFinalStage});
  return report_passes(compiled_->stages, compile_options(request.model, {}));
}

KernelCode Engine::code(const KernelCodeRequest& request) {
  const Graph& graph = stage({request.model, kFinalStage});
  report("Generating code");
  return kernel_code(graph, read_->model.info.origins, request.kernel, {request.threads});
}

std::unique_ptr<Reference> Engine::reference(ReferenceOptions options) const {
  report("Starting LibTorch");
  libtorch().set_threads(ThreadPool(compiled_->threads).size());
  options.inputs = imported_->inputs.values;
  options.treat_as_eval = imported_->options.treat_as_eval;
  return torch_module().start_reference(read_->model, std::move(options));
}

VerifyReport Engine::verify(const VerifyRequest& request) {
  Runnable& ours = runnable(request.model, request.threads);
  const ModelInfo& info = compiled_->opened.info;
  ProgramOptions quietly = program_options(request.threads);
  quietly.progress = {};
  VerifyReport result = verify_run(
      {.runnable = ours,
       .info = info,
       .inputs = imported_->inputs.values,
       .made_up_inputs = imported_->inputs.made_up,
       .start_reference = [this](ReferenceOptions options) { return reference(std::move(options)); },
       .constant_value =
           [&](const Node& constant) { return evaluate_constant(constant, info.origins, quietly); },
       .progress = progress_});
  result.notes = imported_->inputs.notes;
  return result;
}

PeaksReport Engine::peaks(const PeaksRequest& request) {
  PeaksReport result{ThreadPool(request.threads).size(), {}};
  for (const std::string& name : request.devices) {
    VirtualDevice device = parse_device(name);
    device.memory_scope.clear();
    const std::pair key(to_string(device), result.threads);
    if (!peaks_.contains(key)) {
      report("Measuring the peaks of " + key.first);
      peaks_.emplace(key, measure_peaks(device, {result.threads, devices_}));
    }
    result.devices.push_back(peaks_.at(key));
  }
  return result;
}

}  // namespace spanlight
