// The open model's comparison with another file: what differs, and both graphs for drawing side by side.
#pragma once

#include <QObject>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "ui/logic/diff_rows.h"
#include "ui/state/appearance.h"
#include "ui/state/results.h"
#include "ui/state/shared_selection.h"

namespace spanlight::ui {

/// The owners that a graph view reads, for a model that is only drawn. Nothing asks its jobs for anything.
struct DrawnModel {
  Feedback feedback;
  Jobs jobs{{}, feedback};
  OpenModel model{jobs, feedback};
  Results results{model, jobs};
  SharedSelection selection{model};
  Appearance appearance{model, results, jobs, {}};
};

/// The open model is A. The selections of the two drawn models follow the one selection, and lead it where
/// the user picks in their graphs.
class ModelDiff final : public QObject {
  Q_OBJECT

 public:
  ModelDiff(OpenModel& model, const Jobs& jobs, const Results& results, SharedSelection& selection,
            Appearance& appearance, Feedback& feedback);

  bool can_compare() const;
  /// A workspace brings its own rules, and any other file takes the open model's.
  void compare_with(const std::string& path);
  /// With the same file, as it is now.
  void compare_again(bool run);
  void close();

  /// Both are null until there is a comparison.
  const std::shared_ptr<const DiffReport>& report() const { return report_; }
  const DiffRows* rows() const { return rows_ ? &*rows_ : nullptr; }
  bool has_both_graphs() const { return report_ && report_->models[0].graph && report_->models[1].graph; }
  /// Of the file or workspace that the user chose.
  const std::string& other_path() const { return other_path_; }
  /// Whether either model, its inputs or a rule has changed since.
  bool is_outdated() const { return report_ && (revision_ != model_.revision() || has_other_changed_); }
  DrawnModel& drawn(DiffSide side) { return side == DiffSide::A ? drawn_a_ : drawn_b_; }

  std::vector<uint32_t> selected_rows() const;
  void select_rows(const std::vector<uint32_t>& rows, const QObject* picker = nullptr);

 signals:
  /// There is another report, or none.
  void changed();
  /// Follows `changed` where the user has asked for it.
  void compared();
  /// `can_compare` or `is_outdated` may have changed.
  void state_changed();
  void selection_changed(const QObject* picker);

 private:
  void ask(const std::string& path, bool run);
  ModelOptions options_for(const std::string& path) const;
  void take(DiffReport report, const DiffRequest& request);
  void draw(DiffSide side, const ModelOptions& options);
  void follow_selection(const SharedSelection& leader);
  void watch_other();

  OpenModel& model_;
  const Jobs& jobs_;
  const Results& results_;
  SharedSelection& selection_;
  Appearance& appearance_;
  Feedback& feedback_;
  DrawnModel drawn_a_;
  DrawnModel drawn_b_;
  std::shared_ptr<const DiffReport> report_;
  std::optional<DiffRows> rows_;
  std::string other_path_;
  FileStamps other_stamps_;
  bool has_other_changed_ = false;
  uint64_t revision_ = 0;
  bool is_selecting_ = false;
};

}  // namespace spanlight::ui
