#include "app/diff/run_changes.h"

#include <algorithm>
#include <cmath>

#include "app/accuracy/accuracy.h"

namespace spanlight {
namespace {

/// A changed layer parts the values where it makes their noise this much greater, however small that stays.
constexpr double kRiseDecibels = 20;

/// The signal-to-noise ratio that rounding alone stays above, where two forms of a model round in other
/// places.
double rounding_decibels(const AccuracyReport& values) {
  constexpr double kFloat32 = 80;
  constexpr double kNarrower = 25;
  const bool is_wide = std::ranges::all_of(values.layers, [](const LayerAccuracy& layer) {
    return layer.precision == "float32" || layer.precision == "float64" || layer.precision == "int64" ||
           layer.precision == "bool";
  });
  return is_wide ? kFloat32 : kNarrower;
}

bool changes_values(const DiffLayer& row) {
  return std::ranges::any_of(row.changes, [](LayerChange change) { return change != LayerChange::Renamed; });
}

/// Leads from A's spans to the rows.
class Rows {
 public:
  Rows(const Origins& origins, const std::vector<DiffLayer>& rows) : origins_(origins), rows_(rows) {
    for (uint32_t row = 0; row < rows.size(); ++row) {
      if (rows[row].a) by_scope_[rows[row].a->scope] = row;
    }
  }

  uint32_t of(SpanId span) const {
    ScopeId scope = origins_[span].scope;
    while (!by_scope_.contains(scope)) scope = origins_[scope].parent;
    return by_scope_.at(scope);
  }

  /// One kernel may hold a convolution, a norm and an activation. Of those, the first that has changed.
  std::optional<uint32_t> changed_in(const LayerAccuracy& kernel) const {
    std::vector<uint32_t> changed;
    for (const SpanId span : kernel.spans) {
      if (changes_values(rows_[of(span)])) changed.push_back(of(span));
    }
    return changed.empty() ? std::nullopt : std::optional(std::ranges::min(changed));
  }

  /// What only one model has gives no pair of values, so it shows in the next kernel that does.
  std::optional<uint32_t> changed_between(uint32_t earlier, uint32_t later) const {
    for (uint32_t row = earlier; row < later; ++row) {
      if (changes_values(rows_[row]) && (row > earlier || earlier == 0)) return row;
    }
    return std::nullopt;
  }

