#include "ui/state/model_diff.h"

#include <QScopedValueRollback>
#include <QTimer>
#include <algorithm>
#include <utility>

#include "core/options/table.h"
#include "core/support/error.h"
#include "ui/logic/wording.h"

namespace spanlight::ui {

ModelDiff::ModelDiff(OpenModel& model, const Jobs& jobs, const Results& results, SharedSelection& selection,
                     Appearance& appearance, Feedback& feedback)
    : model_(model),
      jobs_(jobs),
      results_(results),
      selection_(selection),
      appearance_(appearance),
      feedback_(feedback) {
  constexpr int kWatchOtherMs = 1000;
  connect(&model, &OpenModel::changed, this, [this](bool same_file) {
    const bool keeps_ids =
        report_ && same_origins(report_->models.front().info.origins, model_.info()->origins);
    if (report_ && !(same_file && keeps_ids)) {
      const std::string other = other_path_;
      close();
      if (same_file) compare_with(other);
    }
    emit state_changed();
  });
  connect(&model, &OpenModel::files_changed, this, &ModelDiff::state_changed);
  connect(&jobs, &Jobs::activity_changed, this, &ModelDiff::state_changed);
  for (const SharedSelection* leader : {&selection, &drawn_a_.selection, &drawn_b_.selection})
    connect(leader, &SharedSelection::changed, this, [this, leader] { follow_selection(*leader); });
  connect(&appearance, &Appearance::naming_changed, this, [this] {
    for (DrawnModel* drawn : {&drawn_a_, &drawn_b_}) drawn->appearance.set_naming(appearance_.naming());
  });
  auto* watch = new QTimer(this);
  connect(watch, &QTimer::timeout, this, &ModelDiff::watch_other);
  watch->start(kWatchOtherMs);
}

bool ModelDiff::can_compare() const {
  return model_.info() && !model_.is_planning() && !jobs_.has_long_job();
}

void ModelDiff::compare_with(const std::string& path) { ask(path, false); }

void ModelDiff::compare_again(bool run) { ask(other_path_, run); }

ModelOptions ModelDiff::options_for(const std::string& path) const {
  const ModelOptions& own = model_.options();
  ModelOptions other =
      with_options_of(Affects::Lowering, {.path = path, .treat_as_eval = own.treat_as_eval}, own);
  if (is_workspace(path)) other = read_workspace(path).options;
  // Those are loaded already, and a workspace's own would need the user's word.
  other.op_libraries = own.op_libraries;
  return on_machine(other, machine_of(own));
}

void ModelDiff::ask(const std::string& path, bool run) {
  if (!can_compare()) return;
  const std::string action = "compare with " + base_name(path);
  DiffRequest request{.model = model_.options(),
                      .threads = model_.threads(),
                      .run = run,
                      .seconds = static_cast<double>(results_.seconds()),
                      .gives_models = true};
  try {
    request.other = options_for(path);
  } catch (const Error& error) {
    return feedback_.report_failure(QString::fromStdString("Could not " + action), error.what());
  }
  std::vector<NamedFile> files = files_read(request.other);
  files.push_back({"the workspace", path});
  const auto answered = [=, this, stamps = file_stamps(files),
                         revision = model_.revision()](DiffReport report) {
    other_path_ = path;
    other_stamps_ = stamps;
    has_other_changed_ = false;
    revision_ = revision;
    take(std::move(report), request);
  };
  model_.ask(request, {"Comparing with " + base_name(path), action, true}, this, answered);
}

void ModelDiff::take(DiffReport report, const DiffRequest& request) {
  // The views refer to the last report until they hear of this one.
  const auto last = std::exchange(report_, std::make_shared<const DiffReport>(std::move(report)));
  rows_.emplace(*report_);
  draw(DiffSide::A, request.model);
  draw(DiffSide::B, request.other);
  appearance_.set_overlay(ColourBy::Change, drawn_a_.appearance.overlay(ColourBy::Change));
  emit changed();
  emit compared();
  if (const std::optional<uint32_t> suspect = rows_->first_suspect()) return select_rows({*suspect});
  follow_selection(selection_);
}

void ModelDiff::draw(DiffSide side, const ModelOptions& options) {
  const DiffModel& compared = report_->models.at(static_cast<size_t>(side));
  DrawnModel& shown = drawn(side);
  shown.model.show_only(
      options, compared.info,
      compared.graph ? std::make_shared<const StageIndex>(kImportedStage, *compared.graph) : nullptr);
  shown.appearance.set_naming(appearance_.naming());
  shown.appearance.set_overlay(ColourBy::Change, std::make_shared<const Overlay>(rows_->overlay(side)));
  shown.appearance.set_colour_by(ColourBy::Change);
}

void ModelDiff::close() {
  rows_.reset();
  const auto last = std::exchange(report_, nullptr);
  other_path_.clear();
  other_stamps_.clear();
  appearance_.set_overlay(ColourBy::Change, nullptr);
  emit changed();
}

std::vector<uint32_t> ModelDiff::selected_rows() const {
  if (!rows_) return {};
  std::vector<uint32_t> rows = rows_->rows_of(DiffSide::A, selection_.current());
  for (const uint32_t row : rows_->rows_of(DiffSide::B, drawn_b_.selection.current())) {
    if (!report_->layers[row].a) rows.push_back(row);
  }
  return rows;
}

void ModelDiff::select_rows(const std::vector<uint32_t>& rows, const QObject* picker) {
  {
    const QScopedValueRollback selecting(is_selecting_, true);
    drawn_a_.selection.select(rows_->selection_of(DiffSide::A, rows));
    drawn_b_.selection.select(rows_->selection_of(DiffSide::B, rows));
    selection_.select(rows_->selection_of(DiffSide::A, rows), picker);
  }
  emit selection_changed(picker);
}

void ModelDiff::follow_selection(const SharedSelection& leader) {
  if (!rows_ || is_selecting_) return;
  {
    const QScopedValueRollback selecting(is_selecting_, true);
    const bool is_from_b = &leader == &drawn_b_.selection;
    const Selection in_a = is_from_b ? rows_->carried_over(DiffSide::B, leader.current()) : leader.current();
    if (!is_from_b) drawn_b_.selection.select(rows_->carried_over(DiffSide::A, in_a));
    drawn_a_.selection.select(in_a);
    selection_.select(in_a);
  }
  emit selection_changed(nullptr);
}

void ModelDiff::watch_other() {
  const bool has_changed = !changed_since(other_stamps_).empty();
  if (std::exchange(has_other_changed_, has_changed) != has_changed) emit state_changed();
}

}  // namespace spanlight::ui
