#include "ui/state/results.h"

#include <utility>

#include "core/options/table.h"
#include "ui/logic/selection.h"

namespace spanlight::ui {

Results::Results(OpenModel& model, const Jobs& jobs) : model_(model), jobs_(jobs) {
  connect(&model, &OpenModel::replaced, this, &Results::follow_model);
  connect(&model, &OpenModel::files_changed, this, [this] {
    if (last_run_ || verification_ || accuracy_) emit outdated();
  });
  connect(&model, &OpenModel::planning_cancelled, this, [this] {
    waiting_baseline_.reset();
    waiting_accuracy_.reset();
  });
  connect(&model, &OpenModel::changed, this, [this](bool same_file) {
    const auto baseline = std::exchange(waiting_baseline_, std::nullopt);
    if (baseline && same_file) profile_against(baseline->first, baseline->second);
    const auto request = std::exchange(waiting_accuracy_, std::nullopt);
    if (request && same_file) measure_accuracy(request->other);
  });
  connect(&jobs, &Jobs::activity_changed, this, &Results::can_run_changed);
}

void Results::follow_model(const PreviousModel& previous) {
  if (!previous.same_file) {
    last_run_.reset();
    reference_.reset();
    torch_times_.reset();
  }
  if (torch_times_) torch_times_ = TorchTimes(*model_.info(), torch_times_->record);
  if (!previous.same_file || !same_origins(previous.info->origins, model_.info()->origins)) {
    timings_.reset();
    alternated_.reset();
    verification_.reset();
    accuracy_.reset();
  }
}

bool Results::can_run() const {
  return !model_.ir_stages().empty() && !model_.is_planning() && !jobs_.has_long_job();
}

void Results::take_run(RunReport report, bool is_profile, uint64_t revision,
                       std::optional<PinnedRun> baseline) {
  const bool is_first_profile = is_profile && !timings_;
  if (is_profile) {
    timings_.emplace(model_.info()->origins, report);
    timings_revision_ = revision;
    timings_options_ = model_.options();
    alternated_ = std::move(baseline);
  }
  last_run_ = std::move(report);
  run_revision_ = revision;
  emit times_changed();
  if (is_first_profile) emit first_profile_made();
}

void Results::run(bool profile) {
  if (!can_run()) return;
  const RunRequest request{.model = model_.options(),
                           .threads = model_.threads(),
                           .profile = profile,
                           .seconds = static_cast<double>(seconds_)};
  model_.ask(request, {"Compiling", profile ? "profile the model" : "run the model", true}, this,
             [this, profile, revision = model_.revision()](RunReport report) {
               take_run(std::move(report), profile, revision, std::nullopt);
             });
}

void Results::profile_against(const ModelOptions& baseline, int baseline_threads) {
  if (model_.is_planning()) waiting_baseline_.emplace(baseline, baseline_threads);
  if (!can_run()) return;
  const AlternateRequest request{.model = model_.options(),
                                 .baseline = with_options_of(Affects::Lowering, model_.options(), baseline),
                                 .threads = model_.threads(),
                                 .baseline_threads = baseline_threads,
                                 .profile = true,
                                 .seconds = static_cast<double>(seconds_)};
  const auto take = [this, options = request.baseline, revision = model_.revision()](AlternatedRuns runs) {
    take_run(std::move(runs.report), true, revision,
             PinnedRun{"Run in turn with this profile", options,
                       summarised(model_.info()->origins, runs.baseline)});
  };
  model_.ask(request, {"Compiling", "run both in turn", true}, this, take);
}

void Results::set_seconds(int seconds) {
  if (std::exchange(seconds_, seconds) != seconds) emit seconds_changed();
}

void Results::verify() {
  if (!can_run()) return;
  const auto take = [this, revision = model_.revision()](VerifyReport report) {
    verification_ = std::move(report);
    verification_revision_ = revision;
    emit verification_changed();
  };
  model_.ask(VerifyRequest{model_.options(), model_.threads()}, {"Verifying", "verify the model", true}, this,
             take);
}

void Results::measure_accuracy(std::optional<ModelOptions> reference) {
  if (reference) {
    reference->host = model_.options().host;
    reference->launcher = model_.options().launcher;
  }
  const AccuracyRequest request{model_.options(), std::move(reference), model_.threads()};
  if (model_.is_planning()) waiting_accuracy_ = request;
  if (!can_run()) return;
  const auto take = [this, other = request.other, revision = model_.revision()](AccuracyReport report) {
    accuracy_ = std::make_shared<const AccuracyReport>(std::move(report));
    accuracy_revision_ = revision;
    reference_ = other;
    emit accuracy_changed();
  };
  model_.ask(request, {"Compiling", "measure the accuracy", true}, this, take);
}

void Results::set_torch_record(std::optional<TorchRecord> record) {
  torch_times_.reset();
  if (record) torch_times_.emplace(*model_.info(), *std::move(record));
  emit torch_times_changed();
}

void Results::pin_run(const std::string& name) {
  pinned_runs_.push_back({name, timings_options_, summarised(model_.info()->origins, timings_->report)});
  emit pins_changed();
}

void Results::unpin(size_t index) {
  pinned_runs_.erase(pinned_runs_.begin() + static_cast<ptrdiff_t>(index));
  emit pins_changed();
}

void Results::set_pinned_runs(std::vector<PinnedRun> runs) {
  pinned_runs_ = std::move(runs);
  emit pins_changed();
}

}  // namespace spanlight::ui
