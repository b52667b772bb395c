// Opens models and workspaces, saves the workspace, and sees that no unsaved work is lost without a word.
#pragma once

#include <QObject>
#include <QStringList>
#include <functional>
#include <memory>

#include "ui/state/document.h"
#include "ui/state/recovery.h"
#include "ui/window/run_window.h"

namespace spanlight::ui {

class GraphView;
class Notices;

class WorkspaceKeeper final : public QObject {
  Q_OBJECT

 public:
  using Then = std::function<void()>;

  WorkspaceKeeper(Document& document, GraphView& graph, Notices& notices, QWidget* window);

  /// Opens what the command line names, and offers what a crash left behind.
  void start(const WindowOptions& options);
  /// A model or a workspace, whichever the content is.
  void open(const QString& path);
  void open_example(const std::string& name);
  void import(const ExportRequest& request);
  /// `then` follows only a save that succeeded.
  void save(const Then& then = {});
  void save_as(const Then& then = {});
  /// Goes on at once where nothing is unsaved, and otherwise as the user answers.
  void confirm_leaving(const Then& then);
  /// The user has let the unsaved work go.
  void close();

  /// Counts options, rules, threads, notes, pinned runs and a search. What is selected or shown is worth no
  /// question.
  bool has_unsaved_work() const;
  bool is_closed() const { return is_closed_; }
  static QStringList recent_files();

 signals:
  void changed();

 private:
  /// The part of a workspace that counts as work.
  struct Work {
    ModelOptions options;
    int threads = 0;
    std::vector<std::pair<std::string, double>> runs;
    /// Tells one search for rules from another.
    double tuning_seconds = 0;
    LayerNotes notes;

    static Work of(const ModelOptions& options, int threads, const std::vector<PinnedRun>& runs);
    static Work of(const Workspace& workspace);
    friend bool operator==(const Work&, const Work&) = default;
  };

  void open_now(const ModelOptions& options);
  /// `path` is empty for work that has no file. `saved` is what counts as saved afterwards.
  void restore(const Workspace& workspace, const QString& path, const Work& saved, const Then& then = {});
  /// Each of these two is true where the workspace must wait for the user, whose answer goes to `retry`.
  bool offer_machine(const Workspace& workspace, const std::function<void(const Workspace&)>& retry);
  bool offer_missing_files(const Workspace& workspace, const std::function<void(const Workspace&)>& retry);
  void adopt(const Workspace& workspace);
  void offer_libraries();
  void offer_recovery();
  /// `path` is the workspace that the work belonged to, or empty.
  void restore_unsaved(const Workspace& workspace, QString path, const Then& then);
  /// As `confirm_leaving`, but pinned runs alone are no reason to ask, since they stay.
  void confirm_opening(const Then& then);
  /// As Work lists them.
  std::vector<std::pair<std::string, double>> saved_among(const std::vector<PinnedRun>& runs) const;
  void begin_model();
  void note_change();
  /// With the rules that are still being planned too.
  ModelOptions options_with_rules() const;
  Workspace workspace() const;
  Work work() const;
  void write(const QString& path, const Then& then);

  Document& document_;
  GraphView& graph_;
  Notices& notices_;
  QWidget* window_;

  Work saved_;
  std::vector<std::string> unconfirmed_libraries_;
  RecoveryCopy copy_;
  std::optional<Work> copied_;
  std::unique_ptr<RecoveryCopy> abandoned_;
  bool is_closed_ = false;
};

}  // namespace spanlight::ui
