// What running the open model has given: the last run, profile, verification and accuracy, and the pinned
// runs.
#pragma once

#include <QObject>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "core/workspace/workspace.h"
#include "ui/state/open_model.h"

namespace spanlight::ui {

/// A result is outdated once the model has another revision, and dropped once its spans would mean other ops.
class Results final : public QObject {
  Q_OBJECT

 public:
  Results(OpenModel& model, const Jobs& jobs);

  /// Whether there is IR, and neither planning nor a long job is under way.
  bool can_run() const;
  void run(bool profile);
  /// Profiles the model in turn with the same model under the rules of `baseline`. While the model is being
  /// planned, as just after a change of rules, it waits for that.
  void profile_against(const ModelOptions& baseline, int baseline_threads);
  void verify();
  /// Against another file, or without one against the model in float32. Like `profile_against`, it waits for
  /// planning.
  void measure_accuracy(std::optional<ModelOptions> reference);
  /// Against the same reference as last time.
  void measure_accuracy() { measure_accuracy(reference_); }

  /// How long a run or a profile measures.
  int seconds() const { return seconds_; }
  void set_seconds(int seconds);

  /// Keeps the last profile, of which there must be one.
  void pin_run(const std::string& name);
  void unpin(size_t index);
  void set_pinned_runs(std::vector<PinnedRun> runs);

  /// PyTorch's own time. It is dropped with the file, and outlasts a change of rules or inputs.
  void set_torch_record(std::optional<TorchRecord> record);
  const TorchTimes* torch_times() const { return torch_times_ ? &*torch_times_ : nullptr; }

  /// The last run, profiled or not, and the last profile. Each is null until there is one.
  const RunReport* last_run() const { return last_run_ ? &*last_run_ : nullptr; }
  const Timings* timings() const { return timings_ ? &*timings_ : nullptr; }
  /// What the last profile was run with.
  const ModelOptions& timings_options() const { return timings_options_; }
  /// What ran in turn with the last profile, or null.
  const PinnedRun* alternated_baseline() const { return alternated_ ? &*alternated_ : nullptr; }
  const VerifyReport* verification() const { return verification_ ? &*verification_ : nullptr; }
  const std::shared_ptr<const AccuracyReport>& accuracy() const { return accuracy_; }
  uint64_t accuracy_revision() const { return accuracy_revision_; }
  /// The oldest first. They outlast opening another file.
  const std::vector<PinnedRun>& pinned_runs() const { return pinned_runs_; }

  bool is_run_outdated() const { return run_revision_ != model_.revision(); }
  bool are_timings_outdated() const { return timings_revision_ != model_.revision(); }
  bool is_verification_outdated() const { return verification_revision_ != model_.revision(); }
  bool is_accuracy_outdated() const { return accuracy_revision_ != model_.revision(); }

 signals:
  void times_changed();
  /// Follows `times_changed` where there was no profile before.
  void first_profile_made();
  void verification_changed();
  void accuracy_changed();
  void pins_changed();
  void torch_times_changed();
  /// A file has changed on disk under the results. Any other cause comes with `OpenModel::changed`.
  void outdated();
  void can_run_changed();
  void seconds_changed();

 private:
  void follow_model(const PreviousModel& previous);
  void take_run(RunReport report, bool is_profile, uint64_t revision, std::optional<PinnedRun> baseline);

  OpenModel& model_;
  const Jobs& jobs_;

  int seconds_ = 1;
  /// The rules and threads that `profile_against` is waiting to compare with.
  std::optional<std::pair<ModelOptions, int>> waiting_baseline_;
  /// Likewise what `measure_accuracy` is waiting to ask. Only its reference counts.
  std::optional<AccuracyRequest> waiting_accuracy_;

  std::optional<RunReport> last_run_;
  uint64_t run_revision_ = 0;
  std::optional<Timings> timings_;
  uint64_t timings_revision_ = 0;
  ModelOptions timings_options_;
  std::optional<PinnedRun> alternated_;
  std::optional<VerifyReport> verification_;
  uint64_t verification_revision_ = 0;
  std::shared_ptr<const AccuracyReport> accuracy_;
  uint64_t accuracy_revision_ = 0;
  /// What that was measured against.
  std::optional<ModelOptions> reference_;
  std::vector<PinnedRun> pinned_runs_;
  std::optional<TorchTimes> torch_times_;
};

}  // namespace spanlight::ui
