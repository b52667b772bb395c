// All the window's state: the open model, its stages and times, the selection and how things are shown.
#pragma once

#include <QObject>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "core/workspace/workspace.h"
#include "core/support/file_stamps.h"
#include "ui/logic/colouring.h"
#include "ui/logic/details.h"
#include "ui/logic/rules.h"
#include "ui/worker/worker_client.h"

namespace spanlight::ui {

/// How the window speaks of a question to the worker.
struct Job {
  /// Names the work until the worker says more: `Verifying`.
  std::string activity;
  /// Completes "Could not ..." in the banner. Where it is empty, the asker shows the failure itself.
  std::string action;
  /// A long job compiles or runs the model. It holds up the next such command, and a change kills it.
  bool is_long = false;
};

/// Views read from the document and ask it for changes; they never talk to one another. A request that fails
/// or is stopped changes nothing.
class Document final : public QObject {
  Q_OBJECT

 public:
  Document(std::string worker_path, SpanNaming naming);

  /// Reading the open file again, with the same or other options, keeps the stage and the selection.
  /// `then` follows `model_changed`, unless the file is refused or another is asked for first.
  void open(const ModelOptions& options, std::function<void()> then = {});
  /// Makes a model file and opens it.
  void import(const ExportRequest& request, std::function<void()> then = {});
  /// Opens `resnet18` or `small_bert` from the user's cache folder, making it first where it is missing.
  void open_example(const std::string& name, std::function<void()> then = {});
  void show_stage(const std::string& name);
  /// These are fetched only when something wants to show them.
  void fetch_source();
  void fetch_stage(const std::string& name);
  void fetch_offloads();
  void fetch_devices();
  /// Plans the model again. No code is generated.
  void set_rules(const Rules& rules);
  void undo_rules() { replan(rules_.undone()); }
  void redo_rules() { replan(rules_.redone()); }
  void run(bool profile);
  void verify();
  void stop();

  /// Gets the worker's sentence, or nothing where the job was stopped or the model was planned again.
  using Otherwise = std::function<void(const std::string& reason)>;
  /// Asks the worker about the model as `options()` have it. Exactly one of `then` and `otherwise` is called
  /// later, if `asker` still lives. While the model is being planned nothing is asked, and this is false.
  template <typename Expected>
  bool ask(WorkerClient::Question question, Job job, const QObject* asker, std::function<void(Expected)> then,
           Otherwise otherwise = {}) {
    if (is_planning()) return false;
    send(std::move(question), std::move(job), asker, taker(std::move(then)), std::move(otherwise));
    return true;
  }

  /// Keeps the last profile, of which there must be one.
  void pin_run(const std::string& name);
  void unpin(size_t index);
  void set_pinned_runs(std::vector<PinnedRun> runs);
  /// For every run; 0 leaves the number to the worker.
  void set_threads(int threads);

  /// Outdates the times and verdicts where a file has changed on disk.
  void notice_changed_files();
  void set_workspace_path(const QString& path) { workspace_path_ = path; }

  /// `picker` is the view in which the user picked, which therefore holds still.
  void select(Selection selection, const QObject* picker = nullptr);
  void set_naming(SpanNaming naming);
  void set_colour_by(ColourBy colour_by);

  /// Null until a file is open.
  const std::shared_ptr<const ModelInfo>& model() const { return model_; }
  const ModelOptions& options() const { return options_; }
  /// What a change builds on: the options that this file is being planned with, or else `options()`.
  const ModelOptions& wanted_options() const {
    return pending_.model && wanted_options_.path == options_.path ? wanted_options_ : options_;
  }
  /// Grows whenever the file, its inputs, a rule or the threads change, which outdates what was computed
  /// before.
  uint64_t revision() const { return revision_; }
  /// The model, input files or op libraries that are no longer the ones that were read, as they are now.
  FileStamps changed_files() const;
  /// Throws where `output` is one of the files that were read, or the workspace.
  void require_not_in_use(const NamedFile& output) const;
  /// Empty until the model has a workspace.
  const QString& workspace_path() const { return workspace_path_; }
  QString file_name() const;
  bool is_example() const;
  /// What the export said of the open file, if it was imported just now.
  std::vector<std::string> export_notes() const;
  /// From `imported` to `final`; empty where the model could not be converted.
  const std::vector<StageSummary>& ir_stages() const { return ir_stages_; }
  /// The stage that was last asked for, which is shown as soon as it arrives.
  const std::string& wanted_stage() const { return wanted_stage_; }
  /// The source stage where there is no IR, and null where there is no graph at all.
  const std::shared_ptr<const Stage>& stage() const { return stage_; }
  /// Null until fetched, which `stage_changed` announces.
  std::shared_ptr<const Stage> stage_named(const std::string& name) const;
  std::shared_ptr<const Stage> source() const { return stage_named(kSourceStage); }
  const Statistics& statistics() const { return statistics_; }

  /// As last asked for, which `options()` follow once the model is planned.
  const RuleHistory& rules() const { return rules_; }
  /// Null, and empty, until fetched.
  const OffloadReport* offloads() const { return offloads_ ? &*offloads_ : nullptr; }
  const std::vector<DeviceStatus>& devices() const { return devices_; }

