#include "app/session/session.h"

#include <malloc.h>

#include <algorithm>
#include <iterator>

#include "app/backends/kernel_code.h"
#include "app/backends/torch_module.h"
#include "app/program/load.h"
#include "app/session/calibration.h"
#include "app/session/dead_problems.h"
#include "app/session/pass_report.h"
#include "app/session/source_stage.h"
#include "app/tensors/predictions.h"
#include "app/tensors/tensor_lookup.h"
#include "app/verify/verify.h"
#include "core/lower/offload_report.h"
#include "core/options/worker_machine.h"
#include "core/support/file_digest.h"
#include "core/support/stopwatch.h"
#include "importer/convert.h"
#include "importer/formats/read_model.h"

namespace spanlight {
namespace {

ForeignRuntime& libtorch() { return *torch_module().runtime; }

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

bool asks_for_libtorch(const ModelOptions& options) {
  return std::ranges::count(options.offloads, kLibTorch, &OffloadRule::backend) > 0;
}

std::vector<TensorType> types_of(const std::vector<Tensor>& tensors) {
  std::vector<TensorType> types;
  types.reserve(tensors.size());
  for (const Tensor& tensor : tensors) types.push_back(tensor.type.plain());
  return types;
}

}  // namespace

void Session::report(const std::string& activity) const {
  if (progress_) progress_(activity, 0, 0);
}

void Session::drop_from(Affects step) {
  opened_.reset();
  shown_.reset();
  // New inputs leave the rest alone, unless `import` finds that their types differ.
  if (step != Affects::Inputs) lowered_.reset();
  if (step == Affects::Reading || step == Affects::Conversion) imported_.reset();
  if (step == Affects::Reading || step == Affects::Inputs) inputs_.reset();
  if (step == Affects::Reading) read_.reset();
}

void Session::read(const ModelOptions& options) {
  const FileStamp stamp = file_stamp(options.path);
  const bool is_same_file = read_ && read_->options.path == options.path && read_->stamp == stamp;
  if (is_same_file && agree_on(Affects::Reading, read_->options, options)) return;
  drop_from(Affects::Reading);
  malloc_trim(0);
  report("Reading the model");
  for (const std::string& library : options.op_libraries) libtorch().load_ops(library);
  const auto read_torchscript = [](const std::string& path) { return torch_module().read_torchscript(path); };
  read_ =
      std::make_unique<Read>(options, stamp, read_model(options.path, {options.program, read_torchscript}));
}

void Session::choose(const ModelOptions& options) {
  const FileStamps stamps = file_stamps(files_read(options));
  if (inputs_ && inputs_->stamps == stamps && agree_on(Affects::Inputs, inputs_->options, options)) return;
  const std::string& samples = options.samples_path;
  const bool has_same_samples = inputs_ && !samples.empty() && inputs_->options.samples_path == samples &&
                                inputs_->stamps.at(samples) == stamps.at(samples);
  if (lowered_ && lowered_->is_calibrated && !has_same_samples) drop_from(Affects::Lowering);
  drop_from(Affects::Inputs);
  Inputs inputs{options, stamps};
  try {
    if (read_->model.body) inputs.chosen = choose_inputs(read_->model, options);
    if (const auto& missing = inputs.chosen.missing; !missing.empty()) {
      fail("The file records no shape for ", join(missing, ", "), ". Give each one, as in --shape ",
           missing[0], "=1x3x224x224, or give values with --inputs.");
    }
  } catch (const Error& error) {
    inputs.error = error.what();
  }
  if (!samples.empty() && inputs.error.empty() && read_->model.body)
    inputs.samples = read_samples(read_->model, samples, inputs.chosen.values);
  const bool still_fits =
      imported_ && inputs.error.empty() && imported_->input_types == types_of(inputs.chosen.values);
  if (!still_fits) drop_from(Affects::Conversion);
  inputs_ = std::move(inputs);
}

void Session::convert_body(Imported& imported) const {
  const ModelOptions& options = imported.options;
  const std::vector<Tensor>& values = inputs_->chosen.values;
  ModelInfo& info = imported.info;
  try {
    require(inputs_->error.empty(), inputs_->error);
    report("Converting");
    const Stopwatch stopwatch;
    const auto keeps_calls = [&](size_t nodes) {
      return nodes <= most_nodes_kept_ || asks_for_libtorch(options);
    };
    const bool records_calls = keeps_calls(read_->model.body.value().nodes.size());
    Conversion conversion = convert(read_->model, {values, options.treat_as_eval, libtorch, records_calls});
    imported.stage = {
        kImportedStage, std::make_shared<Graph>(std::move(conversion.graph)), {}, stopwatch.milliseconds()};
    imported.stage.nodes = std::ssize(imported.stage.graph->all_nodes());
    if (!conversion.depends_on_input_values) imported.input_types = types_of(values);
    imported.source_calls = std::move(conversion.source_calls);
    if (!records_calls || !keeps_calls(imported.stage.graph->nodes().size())) imported.source_calls.reset();
    info.inputs = std::move(conversion.inputs);
    info.outputs = std::move(conversion.outputs);
    add_problems(info, conversion.problems);
  } catch (const Error& error) {
    const bool has_own_inputs =
        !options.shapes.empty() || !options.inputs_path.empty() || !options.input_files.empty();
    const bool inputs_may_be_at_fault = has_own_inputs || !inputs_->error.empty();
    imported.error = first_error(info).value_or(error.what());
    info.problems.push_back(
        {Severity::Error, error.what(), {}, inputs_may_be_at_fault ? Remedy::GiveShapes : Remedy::None});
  }
}

void Session::import(const ModelOptions& options) {
  const bool is_complete = imported_ && (imported_->source_calls || !asks_for_libtorch(options));
  if (is_complete && agree_on(Affects::Conversion, imported_->options, options)) return;
  drop_from(Affects::Conversion);
  const SourceModel& model = read_->model;
  auto imported = std::make_unique<Imported>(options, std::nullopt, model.info);
  if (model.body) {
    convert_body(*imported);
  } else {
    imported->error =
        first_error(model.info).value_or("This file holds only tensors, and no graph to compile.");
  }
  imported_ = std::move(imported);
}

ValueRanges Session::calibrate(const Graph& graph, const std::vector<NodeId>& readers,
                               Lowered& lowered) const {
  const Samples samples = inputs_->samples.first(lowered.options.calibration_samples.value_or(SIZE_MAX));
  const bool has_samples = !samples.empty();
  lowered.is_calibrated = true;
  if (!has_samples) {
    lowered.problems.push_back({Severity::Note,
                                "int8 is calibrated on this run's own inputs, which flatters its accuracy. "
                                "--samples gives it others."});
  }
  ValueRanges ranges =
      measure_ranges(graph, readers, read_->model.info.origins,
                     has_samples ? samples : Samples(inputs_->chosen.values), program_options(0));
  const auto is_empty = [](const auto& entry) { return entry.second.low == entry.second.high; };
  if (const auto empty = std::ranges::count_if(ranges, is_empty); empty > 0) {
    lowered.problems.push_back(
        {Severity::Warning,
         cat("In calibration, ", empty, " of ", ranges.size(),
             " convolutions saw no finite number but 0. int8 clips their inputs to between 0 "
             "and 1. Give typical inputs with --samples.")});
  }
  return ranges;
}

LoweringJob Session::lowering_job(const ModelOptions& options) const {
  std::span<const SourceCall> source_calls;
  if (imported_->source_calls) source_calls = *imported_->source_calls;
  return {imported_->stage.graph, read_->model.info.origins, options, this_machine(), source_calls, {},
          most_nodes_kept_};
}

Lowering Session::lower_imported(Lowered& lowered) const {
  report("Optimising");
  LoweringJob job = lowering_job(lowered.options);
  job.calibrate = [&](const Graph& graph, const std::vector<NodeId>& readers) {
    return calibrate(graph, readers, lowered);
  };
  return lower(job);
}

const std::vector<Stage>& Session::all_stages() {
  std::vector<Stage>& stages = lowered_->stages;
  if (std::ranges::all_of(stages, [](const Stage& stage) { return stage.graph != nullptr; })) return stages;
  // Who looks at them once will look again after the next rule.
  most_nodes_kept_ = SIZE_MAX;
  Lowered again{lowered_->options};
  const Lowering lowering = lower_imported(again);
  // The passes give the same ids each time. `final` stays, since a loaded program points into it.
  for (size_t index = 1; index + 1 < stages.size(); ++index)
    stages[index].graph = lowering.stages.at(index - 1).graph;
  return stages;
}

void Session::plan(const ModelOptions& options) {
  if (lowered_ && agree_on(Affects::Lowering, lowered_->options, options)) return;
  drop_from(Affects::Lowering);
  auto lowered = std::make_unique<Lowered>(options);
  if (conversion_error().empty()) {
    Lowering lowering = lower_imported(*lowered);
    lowered->problems.insert(lowered->problems.end(), lowering.problems.begin(), lowering.problems.end());
    std::ranges::move(machine_problems(*lowering.stages.back().graph), std::back_inserter(lowered->problems));
    lowered->stages = std::move(lowering.stages);
    lowered->stages.insert(lowered->stages.begin(), imported_->stage);
  }
  lowered_ = std::move(lowered);
}

Opened Session::summary() const {
  Opened opened{imported_->info, {}};
  if (conversion_error().empty()) {
    for (const std::string& note : inputs_->chosen.notes)
      opened.info.problems.push_back({Severity::Note, note});
  }
  drop_warnings_of_dead_ops(opened.info.problems, lowered_->stages);
  add_problems(opened.info, lowered_->problems);
  if (const auto& body = read_->model.body) opened.stages.push_back({kSourceStage, count_nodes(*body), 0});
  for (const Stage& stage : lowered_->stages)
    opened.stages.push_back({stage.name, stage.nodes, stage.milliseconds});
  return opened;
}

const Opened& Session::open(const ModelOptions& options) {
  check_names(options, all_backends());
  read(options);
  choose(options);
  import(options);
  plan(options);
  if (!opened_) opened_ = summary();
  return *opened_;
}

std::shared_ptr<const Graph> Session::final_graph(const ModelOptions& options) {
  open(options);
  require(conversion_error().empty(), conversion_error());
  return lowered_->stages.back().graph;
}

const Graph& Session::stage(const StageRequest& request) {
  open(request.model);
  const std::vector<Stage>& stages = lowered_->stages;
  if (request.stage == kSourceStage && read_->model.body) {
    if (!imported_->source) imported_->source = source_stage(read_->model, imported_->stage.graph.get());
    return *imported_->source;
  }
  require(conversion_error().empty(), conversion_error());
  std::vector<std::string> names{kSourceStage};
  for (const Stage& stage : stages) {
    if (stage.name == request.stage && !stage.graph) all_stages();
    if (stage.name == request.stage) return *stage.graph;
    names.push_back(stage.name);
  }
  fail("There is no stage '", request.stage, "'. The stages are ", join(names, ", "), ".");
}

OffloadReport Session::offloads(const OffloadsRequest& request) {
  const Graph& imported = stage({request.model, kImportedStage});
  return report_offloads(imported, all_stages());
}

ProgramOptions Session::program_options(int threads) const {
  return {threads, devices_, libtorch, progress_};
}

Program& Session::program(const ModelOptions& options, int threads) {
  const std::shared_ptr<const Graph> graph = final_graph(options);
  Lowered& lowered = *lowered_;
  if (!lowered.program || lowered.threads != threads) {
    lowered.program.reset();
    PackedWeights& packed = imported_->packed;
    lowered.program = load_program(graph, read_->model.info.origins, program_options(threads),
                                   packed.keep_only_for(*graph));
    lowered.threads = threads;
    packed.add(*graph, lowered.program->artifact().constants.known);
  }
  return *lowered.program;
}

void Session::complete(RunReport& report, const Program& program) const {
  report.notes = inputs_->chosen.notes;
  if (const WorkerMachine machine = machine_of(read_->options); !machine.is_local())
    report.machine = machine.name();
  report.memory = memory_use(program.graph(), read_->model.info.origins).total;
  if (!report.kernels.empty()) report.file_digest = file_digest(read_->options.path);
}

Measurement Session::run(const RunRequest& request) {
  Program& loaded = program(request.model, request.threads);
  Measurement measurement =
      measure(loaded, inputs_->chosen.values, {request.repeat, request.profile, request.seconds}, progress_);
  complete(measurement.report, loaded);
  measurement.report.predictions =
      predictions_of(request.model.path, opened_->info, inputs_->chosen, measurement.outputs);
  return measurement;
}

/// The baseline is loaded first, since its packed weights are most likely those at hand. The session then
/// keeps the request's own program, and the two share every weight that they pack alike.
AlternatedMeasurement Session::alternate(const AlternateRequest& request) {
  open(request.model);
  std::unique_ptr<Lowered> own = std::move(lowered_);
  Program& baseline =
      program(with_options_of(Affects::Lowering, request.model, request.baseline), request.baseline_threads);
  const std::unique_ptr<Lowered> other = std::move(lowered_);
  drop_from(Affects::Lowering);
  lowered_ = std::move(own);
  Program& loaded = program(request.model, request.threads);
  AlternatedMeasurement both = measure_in_turn(baseline, loaded, inputs_->chosen.values,
                                               {request.repeat, request.profile, request.seconds}, progress_);
  complete(both.baseline, baseline);
  complete(both.measurement.report, loaded);
  both.measurement.report.predictions =
      predictions_of(request.model.path, opened_->info, inputs_->chosen, both.measurement.outputs);
  return both;
}

PassReport Session::passes(const PassesRequest& request) {
  stage({request.model, kFinalStage});
  return report_passes(all_stages(), list_passes(request.model, this_machine()));
}

KernelCode Session::code(const KernelCodeRequest& request) {
  const Graph& graph = *final_graph(request.model);
  const bool is_loaded = lowered_->program && lowered_->threads == request.threads;
  report("Generating code");
  return kernel_code(graph, read_->model.info.origins, request.kernel,
                     is_loaded ? &lowered_->program->artifact() : nullptr, program_options(request.threads));
}

std::unique_ptr<Reference> Session::reference(ReferenceOptions options) const {
  report("Starting LibTorch");
  libtorch().set_threads(ThreadPool(lowered_->threads).size());
  options.inputs = inputs_->chosen.values;
  options.treat_as_eval = imported_->options.treat_as_eval;
  return torch_module().start_reference(read_->model, std::move(options));
}

VerifyReport Session::verify(const VerifyRequest& request) {
  Program& ours = program(request.model, request.threads);
  const ModelInfo& info = opened_->info;
  ProgramOptions quietly = program_options(request.threads);
  quietly.progress = {};
  VerifyReport result = verify_run(
      {.program = ours,
       .info = info,
       .inputs = inputs_->chosen.values,
       .made_up_inputs = inputs_->chosen.made_up,
       .start_reference = [this](ReferenceOptions options) { return reference(std::move(options)); },
       .constant_value =
           [&](const Node& constant) { return evaluate_constant(constant, info.origins, quietly); },
       .progress = progress_});
  result.notes = inputs_->chosen.notes;
  return result;
}

}  // namespace spanlight
