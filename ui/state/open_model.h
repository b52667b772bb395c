// The open model: its file and options, what the worker made of them, and the stages fetched so far.
#pragma once

#include <QObject>
#include <functional>
#include <future>
#include <map>
#include <memory>
#include <string>

#include "core/support/file_stamps.h"
#include "ui/logic/statistics.h"
#include "ui/state/jobs.h"

namespace spanlight::ui {

/// What was open before a model took its place.
struct PreviousModel {
  /// Whether that was the same program of the same file, with whatever options.
  bool same_file = false;
  /// Null before the first model.
  std::shared_ptr<const ModelInfo> info;
  ModelOptions options;
};

/// To plan a model is to open it with some options, which lowers it and generates no code. Planning that
/// fails or is stopped changes nothing.
class OpenModel final : public QObject {
  Q_OBJECT

 public:
  using Then = std::function<void()>;

  OpenModel(Jobs& jobs, Feedback& feedback);

  /// Cancels all jobs, and moves them to the options' machine. Reading the open file again, with the same or
  /// other options, keeps the stage. `then` follows `changed`, unless the file is refused or another is asked
  /// for first.
  void open(const ModelOptions& options, const Then& then = {});
  /// With no other options than the machine that is in use.
  void open_file(const std::string& path, const Then& then = {});
  /// Makes a model file and opens it.
  void import(const ExportRequest& request, const Then& then = {});
  /// Opens `resnet18` or `small_bert` from the user's cache folder, making it first where it is missing.
  void open_example(const std::string& name, const Then& then = {});
  /// Takes a model that some answer has brought along, to be drawn and nothing else. `stage` may be null.
  void show_only(const ModelOptions& options, ModelInfo info, std::shared_ptr<const StageIndex> stage) {
    adopt(options, {}, {std::move(info)}, std::move(stage));
  }
  void show_stage(const std::string& name);
  /// A stage is fetched only when something wants to show it.
  void fetch_stage(const std::string& name);
  void fetch_source();
  /// For every run; 0 leaves the number to the worker.
  void set_threads(int threads);
  void set_workspace_path(const QString& path) { workspace_path_ = path; }
  /// Begins a new revision where a file has changed on disk.
  void notice_changed_files();

  /// `Jobs::ask` for a request about the model as `options()` have it, and so not for use while planning. It
  /// fails once a file has changed, since the worker would speak of the new one, whose ids mean other ops.
  template <typename Asked>
  void ask(Asked request, Job job, const QObject* asker, OnAnswer<Asked> on_answer,
           OnFailure on_failure = {}) {
    jobs_.ask(std::move(request), std::move(job), asker, std::move(on_answer), std::move(on_failure),
              [this] { return failure_for_changed_file(); });
  }

  /// Null until a file is open.
  const std::shared_ptr<const ModelInfo>& info() const { return info_; }
  /// What a sweep can vary, and which axes are tied.
  const std::vector<DynamicAxis>& axes() const { return axes_; }
  const ModelOptions& options() const { return options_; }
  bool is_planning() const { return planned_options_.has_value(); }
  bool is_opening_another_file() const { return is_planning() && planned_options_->path != options_.path; }
  /// What a change builds on: the options that this file is being planned with, or else `options()`.
  const ModelOptions& wanted_options() const {
    return is_planning() && !is_opening_another_file() ? *planned_options_ : options_;
  }
  int threads() const { return threads_; }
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
  /// Whether the file lies in a folder of the user's on this machine, where they may want to save beside it.
  bool has_own_folder() const { return !is_example() && !is_host_path(options_.path); }
  /// What the export said of the open file, if it was imported just now.
  std::vector<std::string> export_notes() const;

  /// From `imported` to `final`; empty where the model could not be converted.
  const std::vector<StageSummary>& ir_stages() const { return ir_stages_; }
  /// The stage that was last asked for, which is shown as soon as it arrives.
  const std::string& wanted_stage() const { return wanted_stage_; }
  /// The source stage where there is no IR, and null where there is no graph at all.
  const std::shared_ptr<const StageIndex>& stage() const { return stage_; }
  /// Null until fetched, which `stage_changed` announces.
  std::shared_ptr<const StageIndex> stage_named(const std::string& name) const;
  std::shared_ptr<const StageIndex> source() const { return stage_named(kSourceStage); }
  /// Of `stage()`. They are counted on another thread while the graph is built, and this waits for them.
  const Statistics& statistics() const { return *shared_statistics(); }
  /// The same, for a view that keeps them while it changes over.
  const std::shared_ptr<const Statistics>& shared_statistics() const;

 signals:
  /// For those who own state about the model, not for views. They bring it up to date and emit nothing, so
  /// that all of it agrees by the time of `changed`, which follows.
  void replaced(const spanlight::ui::PreviousModel& previous);
  /// Anything may have changed: the stages, the results and the selection too.
  void changed(bool same_file);
  void stage_changed();
  /// The file or the options were refused, or the user stopped the work.
  void planning_cancelled();
  /// A file that was read has changed on disk, and the revision with it.
  void files_changed();

 private:
  void adopt(const ModelOptions& options, const FileStamps& stamps, Opened opened,
             std::shared_ptr<const StageIndex> stage);
  void cancel_planning();
  void set_stage(std::shared_ptr<const StageIndex> stage);
  std::optional<Failure> failure_for_changed_file() const;

  Jobs& jobs_;
  Feedback& feedback_;

  std::shared_ptr<const ModelInfo> info_;
  std::vector<DynamicAxis> axes_;
  ModelOptions options_;
  /// Those that the worker is planning with.
  std::optional<ModelOptions> planned_options_;
  int threads_ = 0;
  uint64_t revision_ = 0;

  FileStamps stamps_;
  /// What another machine knows the files by.
  std::vector<std::string> file_digests_;
  /// Whether `revision_` already counts that the files differ from `stamps_`.
  bool has_noticed_change_ = false;
  Exported exported_;
  QString workspace_path_;

  std::vector<StageSummary> ir_stages_;
  bool has_source_ = false;
  /// A stage that is on its way is null.
  std::map<std::string, std::shared_ptr<const StageIndex>> stages_;
  std::string wanted_stage_;
  std::shared_ptr<const StageIndex> stage_;
  std::shared_future<std::shared_ptr<const Statistics>> statistics_;
};

}  // namespace spanlight::ui
