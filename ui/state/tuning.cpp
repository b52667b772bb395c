#include "ui/state/tuning.h"

#include <utility>

#include "core/options/table.h"
#include "core/support/error.h"
#include "core/tune/tuned_rules.h"

namespace spanlight::ui {
namespace {

bool has_readable_rules(const TuneReport& report) {
  try {
    for (const TunePoint& point : report.points) with_rules({}, point.rules);
    return true;
  } catch (const Error&) {
    return false;
  }
}

}  // namespace

Tuning::Tuning(OpenModel& model, const Jobs& jobs, RuleEditor& rules)
    : model_(model), jobs_(jobs), rules_(rules) {
  connect(&model, &OpenModel::replaced, this, [this](const PreviousModel& previous) {
    if (!previous.same_file) report_.reset();
  });
  connect(&model, &OpenModel::files_changed, this, [this] {
    have_files_changed_ = true;
    emit changed();
  });
  connect(&jobs, &Jobs::activity_changed, this, &Tuning::take_progress);
}

void Tuning::start(TuneRequest request) {
  request.model = applied() ? with_rules(model_.options(), report_->points.front().rules) : model_.options();
  request.threads = model_.threads();
  asked_ = request;
  is_running_ = true;
  const auto finish = [this](TuneReport report) {
    is_running_ = false;
    take(std::move(report));
  };
  const auto give_up = [this](const std::string& /*reason*/) {
    is_running_ = false;
    emit changed();
  };
  model_.ask(std::move(request), {"Tuning", "tune the model", true}, this, finish, give_up);
  emit changed();
}

void Tuning::take_progress() {
  const Progress* progress = jobs_.activity();
  if (!is_running_ || progress == nullptr || progress->partial_answer.empty()) return;
  take(decode_tune_report(progress->partial_answer));
}

void Tuning::take(TuneReport report) {
  report_ = std::move(report);
  options_ = asked_.model;
  threads_ = asked_.threads;
  have_files_changed_ = !model_.changed_files().empty();
  emit changed();
}

void Tuning::apply(size_t point) {
  rules_.set(with_rules(rules_.current(), report_->points.at(point).rules));
}

void Tuning::restore(std::optional<TuneReport> report) {
  report_ = report && has_readable_rules(*report) ? std::move(report) : std::nullopt;
  options_ = model_.options();
  threads_ = model_.threads();
  have_files_changed_ = false;
  emit changed();
}

bool Tuning::is_outdated() const {
  ModelOptions now = with_options_of(Affects::Lowering, model_.options(), options_);
  // A workspace's libraries are loaded only after its report.
  now.op_libraries = options_.op_libraries;
  return have_files_changed_ || threads_ != model_.threads() || now != options_;
}

std::optional<size_t> Tuning::applied() const {
  for (size_t point = 0; report_ && point < report_->points.size(); ++point) {
    if (agree_on(Affects::Lowering, with_rules({}, report_->points[point].rules), rules_.current()))
      return point;
  }
  return std::nullopt;
}

}  // namespace spanlight::ui
