#include "ui/state/document.h"

#include <QDateTime>
#include <QDir>
#include <QFileInfo>
#include <QStandardPaths>
#include <algorithm>
#include <utility>

#include "core/support/text.h"
#include "ui/state/wording.h"

namespace spanlight::ui {
namespace {

QString examples_folder() {
  const QString fallback =
      QStandardPaths::writableLocation(QStandardPaths::GenericCacheLocation) + "/spanlight";
  const QString chosen = qEnvironmentVariable("SPANLIGHT_CACHE");
  return QDir(chosen.isEmpty() ? fallback : chosen).absoluteFilePath("examples");
}

QFileInfo file_of(const ModelOptions& options) { return QFileInfo(QString::fromStdString(options.path)); }

std::shared_ptr<const Stage> to_stage(StageGraph graph) {
  return std::make_shared<const Stage>(std::move(graph.name), std::move(graph.graph));
}

}  // namespace

Document::Document(std::string worker_path, SpanNaming naming)
    : worker_(std::move(worker_path)), naming_(naming) {}

template <typename Expected>
void Document::ask(WorkerClient::Question question, const std::string& activity, const std::string& action,
                   std::function<void(Expected)> then) {
  if (!worker_.is_busy()) activity_ = {activity};
  worker_.send(std::move(question), [this, action, proceed = std::move(then)](WorkerClient::Answer answer) {
    if (auto* progress = std::get_if<Progress>(&answer)) {
      activity_ = std::move(*progress);
    } else if (auto* expected = std::get_if<Expected>(&answer)) {
      proceed(std::move(*expected));
    } else {
      const auto* failure = std::get_if<Failure>(&answer);
      abandon_wishes();
      emit failed(QString::fromStdString("Could not " + action),
                  failure != nullptr ? QString::fromStdString(failure->message)
                                     : "The worker's reply made no sense.");
    }
    emit activity_changed();
  });
  emit activity_changed();
}

void Document::open(const ModelOptions& options) {
  if (worker_.is_busy() && (pending_.long_job || options.path != options_.path)) worker_.stop();
  worker_.forget();
  abandon_wishes();
  pending_.model = true;
  const std::string name = base_name(options.path);
  ask<Opened>(OpenRequest{options}, "Opening " + name, "open " + name, [this, options, name](Opened opened) {
    if (opened.stages.empty()) return adopt(options, std::move(opened), nullptr);
    const bool keeps_stage = options.path == options_.path && !ir_stages_.empty() &&
                             std::ranges::count(opened.stages, wanted_stage_, &StageSummary::name) > 0;
    const StageRequest request{options, keeps_stage ? wanted_stage_ : opened.stages.back().name};
    ask<StageGraph>(request, "Opening " + name, "open " + name,
                    [this, options, kept = std::make_shared<Opened>(std::move(opened))](StageGraph graph) {
                      adopt(options, std::move(*kept), to_stage(std::move(graph)));
                    });
  });
}

void Document::import(const ExportRequest& request) {
  if (worker_.is_busy()) stop();
  pending_.long_job = true;
  ask<Exported>(request, "Exporting " + request.spec, "import " + request.spec,
                [this](const Exported& exported) {
                  exported_ = exported;
                  open({.path = exported.path});
                });
}

void Document::open_example(const std::string& name) {
  const ModelOptions options{.path = cat(examples_folder().toStdString(), '/', name, ".pt2")};
  if (file_of(options).exists()) return open(options);
  QDir().mkpath(examples_folder());
  import({.spec = "example:" + name, .output = options.path});
}

void Document::adopt(const ModelOptions& options, Opened opened, std::shared_ptr<const Stage> stage) {
  const bool same_file = model_ && options.path == options_.path && options.program == options_.program;
  keep_what_still_holds(options, opened.info.origins, same_file);
  pending_ = {};
  options_ = options;
  for (const std::string& note : export_notes()) opened.info.problems.push_back({Severity::Note, note});
  model_ = std::make_shared<const ModelInfo>(std::move(opened.info));
  coverage_ = Coverage(model_->origins, selection_);
  ir_stages_ = std::move(opened.stages);
  has_source_ =
      std::erase_if(ir_stages_, [](const StageSummary& one) { return one.name == kSourceStage; }) > 0;
  stages_.clear();
  wanted_stage_ = stage ? stage->name() : "";
  if (stage) stages_[wanted_stage_] = stage;
  set_stage(std::move(stage));
  emit model_changed(same_file);
  emit rules_changed();
}

void Document::keep_what_still_holds(const ModelOptions& options, const Origins& origins, bool same_file) {
  const qint64 file_time = file_of(options).lastModified().toMSecsSinceEpoch();
  if (options != options_ || file_time != file_time_) ++revision_;
  file_time_ = file_time;
  selection_ = same_file ? carry_over(selection_, model_->origins, origins) : Selection{};
  if (!same_file) last_run_.reset();
  if (!same_file || !same_origins(model_->origins, origins)) timings_.reset();
  offloads_.reset();
  const Rules rules = Rules::of(options);
  if (!same_file || rules != rules_.current()) rules_ = RuleHistory(rules);
  planned_rules_ = rules_;
  // A new rule is to be seen, which it is not in the colours of op classes or of times that it has outdated.
  const bool has_new_rules = same_file ? rules != Rules::of(options_) : rules != Rules{};
  if (has_new_rules && (colour_by_ == ColourBy::OpClass || colour_by_ == ColourBy::Time))
    colour_by_ = ColourBy::Placement;
  if (!timings_ && colour_by_ == ColourBy::Time) colour_by_ = ColourBy::OpClass;
}

void Document::set_rules(const Rules& rules) { replan(rules_.changed(rules)); }

void Document::replan(RuleHistory history) {
  if (history.current() == rules_.current()) return;
  open(history.current().applied_to(options_));
  rules_ = std::move(history);
  emit rules_changed();
}

void Document::fetch_offloads() {
  if (offloads_ || ir_stages_.empty() || pending_.model || std::exchange(pending_.offloads, true)) return;
  ask<OffloadReport>(OffloadsRequest{options_}, "Listing the offloads", "list the offloads",
                     [this](OffloadReport report) {
                       offloads_ = std::move(report);
                       emit offloads_changed();
                     });
}

void Document::fetch_devices() {
  if (!devices_.empty() || std::exchange(pending_.devices, true)) return;
  ask<DeviceList>(DevicesRequest{}, "Looking for devices", "list the devices", [this](DeviceList list) {
    devices_ = std::move(list.devices);
    emit devices_changed();
  });
}

void Document::set_stage(std::shared_ptr<const Stage> stage) {
  stage_ = std::move(stage);
  statistics_ = Statistics(model_->origins, stage_.get());
}

void Document::show_stage(const std::string& name) {
  if (name == wanted_stage_ || pending_.model) return;
  wanted_stage_ = name;
  if (const auto known = stages_.find(name); known != stages_.end() && known->second)
    set_stage(known->second);
  fetch_stage(name);
  emit stage_changed();
}

void Document::fetch_source() {
  if (has_source_ && !pending_.model) fetch_stage(kSourceStage);
}

void Document::fetch_stage(const std::string& name) {
  if (!stages_.try_emplace(name).second) return;
  ask<StageGraph>(StageRequest{options_, name}, "Fetching the stage " + name, "show the stage " + name,
                  [this, name](StageGraph graph) {
                    stages_[name] = to_stage(std::move(graph));
                    if (name == wanted_stage_) set_stage(stages_[name]);
                    emit stage_changed();
                  });
}

std::shared_ptr<const Stage> Document::source() const {
  const auto found = stages_.find(kSourceStage);
  return found == stages_.end() ? nullptr : found->second;
}

void Document::run(bool profile) {
  if (ir_stages_.empty() || pending_.model) return;
  pending_.long_job = true;
  ask<RunReport>(RunRequest{.model = options_, .profile = profile}, "Compiling",
                 profile ? "profile the model" : "run the model", [this, profile](RunReport report) {
                   pending_.long_job = false;
                   const bool is_first_profile = profile && !timings_;
                   if (profile) {
                     timings_.emplace(model_->origins, report);
                     timings_revision_ = revision_;
                   }
                   last_run_ = std::move(report);
                   run_revision_ = revision_;
                   emit times_changed();
                   if (is_first_profile && colour_by_ == ColourBy::OpClass) set_colour_by(ColourBy::Time);
                 });
}

void Document::stop() {
  worker_.stop();
  abandon_wishes();
  emit activity_changed();
}

void Document::abandon_wishes() {
  pending_ = {};
  rules_ = planned_rules_;
  emit rules_changed();
  std::erase_if(stages_, [](const auto& entry) { return !entry.second; });
  if (!stage_ || wanted_stage_ == stage_->name()) return;
  wanted_stage_ = stage_->name();
  emit stage_changed();
}

void Document::select(Selection selection, const QObject* picker) {
  if (!model_ || selection == selection_) return;
  selection_ = std::move(selection);
  coverage_ = Coverage(model_->origins, selection_);
  emit selection_changed(picker);
}

void Document::set_naming(SpanNaming naming) {
  naming_ = naming;
  emit naming_changed();
}

void Document::set_colour_by(ColourBy colour_by) {
  colour_by_ = colour_by;
  emit colouring_changed();
}

QString Document::file_name() const { return file_of(options_).fileName(); }

bool Document::is_example() const {
  return !options_.path.empty() && file_of(options_).absolutePath() == examples_folder();
}

std::vector<std::string> Document::export_notes() const {
  return exported_.path == options_.path && !is_example() ? exported_.notes : std::vector<std::string>{};
}

Details Document::details() const {
  if (!model_) return {};
  return describe({.model = *model_,
                   .statistics = statistics_,
                   .stage = stage_.get(),
                   .source = source().get(),
                   .timings = timings(),
                   .timings_outdated = are_timings_outdated(),
                   .naming = naming_,
                   .file_name = file_name().toStdString()},
                  selection_);
}

}  // namespace spanlight::ui
