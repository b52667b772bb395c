#include "ui/graph/export_dialog.h"

#include <QFileInfo>
#include <QMessageBox>
#include <QThread>
#include <unordered_map>
#include <utility>

#include "ui/dialogs/dialogs.h"
#include "ui/graph/export.h"
#include "ui/graph/graph_view.h"
#include "ui/state/open_model.h"
#include "ui/widgets/panel_parts.h"

namespace spanlight::ui {
namespace {

constexpr const char* kFailure = "Could not export the graph";

/// The graph as it was when the user asked, who may change anything while it is written.
class ExportJob {
 public:
  ExportJob(const GraphView& view, QString path)
      : path_(std::move(path)),
        scene_(view.shared_scene()),
        marks_(view.marks()),
        picture_(own_copy(view.picture())) {
    for (ItemMarks& item : marks_.items) {
      if (item.comparison != nullptr)
        item.comparison = &comparisons_.try_emplace(item.comparison, *item.comparison).first->second;
    }
  }
  ExportJob(const ExportJob&) = delete;
  ExportJob& operator=(const ExportJob&) = delete;

  void run() {
    try {
      const CardFonts fonts;
      Picture picture = picture_;
      picture.fonts = &fonts;
      note_ = export_picture(picture, path_.toStdString());
    } catch (const std::exception& error) {
      failure_ = error.what();
    }
  }

  void report(Feedback& feedback, QWidget* parent) const {
    if (failure_) return feedback.report_failure(kFailure, to_qt(*failure_));
    feedback.report_success("Saved " + QFileInfo(path_).fileName());
    if (note_.empty()) return;
    auto* message =
        new QMessageBox(QMessageBox::Information, "Export Graph", to_qt(note_), QMessageBox::Ok, parent);
    message->setAttribute(Qt::WA_DeleteOnClose);
    message->open();
  }

 private:
  Picture own_copy(const Picture& shown) const {
    return {.scene = *scene_,
            .marks = marks_,
            .naming = shown.naming,
            .times_outdated = shown.times_outdated,
            .errors_outdated = shown.errors_outdated,
            .slowest = shown.slowest};
  }

  QString path_;
  std::shared_ptr<const Scene> scene_;
  Marks marks_;
  /// Copies of those that the marks pointed to.
  std::unordered_map<const Comparison*, Comparison> comparisons_;
  Picture picture_;
  std::string note_;
  std::optional<std::string> failure_;
};

void export_to(GraphView& view, const OpenModel& model, Feedback& feedback, const QString& path) {
  if (view.scene() == nullptr) return;
  try {
    model.require_not_in_use({"the picture", path.toStdString()});
  } catch (const std::exception& error) {
    return feedback.report_failure(kFailure, error.what());
  }
  const auto job = std::make_shared<ExportJob>(view, path);
  QThread* thread = QThread::create([job] { job->run(); });
  thread->setObjectName("export");
  thread->setParent(&view);
  QObject::connect(thread, &QThread::finished, &view, [job, thread, &view, &feedback] {
    job->report(feedback, &view);
    thread->deleteLater();
  });
  feedback.report_success("Exporting " + QFileInfo(path).fileName() + "…");
  thread->start(QThread::LowPriority);
}

}  // namespace

void ask_to_export(GraphView& view, const OpenModel& model, Feedback& feedback, QWidget* parent) {
  if (view.scene() == nullptr) {
    feedback.report_failure(kFailure, "It is not drawn yet. Try again once it is.");
    return;
  }
  const QString ending = '-' + to_qt(view.scene()->tree->stage().name()) + ".svg";
  ask_for_file(parent,
               {"Export Graph", suggested_path(model, ending), "SVG, PDF or PNG (*.svg *.pdf *.png)", true},
               [&view, &model, &feedback](const QString& path) { export_to(view, model, feedback, path); });
}

}  // namespace spanlight::ui
