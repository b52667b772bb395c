#include "ui/state/document.h"

#include <QDir>
#include <QFileInfo>
#include <QPointer>
#include <QStandardPaths>
#include <algorithm>
#include <utility>

#include "core/options/table.h"
#include "core/support/text.h"
#include "ui/logic/named_selection.h"
#include "ui/logic/wording.h"

namespace spanlight::ui {
namespace {

QString examples_folder() {
  const QString fallback =
      QStandardPaths::writableLocation(QStandardPaths::GenericCacheLocation) + "/spanlight";
  const QString chosen = qEnvironmentVariable("SPANLIGHT_CACHE");
  return QDir(chosen.isEmpty() ? fallback : chosen).absoluteFilePath("examples");
}

QFileInfo file_of(const ModelOptions& options) { return QFileInfo(QString::fromStdString(options.path)); }

bool is_about_model(const WorkerClient::Question& question) {
  return std::visit([](const auto& request) { return requires { request.model; }; }, question);
}

std::shared_ptr<const Stage> to_stage(StageGraph graph) {
  return std::make_shared<const Stage>(std::move(graph.name), std::move(graph.graph));
}

}  // namespace

Document::Document(std::string worker_path, SpanNaming naming)
    : worker_(std::move(worker_path)), naming_(naming) {}

void Document::send(WorkerClient::Question question, Job job, const QObject* asker, Taker take,
                    Otherwise otherwise) {
  if (job.is_long) emit work_started();
  if (!worker_.is_busy()) activity_ = {job.activity};
  const QPointer<const QObject> listener(asker);
  const uint64_t number = ++last_question_;
  questions_[number] = {std::move(job), [listener, tell = std::move(otherwise)](const std::string& reason) {
                          if (listener && tell) tell(reason);
                        }};
  WorkerClient::Handler handler = [this, number, listener, is_of_model = is_about_model(question),
                                   accept = std::move(take)](WorkerClient::Answer answer) {
    const auto found = questions_.find(number);
    if (found == questions_.end()) return;
    if (auto* progress = std::get_if<Progress>(&answer)) {
      activity_ = std::move(*progress);
      emit activity_changed();
      return;
    }
    if (auto failure = is_of_model ? failure_for_changed_file() : std::nullopt) answer = *std::move(failure);
    const Question asked = std::move(found->second);
    questions_.erase(found);
    if (!questions_.empty()) activity_ = {questions_.begin()->second.job.activity};
    if (listener && !accept(answer)) {
      const auto* failure = std::get_if<Failure>(&answer);
      const std::string reason = failure != nullptr ? failure->message : "The worker's reply made no sense.";
      asked.otherwise(reason);
      if (!asked.job.action.empty())
        emit failed(QString::fromStdString("Could not " + asked.job.action), QString::fromStdString(reason));
    }
    notice_changed_files();
    emit activity_changed();
  };
  if (const auto failure = is_about_model(question) ? failure_for_changed_file() : std::nullopt) {
    QMetaObject::invokeMethod(this, [handler, failure] { handler(*failure); }, Qt::QueuedConnection);
    return;
  }
  worker_.send(std::move(question), std::move(handler));
  emit activity_changed();
}

void Document::fetch(WorkerClient::Question question, Job job, Taker take) {
  send(std::move(question), std::move(job), this, std::move(take), [this](const std::string& reason) {
    if (!reason.empty()) abandon_wishes();
  });
}

template <typename Expected>
void Document::fetch(WorkerClient::Question question, Job job, std::function<void(Expected)> then) {
  fetch(std::move(question), std::move(job), taker(std::move(then)));
}

std::optional<Failure> Document::failure_for_changed_file() const {
  const FileStamps changed = changed_files();
  if (pending_.model || changed.empty()) return std::nullopt;
  return Failure{cat(base_name(changed.begin()->first), " has changed on disk; reload it (F5) first.")};
}

bool Document::has_long_job() const {
  return std::ranges::any_of(questions_, [](const auto& entry) { return entry.second.job.is_long; });
}

bool Document::can_run() const { return !ir_stages_.empty() && !pending_.model && !has_long_job(); }

void Document::drop_questions() {
  worker_.forget();
  for (const auto& [number, question] : std::exchange(questions_, {})) question.otherwise({});
}

void Document::open(const ModelOptions& options, std::function<void()> then) {
  if (worker_.is_busy() && (has_long_job() || options.path != options_.path)) worker_.stop();
  // A process loads a library for good, so a new version takes a new worker.
  const FileStamps changed = changed_files();
  if (std::ranges::any_of(options_.op_libraries, [&](const auto& path) { return changed.contains(path); }))
    worker_.stop();
  // Whoever hears that a question was dropped must not ask it again with the old options.
  pending_.model = true;
  drop_questions();
  abandon_wishes();
  pending_.model = true;
  wanted_options_ = options;
  emit work_started();
  const std::string name = base_name(options.path);
  const Job job{"Opening " + name, "open " + name};
  const FileStamps stamps = file_stamps(files_read(options));
  const auto ask_unless_changed = [=, this](WorkerClient::Question question, const Taker& take) {
    // The two answers may be about two different files, and a failure may come from the change.
    const Taker take_or_start_over = [=, this](WorkerClient::Answer& answer) {
      if (changed_since(stamps).empty()) return take(answer);
      open(options, then);
      return true;
    };
    fetch(std::move(question), job, take_or_start_over);
  };
  const auto finish = [=, this](Opened opened, std::shared_ptr<const Stage> stage) {
    adopt(options, stamps, std::move(opened), std::move(stage));
    if (then) then();
  };
  const auto ask_for_stage = [=, this](Opened opened) {
    if (opened.stages.empty()) return finish(std::move(opened), nullptr);
    const bool keeps_stage = options.path == options_.path && !ir_stages_.empty() &&
                             std::ranges::count(opened.stages, wanted_stage_, &StageSummary::name) > 0;
    const StageRequest request{options, keeps_stage ? wanted_stage_ : opened.stages.back().name};
    ask_unless_changed(
        request,
        taker<StageGraph>([finish, kept = std::make_shared<Opened>(std::move(opened))](StageGraph graph) {
          finish(std::move(*kept), to_stage(std::move(graph)));
        }));
  };
  ask_unless_changed(OpenRequest{options}, taker<Opened>(ask_for_stage));
}

void Document::import(const ExportRequest& request, std::function<void()> then) {
  if (worker_.is_busy()) stop();
  fetch<Exported>(request, {"Exporting " + request.spec, "import " + request.spec, true},
                  [this, proceed = std::move(then)](const Exported& exported) {
                    exported_ = exported;
                    open({.path = exported.path}, proceed);
                  });
}

void Document::open_example(const std::string& name, std::function<void()> then) {
  const ModelOptions options{.path = cat(examples_folder().toStdString(), '/', name, ".pt2")};
  if (file_of(options).exists()) return open(options, std::move(then));
  QDir().mkpath(examples_folder());
  import({.spec = "example:" + name, .output = options.path}, std::move(then));
}

void Document::adopt(const ModelOptions& options, const FileStamps& stamps, Opened opened,
                     std::shared_ptr<const Stage> stage) {
  const bool same_file = model_ && options.path == options_.path && options.program == options_.program;
  if (options != options_ || stamps != stamps_) ++revision_;
  stamps_ = stamps;
  has_noticed_change_ = false;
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
  selection_ = same_file ? carry_over(selection_, model_->origins, origins) : Selection{};
  if (!same_file) last_run_.reset();
  if (options.path != options_.path) pinned_runs_.clear();
  if (!same_file || !same_origins(model_->origins, origins)) {
    timings_.reset();
    verification_.reset();
  }
  offloads_.reset();
  const Rules rules = Rules::of(options);
  if (!same_file || rules != rules_.current()) rules_ = RuleHistory(rules);
  planned_rules_ = rules_;
  // A new rule is to be seen, which it is not in the colours of op classes or of results that it has
  // outdated.
  const bool has_new_rules = !rules.places_like(same_file ? Rules::of(options_) : Rules{});
  const bool hides_rules =
      colour_by_ == ColourBy::OpClass || colour_by_ == ColourBy::Time || colour_by_ == ColourBy::Error;
  if (has_new_rules && hides_rules) colour_by_ = ColourBy::Placement;
  if ((!timings_ && colour_by_ == ColourBy::Time) || (!verification_ && colour_by_ == ColourBy::Error))
    colour_by_ = ColourBy::OpClass;
}

void Document::set_rules(const Rules& rules) { replan(rules_.changed(rules)); }

void Document::replan(RuleHistory history) {
  if (history.current() == rules_.current()) return;
  // Another file is on its way, for which the rule was not meant.
  if (pending_.model && wanted_options_.path != options_.path) {
    emit rules_changed();
    return;
  }
  open(history.current().applied_to(wanted_options()));
  rules_ = std::move(history);
  emit rules_changed();
}

void Document::fetch_offloads() {
  if (offloads_ || ir_stages_.empty() || pending_.model || std::exchange(pending_.offloads, true)) return;
  fetch<OffloadReport>(OffloadsRequest{options_}, {"Listing the offloads", "list the offloads"},
                       [this](OffloadReport report) {
                         offloads_ = std::move(report);
                         emit offloads_changed();
                       });
}

void Document::fetch_devices() {
  if (!devices_.empty() || std::exchange(pending_.devices, true)) return;
  fetch<DeviceList>(DevicesRequest{}, {"Looking for devices", "list the devices"}, [this](DeviceList list) {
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
  if (has_source_) fetch_stage(kSourceStage);
}

void Document::fetch_stage(const std::string& name) {
  if (pending_.model || !stages_.try_emplace(name).second) return;
  fetch<StageGraph>(StageRequest{options_, name}, {"Fetching the stage " + name, "show the stage " + name},
                    [this, name](StageGraph graph) {
                      stages_[name] = to_stage(std::move(graph));
                      if (name == wanted_stage_) set_stage(stages_[name]);
                      emit stage_changed();
                    });
}

std::shared_ptr<const Stage> Document::stage_named(const std::string& name) const {
  const auto found = stages_.find(name);
  return found == stages_.end() ? nullptr : found->second;
}

void Document::run(bool profile) {
  if (!can_run()) return;
  fetch<RunReport>(RunRequest{.model = options_, .threads = threads_, .profile = profile},
                   {"Compiling", profile ? "profile the model" : "run the model", true},
                   [this, profile, revision = revision_](RunReport report) {
                     const bool is_first_profile = profile && !timings_;
                     if (profile) {
                       timings_.emplace(model_->origins, report);
                       timings_revision_ = revision;
                       timings_options_ = options_;
                     }
                     last_run_ = std::move(report);
                     run_revision_ = revision;
                     emit times_changed();
                     if (is_first_profile && colour_by_ == ColourBy::OpClass) set_colour_by(ColourBy::Time);
                   });
}

void Document::verify() {
  if (!can_run()) return;
  fetch<VerifyReport>(VerifyRequest{options_, threads_}, {"Verifying", "verify the model", true},
                      [this, revision = revision_](VerifyReport report) {
                        verification_ = std::move(report);
                        verification_revision_ = revision;
                        emit verification_changed();
                      });
}

void Document::pin_run(const std::string& name) {
  pinned_runs_.push_back({name, timings_options_, summarised(model_->origins, timings_->report)});
  emit pins_changed();
}

void Document::unpin(size_t index) {
  pinned_runs_.erase(pinned_runs_.begin() + static_cast<ptrdiff_t>(index));
  emit pins_changed();
}

void Document::set_pinned_runs(std::vector<PinnedRun> runs) {
  pinned_runs_ = std::move(runs);
  emit pins_changed();
}

void Document::set_threads(int threads) {
  if (std::exchange(threads_, threads) == threads) return;
  ++revision_;
  if (model_) emit model_changed(true);
  emit rules_changed();
}

void Document::stop() {
  worker_.stop();
  drop_questions();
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

FileStamps Document::changed_files() const {
  FileStamps changed = changed_since(stamps_);
  // The worker says so itself where a file is missing, which it also is for a moment while it is replaced.
  std::erase_if(changed, [](const auto& file) { return file.second.is_missing(); });
  return changed;
}

void Document::notice_changed_files() {
  if (pending_.model) return;
  const bool has_changed = !changed_files().empty();
  const bool was_noticed = std::exchange(has_noticed_change_, has_changed);
  const bool has_results = last_run_ || verification_;
  if (!has_changed || was_noticed || !has_results) return;
  ++revision_;
  emit model_changed(true);
}

void Document::require_not_in_use(const NamedFile& output) const {
  std::vector<NamedFile> in_use = files_read(options_);
  in_use.push_back({"the workspace", workspace_path_.toStdString()});
  require_separate_outputs({output}, in_use);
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
                   .verification = verification(),
                   .verification_outdated = is_verification_outdated(),
                   .naming = naming_,
                   .file_name = file_name().toStdString()},
                  selection_);
}

}  // namespace spanlight::ui
