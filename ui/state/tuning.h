// The search for faster rules: the one under way, or the last one's report.
#pragma once

#include <QObject>
#include <optional>

#include "ui/state/rule_editor.h"

namespace spanlight::ui {

/// The report comes along with the worker's progress, so Stop keeps it as it stands.
class Tuning final : public QObject {
  Q_OBJECT

 public:
  Tuning(OpenModel& model, const Jobs& jobs, RuleEditor& rules);

  /// Fills in the request's model and threads. Where the model has the rules of a point, the search starts
  /// from that point's baseline again, since it would otherwise keep them as the user's.
  void start(TuneRequest request);
  /// Gives the model a point's rules, as one step of undo. That ends a search.
  void apply(size_t point);
  /// From a workspace. A report whose rules cannot be read is dropped.
  void restore(std::optional<TuneReport> report);

  bool is_running() const { return is_running_; }
  /// Null until a search has measured its baseline.
  const TuneReport* report() const { return report_ ? &*report_ : nullptr; }
  /// What a workspace keeps: the report, unless it is outdated.
  std::optional<TuneReport> lasting_report() const { return is_outdated() ? std::nullopt : report_; }
  /// Other rules leave it current, but not another file, inputs, machine or number of threads.
  bool is_outdated() const;
  /// The point whose rules the model has.
  std::optional<size_t> applied() const;

 signals:
  /// The report, or whether a search is running.
  void changed();

 private:
  void take_progress();
  void take(TuneReport report);

  OpenModel& model_;
  const Jobs& jobs_;
  RuleEditor& rules_;
  bool is_running_ = false;
  std::optional<TuneReport> report_;
  /// What the report was made with.
  ModelOptions options_;
  int threads_ = 0;
  bool have_files_changed_ = false;
  /// The same for the search under way.
  TuneRequest asked_;
};

}  // namespace spanlight::ui
