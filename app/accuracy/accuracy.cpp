// The model runs as it is compiled. Its reference is compiled too, from a plain graph, which is where the
// values of the two are paired:
//
//     the model's kernels --names--> its plain graph --pairs--> the reference's plain graph --> its kernels
//
// For the model itself in float32, the two plain graphs have the same ids.
#include "app/accuracy/accuracy.h"

#include <algorithm>
#include <numeric>

#include "app/accuracy/findings.h"
#include "app/accuracy/in_float32.h"
#include "app/accuracy/meter.h"
#include "app/accuracy/other_model.h"
#include "app/accuracy/output_error.h"
#include "app/accuracy/value_pairs.h"
#include "app/diff/alignment.h"
#include "app/tensors/tensor_lookup.h"
#include "core/support/text.h"

namespace spanlight {
namespace {

/// A reference, before it is compiled.
struct Standard {
  std::string name;
  OtherModel other;
  std::shared_ptr<const Graph> plain;
  ModelOptions options;
  /// By the roots of the model's plain graph. Absent where each is its own counterpart.
  std::optional<std::unordered_map<Value, Value>> pairs;
  /// What a reader must know before trusting a figure, in sentences.
  std::vector<std::string> limits;
};

Standard same_model(const ImportedModel& model, const std::shared_ptr<const Graph>& plain,
                    ModelOptions options) {
  options.precisions.clear();
  Standard standard{.name = "float32", .other = {model}, .options = std::move(options)};
  standard.other.inputs.resize(model.input_types.size());
  std::iota(standard.other.inputs.begin(), standard.other.inputs.end(), 0);
  standard.plain = in_float32(plain, model.info.origins, standard.limits);
  return standard;
}

Standard other_file(const ImportedModel& model, const Graph& plain, const Session& session,
                    Session& other_session, const AccuracyRequest& request) {
  Standard standard{.other = fit_other_model(model, other_session, *request.other),
                    .options = *request.other};
  const ImportedModel& other = standard.other.model;
  standard.name = other.name;
  for (size_t index = 0; index < model.info.inputs.size(); ++index) {
    if (std::ranges::count(standard.other.inputs, index) == 0)
      standard.limits.push_back(cat(other.name, " does not take ", model.info.inputs[index].name, '.'));
  }
  // The same passes give both the same form.
  standard.plain = plain_graph(other.graph, other.info.origins, request.model);
  const Alignment alignment = align_layers({model.info.origins, model.graph.get(), &session.source()},
                                           {other.info.origins, other.graph.get(), &other_session.source()});
  standard.pairs.emplace();
  if (!alignment.have_nothing_in_common) {
    standard.pairs = pair_values({plain, model.info.origins}, {*standard.plain, other.info.origins},
                                 alignment.in_b, standard.other.inputs);
    return standard;
  }
  const std::string nothing = nothing_in_common_text(model.name, other.name);
  require(std::ranges::any_of(pair_outputs(model, other), &std::optional<size_t>::has_value), nothing);
  standard.limits.push_back(nothing + " Only their outputs are compared.");
  return standard;
}

/// Gives each probe the reference's value, where that has one.
std::unique_ptr<Program> load_for(std::vector<Probe>& probes, const Standard& standard,
                                  const Samples& samples, const ProgramOptions& options) {
  std::vector<Probe*> askers;
  std::vector<WantedValue> wanted;
  for (Probe& probe : probes) {
    if (!probe.root || (standard.pairs && !standard.pairs->contains(*probe.root))) continue;
    askers.push_back(&probe);
    wanted.push_back(standard.pairs ? WantedValue{standard.pairs->at(*probe.root), probe.type().dtype}
                                    : WantedValue{*probe.root});
  }
  const Samples own_samples(samples.size(),
                            [&](size_t index) { return standard.other.inputs_for(samples[index]); });
  ReferenceProgram loaded = load_reference(
      {*standard.plain, standard.other.model.info.origins, standard.options, own_samples, wanted, options});
  for (size_t index = 0; index < askers.size(); ++index) askers[index]->reference = loaded.held[index];
  return std::move(loaded.program);
}

std::string output_name(const ModelInfo& info, size_t index) {
  return index < info.outputs.size() ? info.outputs[index].name : cat("output ", index);
}

/// The outputs that both models have.
class PairedOutputs {
 public:
  PairedOutputs(const ImportedModel& model, const ImportedModel& other)
      : info_(model.info), places_(pair_outputs(model, other)) {}

  void add(const Meter::Outputs& outputs) {
    std::vector<Tensor> ours;
    std::vector<Tensor> theirs;
    for (size_t index = 0; index < places_.size(); ++index) {
      if (!places_[index]) continue;
      ours.push_back(outputs.model[index]);
      theirs.push_back(outputs.reference[*places_[index]]);
    }
    error_.add(ours, theirs);
  }

