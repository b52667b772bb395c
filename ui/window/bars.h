// The strips around the views: a choice in the tool bar, the banner for errors, and the status line.
#pragma once

#include <QComboBox>
#include <QFrame>
#include <QStatusBar>
#include <vector>

class QLabel;
class QMenu;
class QProgressBar;

namespace spanlight::ui {

class Feedback;
class Jobs;
class OpenModel;
class Results;

/// A combo box, and a menu that offers the same options. A choice in either emits `activated`.
class MenuComboBox final : public QComboBox {
 public:
  struct Option {
    QString text;
    QString tooltip;
    bool enabled = true;
  };

  explicit MenuComboBox(QMenu* menu);
  void set_options(const std::vector<Option>& options, int current);

 private:
  QMenu* menu_;
};

/// Says what went wrong until it is closed or the next work starts. Nothing else changes.
class Banner final : public QFrame {
 public:
  explicit Banner(const Feedback& feedback);
};

class StatusLine final : public QStatusBar {
 public:
  StatusLine(const OpenModel& model, const Results& results, const Jobs& jobs, const Feedback& feedback);

 private:
  void show_summary();
  void show_activity();

  const OpenModel& model_;
  const Results& results_;
  const Jobs& jobs_;
  QLabel* summary_;
  QLabel* caveat_;
  QLabel* activity_;
  QProgressBar* progress_;
};

}  // namespace spanlight::ui
