// All the window's state: the open model, its stages and times, the selection and how things are shown.
#pragma once

#include <QObject>
#include <map>
#include <memory>
#include <optional>
#include <string>

#include "ui/state/colouring.h"
#include "ui/state/details.h"
#include "ui/state/rules.h"
#include "ui/state/worker_client.h"

namespace spanlight::ui {

/// Views read from the document and ask it for changes; they never talk to one another. A request that fails
/// or is stopped changes nothing.
class Document final : public QObject {
  Q_OBJECT

 public:
  Document(std::string worker_path, SpanNaming naming);

  /// Reading the open file again, with the same or other options, keeps the stage and the selection.
  void open(const ModelOptions& options);
  /// Makes a model file and opens it.
  void import(const ExportRequest& request);
  /// Opens `resnet18` or `small_bert` from the user's cache folder, making it first where it is missing.
  void open_example(const std::string& name);
  void show_stage(const std::string& name);
  /// These are fetched only when something wants to show them.
  void fetch_source();
  void fetch_offloads();
  void fetch_devices();
  /// Plans the model again. No code is generated.
  void set_rules(const Rules& rules);
  void undo_rules() { replan(rules_.undone()); }
  void redo_rules() { replan(rules_.redone()); }
  void run(bool profile);
  void stop();

  /// `picker` is the view in which the user picked, which therefore holds still.
  void select(Selection selection, const QObject* picker = nullptr);
  void set_naming(SpanNaming naming);
  void set_colour_by(ColourBy colour_by);

  /// Null until a file is open.
  const std::shared_ptr<const ModelInfo>& model() const { return model_; }
  const ModelOptions& options() const { return options_; }
  QString file_name() const;
  bool is_example() const;
  /// What the export said of the open file, if it was imported just now.
  std::vector<std::string> export_notes() const;
  /// From `imported` to `final`; empty where the model could not be converted.
  const std::vector<StageSummary>& ir_stages() const { return ir_stages_; }
  bool has_source() const { return has_source_; }
  /// The stage that was last asked for, which is shown as soon as it arrives.
  const std::string& wanted_stage() const { return wanted_stage_; }
  /// The source stage where there is no IR, and null where there is no graph at all.
  const std::shared_ptr<const Stage>& stage() const { return stage_; }
  std::shared_ptr<const Stage> source() const;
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

  const Selection& selection() const { return selection_; }
  const Coverage& coverage() const { return coverage_; }
  Details details() const;
  SpanNaming naming() const { return naming_; }
  ColourBy colour_by() const { return colour_by_; }

  /// Null while the worker is idle.
  const Progress* activity() const { return worker_.is_busy() ? &activity_ : nullptr; }
  WorkerClient& worker() { return worker_; }

 signals:
  /// Everything has changed: the stages, the times and the selection too.
  void model_changed(bool same_file);
  void stage_changed();
  void times_changed();
  void rules_changed();
  void offloads_changed();
  void devices_changed();
  void selection_changed(const QObject* picker);
  void naming_changed();
  void colouring_changed();
  void activity_changed();
  void failed(const QString& action, const QString& reason);

 private:
  /// `activity` names the work until the worker says more, and `action` completes "Could not ...".
  template <typename Expected>
  void ask(WorkerClient::Question question, const std::string& activity, const std::string& action,
           std::function<void(Expected)> then);
  void adopt(const ModelOptions& options, Opened opened, std::shared_ptr<const Stage> stage);
  void keep_what_still_holds(const ModelOptions& options, const Origins& origins, bool same_file);
  void replan(RuleHistory history);
  void fetch_stage(const std::string& name);
  void set_stage(std::shared_ptr<const Stage> stage);
  void abandon_wishes();

  WorkerClient worker_;
  Progress activity_;

  Exported exported_;
  ModelOptions options_;
  std::shared_ptr<const ModelInfo> model_;
  /// Counts changes to what would be compiled.
  uint64_t revision_ = 0;
  qint64 file_time_ = 0;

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

  Selection selection_;
  Coverage coverage_;
  SpanNaming naming_;
  ColourBy colour_by_ = ColourBy::OpClass;

  /// What the worker has been asked and has not yet answered.
  struct Pending {
    bool model = false;
    /// A run or an export, which is not worth waiting for once it is stale.
    bool long_job = false;
    bool offloads = false;
    bool devices = false;
  };
  Pending pending_;
};

}  // namespace spanlight::ui