 private:
  const Origins& origins_;
  const std::vector<DiffLayer>& rows_;
  std::unordered_map<ScopeId, uint32_t> by_scope_;
};

std::optional<uint32_t> first_parting(const AccuracyReport& values, const Rows& rows, uint32_t row_count) {
  const double rounding = rounding_decibels(values);
  double least_so_far = kMostDecibels;
  uint32_t last_alike = 0;
  for (const LayerAccuracy& kernel : values.layers) {
    const uint32_t own_row = rows.of(kernel.spans.front());
    std::optional<uint32_t> changed = rows.changed_between(last_alike, own_row);
    if (!changed) changed = rows.changed_in(kernel);
    const bool has_risen = kernel.sqnr_db < least_so_far - kRiseDecibels;
    if (kernel.sqnr_db < rounding || (changed && has_risen)) return changed.value_or(own_row);
    least_so_far = std::min(least_so_far, kernel.sqnr_db);
    for (const SpanId span : kernel.spans) last_alike = std::max(last_alike, rows.of(span));
  }
  const bool outputs_part = values.outputs.empty() || -20 * std::log10(values.error) < rounding;
  return outputs_part ? std::optional(rows.changed_between(last_alike, row_count).value_or(0)) : std::nullopt;
}

void add_values(const AccuracyReport& values, const Origins& origins, DiffReport& report) {
  const Rows rows(origins, report.layers);
  for (const LayerAccuracy& kernel : values.layers) {
    const double error = kernel.sqnr_db >= kMostDecibels ? 0 : std::pow(10, -kernel.sqnr_db / 20);
    for (const SpanId span : kernel.spans) {
      for (uint32_t row = rows.of(span); row > 0; row = report.layers[row].parent)
        report.layers[row].error = error;
    }
  }
  if (!values.outputs.empty()) report.layers.front().error = report.run->error = values.error;
  report.run->first_parting = first_parting(values, rows, report.layers.size());
}

/// In turn where they can share their inputs, so that a busy machine slows both alike.
std::pair<RunReport, RunReport> profile_both(Program& a, const std::vector<Tensor>& inputs_a, Program& b,
                                             const MeasureOptions& options, const ProgressSink& progress) {
  std::vector<Tensor> inputs_b;
  bool shares_inputs = true;
  for (const Tensor& input : inputs_a) {
    const DType dtype = b.graph()[b.graph().inputs()[inputs_b.size()]].type().dtype;
    shares_inputs = shares_inputs && dtype == input.type.dtype;
    inputs_b.push_back(dtype == input.type.dtype ? input : input.converted(dtype));
  }
  if (!shares_inputs)
    return {measure(a, inputs_a, options, progress).report, measure(b, inputs_b, options, progress).report};
  AlternatedMeasurement both = measure_in_turn(a, b, inputs_a, options, progress);
  return {std::move(both.baseline), std::move(both.measurement.report)};
}

void add_times(const Origins& origins, const RunReport& run, std::optional<LayerSide> DiffLayer::* side,
               double Change::* time, bool Change::* is_estimate, std::vector<DiffLayer>& rows) {
  const std::vector<LayerTime> layers = layer_times(origins, run);
  std::unordered_map<std::string_view, const LayerTime*> by_path;
  for (const LayerTime& layer : layers) by_path[layer.path] = &layer;
  for (DiffLayer& row : rows) {
    if (!(row.*side) || !by_path.contains((row.*side)->path)) continue;
    const LayerTime& layer = *by_path.at((row.*side)->path);
    Change& change = row.time ? *row.time : row.time.emplace(row.side().path);
    change.*time = layer.median_ms;
    change.*is_estimate = layer.is_estimate;
    change.noise += noise_of(run, layer.median_ms, layer.spread_ms);
  }
}

}  // namespace

void compare_runs(const ComparedModel& a, const ComparedModel& b, const DiffRequest& request,
                  Sessions& sessions, const ProgressSink& progress, DiffReport& report) {
  Session& session_a = sessions.of(a.options);
  // Its own, since two workspaces may be of one file.
  Session session_b(progress);
  report.run.emplace();
  const AccuracyReport values =
      measure_accuracy(session_a, &session_b, {a.options, b.options, request.threads}, progress);
  add_values(values, a.source.info.origins, report);
  const ModelOptions& own = b.options;
  if (!own.device.is_host() || !own.placements.empty() || !own.offloads.empty() ||
      own.samples_path != a.options.samples_path) {
    report.notes.push_back(cat("For its values, ", b.name, " ran natively on the CPU, with the samples of ",
                               a.name, ". Swap the two to run it under all its rules."));
  }
  if (const std::vector<std::string>& made_up = session_a.inputs().made_up; !made_up.empty())
    report.notes.push_back(cat("The values of ", join(made_up, ", "), " are made up."));

  Program& program_a = session_a.program(a.options, request.threads);
  // A's samples may name inputs that B does not, and no time depends on them.
  ModelOptions timed = b.options;
  timed.samples_path.clear();
  Program& program_b = session_b.program(timed, request.threads);
  const auto [before, after] =
      profile_both(program_a, session_a.inputs().values, program_b, {0, true, request.seconds}, progress);
  add_times(a.source.info.origins, before, &DiffLayer::a, &Change::before, &Change::is_before_estimate,
            report.layers);
  add_times(b.source.info.origins, after, &DiffLayer::b, &Change::after, &Change::is_after_estimate,
            report.layers);
  report.run->time = whole_run_change(before, after);
  report.run->is_steady = before.is_steady() && after.is_steady();
}

}  // namespace spanlight
