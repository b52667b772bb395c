#include "ui/state/open_model.h"

#include <QDir>
#include <QFileInfo>
#include <QStandardPaths>
#include <algorithm>
#include <utility>

#include "core/options/table.h"
#include "core/support/text.h"
#include "ui/logic/wording.h"
#include "ui/state/exported_inputs.h"

namespace spanlight::ui {
namespace {

QString examples_folder() {
  const QString fallback =
      QStandardPaths::writableLocation(QStandardPaths::GenericCacheLocation) + "/spanlight";
  const QString chosen = qEnvironmentVariable("SPANLIGHT_CACHE");
  return QDir(chosen.isEmpty() ? fallback : chosen).absoluteFilePath("examples");
}

QFileInfo file_of(const ModelOptions& options) { return QFileInfo(QString::fromStdString(options.path)); }

std::shared_ptr<const StageIndex> indexed(StageGraph graph) {
  return std::make_shared<const StageIndex>(std::move(graph.name), std::move(graph.graph));
}

}  // namespace

OpenModel::OpenModel(Jobs& jobs, Feedback& feedback) : jobs_(jobs), feedback_(feedback) {
  connect(&jobs, &Jobs::finished, this, &OpenModel::notice_changed_files);
  connect(&jobs, &Jobs::stopped, this, &OpenModel::cancel_planning);
}

/// It takes two requests, one to open the model and one for the stage to show, and adopts the two answers
/// together.
void OpenModel::open(const ModelOptions& options, const Then& then) {
  const bool is_busy_in_vain =
      jobs_.activity() != nullptr && (jobs_.has_long_job() || options.path != options_.path);
  // A process loads a library for good, so a new version takes a new worker.
  const FileStamps stale = changed_files();
  const bool has_new_library = std::ranges::any_of(
      options_.op_libraries, [&](const std::string& path) { return stale.contains(path); });
  // This comes first, so that whoever hears that a job was cancelled does not ask again with the old options.
  planned_options_ = options;
  jobs_.cancel_all(is_busy_in_vain || has_new_library);
  jobs_.move_to(machine_of(options));
  jobs_.expect_files({});
  feedback_.dismiss_failure();

  const std::string name = base_name(options.path);
  const WorkerMachine machine = machine_of(options);
  const Job job{"Opening " + name};
  const FileStamps stamps = file_stamps(files_read(options));
  // Across a change, the two answers may be about two different files, and a failure may come from the
  // change.
  const auto starts_over = [=, this] {
    const bool has_changed = !changed_since(stamps).empty();
    if (has_changed) open(options, then);
    return has_changed;
  };
  const OnFailure give_up = [=, this](const std::string& reason) {
    if (reason.empty() || starts_over()) return;
    if (options.path != options_.path && blames_found_samples(reason, options)) {
      ModelOptions without_samples = options;
      without_samples.samples_path.clear();
      return open(without_samples, then);
    }
    cancel_planning();
    feedback_.report_failure(QString::fromStdString(cat("Could not open ", name,
                                                        machine.is_local() ? "" : " on " + machine.name())),
                             QString::fromStdString(reason));
  };
  const auto finish = [=, this](Opened opened, std::shared_ptr<const StageIndex> stage) {
    adopt(options, stamps, std::move(opened), std::move(stage));
    if (then) then();
  };
  const auto ask_for_stage = [=, this](Opened opened) {
    if (starts_over()) return;
    if (opened.stages.empty()) return finish(std::move(opened), nullptr);
    const bool keeps_stage = options.path == options_.path && !ir_stages_.empty() &&
                             std::ranges::count(opened.stages, wanted_stage_, &StageSummary::name) > 0;
    const StageRequest request{options, keeps_stage ? wanted_stage_ : opened.stages.back().name};
    const auto take_stage = [starts_over, finish,
                             kept = std::make_shared<Opened>(std::move(opened))](StageGraph graph) {
      if (!starts_over()) finish(std::move(*kept), indexed(std::move(graph)));
    };
    jobs_.ask(request, job, this, take_stage, give_up);
  };
  jobs_.ask(OpenRequest{.model = options, .closes_others = true}, job, this, ask_for_stage, give_up);
}

void OpenModel::cancel_planning() {
  if (!planned_options_) return;
  if (info_) jobs_.move_to(machine_of(options_));
  jobs_.expect_files(file_digests_);
  planned_options_.reset();
  emit planning_cancelled();
}

void OpenModel::open_file(const std::string& path, const Then& then) {
  open(on_machine(with_exported_inputs({.path = path}), jobs_.machine()), then);
}

void OpenModel::import(const ExportRequest& request, const Then& then) {
  if (jobs_.activity() != nullptr) jobs_.stop();
  jobs_.ask(request, {"Exporting " + request.spec, "import " + request.spec, true}, this,
            [this, then](const Exported& exported) {
              exported_ = exported;
              open_file(exported.path, then);
            });
}

void OpenModel::open_example(const std::string& name, const Then& then) {
  const ModelOptions options{.path = cat(examples_folder().toStdString(), '/', name, ".pt2")};
  if (file_of(options).exists()) return open_file(options.path, then);
  QDir().mkpath(examples_folder());
  import({.spec = "example:" + name, .output = options.path}, then);
}

void OpenModel::adopt(const ModelOptions& options, const FileStamps& stamps, Opened opened,
                      std::shared_ptr<const StageIndex> stage) {
  const bool same_file = info_ && options.path == options_.path && options.program == options_.program;
  const PreviousModel previous{same_file, info_, options_};
  if (options != options_ || stamps != stamps_ || opened.file_digests != file_digests_) ++revision_;
  stamps_ = stamps;
  file_digests_ = std::move(opened.file_digests);
  jobs_.expect_files(file_digests_);
  has_noticed_change_ = false;
  options_ = options;
  planned_options_.reset();
  for (const std::string& note : export_notes()) opened.info.problems.push_back({Severity::Note, note});
  info_ = std::make_shared<const ModelInfo>(std::move(opened.info));
  axes_ = std::move(opened.axes);
  ir_stages_ = std::move(opened.stages);
  has_source_ =
      std::erase_if(ir_stages_, [](const StageSummary& one) { return one.name == kSourceStage; }) > 0;
  stages_.clear();
  wanted_stage_ = stage ? stage->name() : "";
  if (stage) stages_[wanted_stage_] = stage;
  set_stage(std::move(stage));
  emit replaced(previous);
  emit changed(same_file);
}

void OpenModel::set_stage(std::shared_ptr<const StageIndex> stage) {
  stage_ = std::move(stage);
  statistics_ = std::async(std::launch::async | std::launch::deferred, [info = info_, index = stage_] {
    return std::make_shared<const Statistics>(info->origins, index.get());
  });
}

const std::shared_ptr<const Statistics>& OpenModel::shared_statistics() const {
  static const auto kNone = std::make_shared<const Statistics>();
  return statistics_.valid() ? statistics_.get() : kNone;
}

void OpenModel::show_stage(const std::string& name) {
  if (name == wanted_stage_ || is_planning()) return;
  wanted_stage_ = name;
  if (auto known = stage_named(name)) set_stage(std::move(known));
  fetch_stage(name);
  emit stage_changed();
}

void OpenModel::fetch_source() {
  if (has_source_) fetch_stage(kSourceStage);
}

void OpenModel::fetch_stage(const std::string& name) {
  if (is_planning() || !stages_.try_emplace(name).second) return;
  const auto take = [this, name](StageGraph graph) {
    stages_[name] = indexed(std::move(graph));
    if (name == wanted_stage_) set_stage(stages_[name]);
    emit stage_changed();
  };
  const auto give_up = [this, name](const std::string& /*reason*/) {
    stages_.erase(name);
    if (name != wanted_stage_ || !stage_) return;
    wanted_stage_ = stage_->name();
    emit stage_changed();
  };
  ask(StageRequest{options_, name}, {"Fetching the stage " + name, "show the stage " + name}, this, take,
      give_up);
}

std::shared_ptr<const StageIndex> OpenModel::stage_named(const std::string& name) const {
  const auto found = stages_.find(name);
  return found == stages_.end() ? nullptr : found->second;
}

void OpenModel::set_threads(int threads) {
  if (std::exchange(threads_, threads) == threads) return;
  ++revision_;
  if (info_) emit changed(true);
}

FileStamps OpenModel::changed_files() const {
  FileStamps files = changed_since(stamps_);
  // The worker says so itself where a file is missing, which it also is for a moment while it is replaced.
  std::erase_if(files, [](const auto& file) { return file.second.is_missing(); });
  return files;
}

void OpenModel::notice_changed_files() {
  if (is_planning()) return;
  const bool has_changed = !changed_files().empty();
  const bool was_noticed = std::exchange(has_noticed_change_, has_changed);
  if (!has_changed || was_noticed) return;
  ++revision_;
  emit files_changed();
}

std::optional<Failure> OpenModel::failure_for_changed_file() const {
  const FileStamps files = changed_files();
  if (files.empty()) return std::nullopt;
  return Failure{cat(base_name(files.begin()->first), " has changed on disk; reload it (F5) first.")};
}

void OpenModel::require_not_in_use(const NamedFile& output) const {
  std::vector<NamedFile> in_use = files_read(options_);
  in_use.push_back({"the workspace", workspace_path_.toStdString()});
  require_separate_outputs({output}, in_use);
}

QString OpenModel::file_name() const { return file_of(options_).fileName(); }

bool OpenModel::is_example() const {
  return !options_.path.empty() && file_of(options_).absolutePath() == examples_folder();
}

std::vector<std::string> OpenModel::export_notes() const {
  return exported_.path == options_.path && !is_example() ? exported_.notes : std::vector<std::string>{};
}

}  // namespace spanlight::ui