  /// The last run, profiled or not, and the last profile. Each is null until there is one.
  const RunReport* last_run() const { return last_run_ ? &*last_run_ : nullptr; }
  const Timings* timings() const { return timings_ ? &*timings_ : nullptr; }
  /// Whether the file or the options have changed since.
  bool is_run_outdated() const { return run_revision_ != revision_; }
  bool are_timings_outdated() const { return timings_revision_ != revision_; }
  /// What the last profile was run with.
  const ModelOptions& timings_options() const { return timings_options_; }
  int threads() const { return threads_; }
  /// The oldest first. They last until another file is opened.
  const std::vector<PinnedRun>& pinned_runs() const { return pinned_runs_; }
  /// Null until there is one, and again once its spans would mean other ops.
  const VerifyReport* verification() const { return verification_ ? &*verification_ : nullptr; }
  bool is_verification_outdated() const { return verification_revision_ != revision_; }

  const Selection& selection() const { return selection_; }
  const Coverage& coverage() const { return coverage_; }
  Details details() const;
  SpanNaming naming() const { return naming_; }
  ColourBy colour_by() const { return colour_by_; }

  /// Null while the worker is idle.
  const Progress* activity() const { return worker_.is_busy() ? &activity_ : nullptr; }
  bool is_planning() const { return pending_.model; }
  /// Whether there is IR, and neither planning nor a long job is under way.
  bool can_run() const;
  WorkerClient& worker() { return worker_; }

 signals:
  /// Everything has changed: the stages, the times and the selection too.
  void model_changed(bool same_file);
  void stage_changed();
  void times_changed();
  void pins_changed();
  void verification_changed();
  void rules_changed();
  void offloads_changed();
  void devices_changed();
  void selection_changed(const QObject* picker);
  void naming_changed();
  void colouring_changed();
  void activity_changed();
  /// The user has asked for a file, a plan or a long job, and so has done with the last failure.
  void work_started();
  /// Any view may emit these: the first shows in the banner, and the second for a while in the status line.
  void failed(const QString& action, const QString& reason);
  void succeeded(const QString& news);

 private:
  /// False for an answer of another type.
  using Taker = std::function<bool(WorkerClient::Answer&)>;

  template <typename Expected>
  static Taker taker(std::function<void(Expected)> then) {
    return [proceed = std::move(then)](WorkerClient::Answer& answer) {
      auto* expected = std::get_if<Expected>(&answer);
      if (expected != nullptr) proceed(std::move(*expected));
      return expected != nullptr;
    };
  }
  void send(WorkerClient::Question question, Job job, const QObject* asker, Taker take, Otherwise otherwise);
  /// For the document's own questions.
  void fetch(WorkerClient::Question question, Job job, Taker take);
  template <typename Expected>
  void fetch(WorkerClient::Question question, Job job, std::function<void(Expected)> then);
  /// What stands in for an answer about the model once a file has changed: the worker would speak of the new
  /// file, with ids that mean other ops here.
  std::optional<Failure> failure_for_changed_file() const;
  bool has_long_job() const;
  void drop_questions();
  void adopt(const ModelOptions& options, const FileStamps& stamps, Opened opened,
             std::shared_ptr<const Stage> stage);
  void keep_what_still_holds(const ModelOptions& options, const Origins& origins, bool same_file);
  void replan(RuleHistory history);
  void set_stage(std::shared_ptr<const Stage> stage);
  void abandon_wishes();

  WorkerClient worker_;
  Progress activity_;
  struct Question {
    Job job;
    Otherwise otherwise;
  };
  /// Those not yet answered, in the order that the worker takes them.
  std::map<uint64_t, Question> questions_;
  uint64_t last_question_ = 0;

  Exported exported_;
  ModelOptions options_;
  ModelOptions wanted_options_;
  std::shared_ptr<const ModelInfo> model_;
  /// Counts changes to what would be compiled.
  uint64_t revision_ = 0;
  FileStamps stamps_;
  /// Whether `revision_` already counts that the files differ from `stamps_`.
  bool has_noticed_change_ = false;
  QString workspace_path_;

  std::vector<StageSummary> ir_stages_;
  bool has_source_ = false;
  /// A stage that is on its way is null.
  std::map<std::string, std::shared_ptr<const Stage>> stages_;
  std::string wanted_stage_;
  std::shared_ptr<const Stage> stage_;
  Statistics statistics_;

  RuleHistory rules_;
  /// What `rules_` go back to where planning fails.
  RuleHistory planned_rules_;
  std::optional<OffloadReport> offloads_;
  std::vector<DeviceStatus> devices_;

  std::optional<RunReport> last_run_;
  std::optional<Timings> timings_;
  uint64_t run_revision_ = 0;
  uint64_t timings_revision_ = 0;
  ModelOptions timings_options_;
  int threads_ = 0;
  std::vector<PinnedRun> pinned_runs_;
  std::optional<VerifyReport> verification_;
  uint64_t verification_revision_ = 0;

  Selection selection_;
  Coverage coverage_;
  SpanNaming naming_;
  ColourBy colour_by_ = ColourBy::OpClass;

  /// What the worker has been asked and has not yet answered.
  struct Pending {
    bool model = false;
    bool offloads = false;
    bool devices = false;
  };
  Pending pending_;
};

}  // namespace spanlight::ui
