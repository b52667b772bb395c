#include "app/diff/diff.h"

#include <algorithm>
#include <array>

#include "app/diff/alignment.h"
#include "app/diff/layer_changes.h"
#include "app/diff/run_changes.h"
#include "app/diff/weight_changes.h"
#include "core/support/error.h"
#include "core/support/quantities.h"

namespace spanlight {
namespace {

std::string run_refusal(const ComparedModel& a, const ComparedModel& b, const DiffReport& report) {
  for (const ComparedModel* model : {&a, &b}) {
    if (!model->source.body) return cat(model->name, " holds only tensors, and no graph to run.");
    if (!model->conversion) return cat(model->name, " cannot be run by layer. ", model->error);
  }
  const std::string mismatch =
      input_mismatch_text(a.name, a.conversion->inputs, b.name, b.conversion->inputs);
  return mismatch.empty() && report.have_nothing_in_common
             ? "The two have no layer in common whose values or time could be compared."
             : mismatch;
}

/// Empty where they take the same types, or either has no graph.
std::string inputs_sentence(const ComparedModel& a, const ComparedModel& b) {
  if (!a.conversion || !b.conversion) return {};
  const std::string before = port_types_text(a.conversion->inputs);
  const std::string after = port_types_text(b.conversion->inputs);
  return before == after ? ""
                         : cat("Their inputs differ: ", a.name, " takes ", before, ", but ", b.name,
                               " takes ", after, '.');
}

/// `2 layers differ: 1 in its ops, 1 in its weights.` Each counts for its chief change.
std::string layers_sentence(const std::vector<DiffLayer>& layers) {
  constexpr std::array kWords{"added", "removed", "with other ops", "with other weights", "renamed"};
  std::array<int64_t, kWords.size()> counts{};
  int64_t total = 0;
  for (const DiffLayer& layer : layers) {
    if (layer.changes.empty()) continue;
    ++counts.at(static_cast<size_t>(layer.changes.front()));
    ++total;
  }
  std::vector<std::string> parts;
  for (size_t kind = 0; kind < counts.size(); ++kind) {
    if (counts.at(kind) > 0) parts.push_back(cat(counts.at(kind), ' ', kWords.at(kind)));
  }
  return total == 0 ? "" : cat(plural(total, "layer differs", "layers differ"), ": ", join(parts, ", "), '.');
}

std::string values_sentence(const DiffReport& report) {
  const DiffRun& run = *report.run;
  const std::string outputs = run.error ? cat("the outputs differ by ", change_size_text(*run.error))
                                        : "the outputs have other shapes";
  if (run.first_parting) {
    const std::string& path = report.layers[*run.first_parting].side().path;
    return cat("The values part at ", path.empty() ? "the model's own ops" : path, ", and ", outputs, '.');
  }
  if (run.error == 0) return "The outputs are equal.";

  return cat("The values agree up to rounding: ", outputs, '.');
}

void add_notes_on_graphs(const ComparedModel& a, const ComparedModel& b, DiffReport& report) {
  for (const ComparedModel* model : {&a, &b}) {
    const bool is_only_checkpoint = !model->source.body && (a.source.body || b.source.body);
    if (is_only_checkpoint)
      report.notes.push_back(cat(model->name, " holds no graph, so only weights were compared."));
    // That freezing has erased its layers, for one.
    for (const Problem& problem : model->source.info.problems) {
      if (report.have_nothing_in_common && problem.severity == Severity::Warning && !problem.span &&
          problem.remedy == Remedy::None)
        report.notes.push_back(cat(model->name, ": ", problem.message));
    }
    if (!model->error.empty())
      report.notes.push_back(cat("The ops of ", model->name, " were not compared. ", model->error));
  }
  const bool lowers_alike = a.options.optimization == b.options.optimization &&
                            a.options.disabled_passes == b.options.disabled_passes;
  if (!lowers_alike) report.notes.emplace_back("The two run other passes, which changes no layer's meaning.");
}

void conclude(const ComparedModel& a, const ComparedModel& b, DiffReport& report) {
  std::vector<std::string> sentences{
      report.have_nothing_in_common ? nothing_in_common_text(a.name, b.name) : layers_sentence(report.layers),
      inputs_sentence(a, b)};
  std::erase(sentences, "");
  report.are_same = sentences.empty() && !(report.run && report.run->first_parting);
  if (sentences.empty()) {
    // Ops that were not seen cannot be called the same.
    for (const ComparedModel* model : {&a, &b}) {
      require(model->error.empty() || !a.source.body || !b.source.body,
              "The weights are the same, but the ops of ", model->name, " cannot be compared. ",
              model->error);
    }
    const bool has_ops = a.conversion && b.conversion;
    sentences.push_back(report.are_same ? cat(a.name, " and ", b.name,
                                              has_ops ? " are the same model." : " have the same weights.")
                                        : "No layer differs in its ops or weights.");
  }
  if (report.run) sentences.push_back(values_sentence(report));
  report.summary = join(sentences, " ");
}

DiffModel for_window(const ComparedModel& model) {
  DiffModel shown{model.source.info};
  if (!model.conversion) return shown;
  shown.info.inputs = model.conversion->inputs;
  shown.info.outputs = model.conversion->outputs;
  shown.graph = model.conversion->graph;
  return shown;
}

}  // namespace

DiffReport answer_request(const DiffRequest& request, Sessions& sessions, const ProgressSink& progress) {
  const auto [a, b] = read_both(request.model, request.other, progress);
  DiffReport report = compare_layers(a, b, progress);
  add_notes_on_graphs(a, b, report);
  report.run_refusal = run_refusal(a, b, report);
  if (request.run && report.run_refusal.empty()) compare_runs(a, b, request, sessions, progress, report);
  conclude(a, b, report);
  if (request.gives_models) report.models = {for_window(a), for_window(b)};
  return report;
}

}  // namespace spanlight