  void add_to(AccuracyReport& report) const {
    report.outputs = error_.outputs();
    report.error = report.outputs.empty() ? kWorstError : error_.error();
    report.top1_agreement = error_.top1_agreement();
    std::vector<std::string> unpaired;
    for (size_t index = 0; index < places_.size(); ++index) {
      if (places_[index]) report.outputs[index - unpaired.size()].name = output_name(info_, index);
      if (!places_[index]) unpaired.push_back(output_name(info_, index));
    }
    if (!unpaired.empty())
      report.notes.push_back(
          cat(report.reference, " has no output of the shape of ", join(unpaired, ", "), '.'));
  }

 private:
  const ModelInfo& info_;
  std::vector<std::optional<size_t>> places_;
  OutputError error_;
};

/// Sibling projections share one result, which is no layer's. Apart, they compute the same numbers.
ModelOptions with_projections_apart(Session& session, ModelOptions options) {
  const std::shared_ptr<const Graph> graph = session.final_graph(options);
  const auto joins_projections = [&](const Group& kernel) {
    return kernel.plan.kind == KernelKind::Matmul && (*graph)[kernel.nodes.back()].is("concat");
  };
  if (std::ranges::any_of(graph->groups(), joins_projections))
    options.disabled_passes.emplace_back("join_projections");
  return options;
}

std::vector<std::string> notes_on_inputs(const Session& session, const ImportedModel& model) {
  std::vector<std::string> notes;
  const std::vector<std::string>& made_up = session.inputs().made_up;
  if (session.samples().empty()) {
    notes.emplace_back("Only the run's own inputs are measured. --samples gives several.");
    if (!made_up.empty())
      notes.push_back(cat("The values of ", join(made_up, ", "), " are made up, and may hide an overflow."));
  } else {
    const std::vector<Tensor> first = session.samples()[0];
    for (size_t index = 0; index < std::min(first.size(), model.info.inputs.size()); ++index) {
      if (first[index].data == session.inputs().values[index].data)
        notes.push_back(
            cat("The samples lack ", model.info.inputs[index].name, ", which is the same in each."));
    }
  }
  const std::vector<const Node*> nodes = model.graph->all_nodes();
  const auto random = std::ranges::find_if(
      nodes, [](const Node* node) { return node->attributes.find("random") != nullptr; });
  if (random != nodes.end())
    notes.push_back(
        cat("The random numbers of ", model.info.origins.name((*random)->home()), " count as noise."));
  return notes;
}

}  // namespace

AccuracyReport measure_accuracy(Session& session, Session* other, const AccuracyRequest& request,
                                const ProgressSink& progress) {
  const ImportedModel model = imported_model(session, request.model);
  const Origins& origins = model.info.origins;
  const std::shared_ptr<const Graph> plain = plain_graph(model.graph, origins, request.model);
  const Standard standard = other != nullptr ? other_file(model, *plain, session, *other, request)
                                             : same_model(model, plain, request.model);

  Program& program = session.program(with_projections_apart(session, request.model), request.threads);
  const Samples samples = session.samples().empty() ? Samples(session.inputs().values) : session.samples();
  std::vector<Probe> probes = place_probes(program.graph(), PlainValues(program.graph(), *plain));
  ProgramOptions options = session.program_options(request.threads);
  const std::unique_ptr<Program> reference = load_for(probes, standard, samples, options);

  options.progress = {};
  Meter meter(program, *reference, probes,
              [&](const Node& constant) { return evaluate_constant(constant, origins, options); });
  PairedOutputs outputs(model, standard.other.model);
  for (size_t index = 0; index < samples.size(); ++index) {
    if (progress)
      progress("Comparing with " + standard.name, static_cast<int64_t>(index), std::ssize(samples));
    const std::vector<Tensor> inputs = samples[index];
    outputs.add(meter.measure(inputs, standard.other.inputs_for(inputs)));
  }

  AccuracyReport report{
      .reference = standard.name, .samples = std::ssize(samples), .inputs = meter.input_distributions()};
  outputs.add_to(report);
  std::ranges::move(notes_on_inputs(session, model), std::back_inserter(report.notes));
  find_operands(program.graph(), probes);
  add_findings(report, probes, model.info, standard.other.model.info.origins);
  for (const std::string& limit : standard.limits) report.summary += ' ' + limit;
  return report;
}

AccuracyReport answer_request(const AccuracyRequest& request, Sessions& sessions,
                              const ProgressSink& progress) {
  Session* other = request.other ? &sessions.of(*request.other) : nullptr;
  return measure_accuracy(sessions.of(request.model), other, request, progress);
}

}  // namespace spanlight
