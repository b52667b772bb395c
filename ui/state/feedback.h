// Tells the user how an action went: a failure in the banner, a success for a while in the status line.
#pragma once

#include <QObject>
#include <QString>

namespace spanlight::ui {

class Feedback final : public QObject {
  Q_OBJECT

 public:
  /// `action` is the banner's title: `Could not save the code`.
  void report_failure(const QString& action, const QString& reason) { emit failed(action, reason); }
  void report_success(const QString& news) { emit succeeded(news); }
  /// For when the user has asked for a file, a plan or a long job, and so has done with the last failure.
  void dismiss_failure() { emit failure_dismissed(); }

 signals:
  void failed(const QString& action, const QString& reason);
  void succeeded(const QString& news);
  void failure_dismissed();
};

}  // namespace spanlight::ui
