// The Python that the selection came from, with each line's ops and time.
#pragma once

#include <QWidget>
#include <optional>

#include "ui/state/python_source.h"

class QComboBox;
class QPushButton;

namespace spanlight::ui {

class CodeView;
class LineLabel;
class OpenModel;
class Results;
class SharedSelection;
struct LineLook;

class PythonPanel final : public QWidget {
 public:
  PythonPanel(const OpenModel& model, const Results& results, SharedSelection& selection);

 private:
  void start_over();
  std::optional<SpanId> first_with_a_line() const;
  void follow_selection();
  void show_file(const std::string& path);
  void go_to(int number);
  void show_remark();
  void locate();
  const std::vector<SpanId>* spans_at(int line) const;
  LineLook look_of(int line) const;
  void pick(int line);
  void showEvent(QShowEvent* event) override;

  const OpenModel& model_;
  const Results& results_;
  SharedSelection& selection_;
  QComboBox* files_;
  LineLabel* remark_;
  QPushButton* locate_;
  CodeView* code_;

  /// Absent until the panel is first shown with this model.
  std::optional<std::map<std::string, SpansByLine>> spans_;
  /// Where the user has found the files that the model names.
  std::map<std::string, QString> located_;
  std::string path_;
  PythonText text_;
  bool selection_has_lines_ = false;
};

}  // namespace spanlight::ui
