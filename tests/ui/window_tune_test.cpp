// Searching for faster rules in the real window. Which are fastest depends on the machine, so a workspace
// plants the points that are clicked.
#include <QtTest/qtestkeyboard.h>

#include <QAction>
#include <QComboBox>
#include <QFile>
#include <QLineEdit>
#include <QPushButton>
#include <QTableView>
#include <QTemporaryDir>
#include <QToolButton>

#include "core/tune/tuned_rules.h"
#include "tests/ui/window_driver.h"
#include "ui/charts/plot.h"
#include "ui/style/theme.h"

namespace spanlight::ui {
namespace {

class TuneWindow : public Window {
 protected:
  void start_search(const QString& max_error, const QString& duration) {
    part<QAction>("run.tune").trigger();
    part<QComboBox>("tune_seconds").setCurrentText(duration);
    auto& field = part<QLineEdit>("tune_max_error");
    ASSERT_TRUE(field.hasFocus());
    field.selectAll();
    QTest::keyClicks(&field, max_error + '\r');
  }

  void click_point(ChartItem point) {
    auto& chart = part<Plot>("tune_chart");
    chart.grab();
    click(*chart.surface(), chart.centre_of(point));
    settle();
  }

  std::string model_flags() const { return flags_text(rules_of(document().model.options(), {})); }
  std::string path_in_folder(const char* name) const { return folder.filePath(name).toStdString(); }

  QTemporaryDir folder;
};

TEST_F(TuneWindow, AClickOnAPointAppliesItsRulesAndUndoTakesThemBack) {
  const TuneReport report{
      .max_error = 0.01,
      .points = {{.median_ms = 8, .is_finalist = true, .samples = 1, .is_on_frontier = true},
                 {.rules = {{"precisions", "int8", "Fast."},
                            {"precisions", "blocks.2=bfloat16", "It has outliers."}},
                  .median_ms = 4,
                  .is_finalist = true,
                  .error = 0.008,
                  .samples = 1,
                  .is_on_frontier = true},
                 {.rules = {{"precisions", "int8", "Fastest."}},
                  .median_ms = 3,
                  .error = 0.2,
                  .samples = 1,
                  .is_on_frontier = true}},
      .best = 1,
      .is_complete = true,
      .samples = 1};
  write_workspace({.options = {.path = path_of("net.pt2")}, .tuning = report}, path_in_folder("a.spanlight"));
  start(path_in_folder("a.spanlight"));
  part<QAction>("run.tune").trigger();
  press("Ctrl+J");
  settle();
  EXPECT_EQ(text_of("tune_summary"), "8.00 ms → 4.00 ms, 2.0× faster, with an error of 0.008.");
  auto& rules = part<QTableView>("tuned_rules");
  EXPECT_EQ(rules.model()->index(1, 1).data().toString().toStdString(), "It has outliers.");
  click_row(rules, rules.model()->index(1, 0));
  EXPECT_EQ(document().selection.current().scopes,
            std::vector{*document().model.info()->origins.find_scope("blocks.2")});

  click_point(2);
  EXPECT_EQ(model_flags(), "--precision int8");
  EXPECT_EQ(part<Plot>("tune_chart").parts(), (Parts{0, 0, 1}));
  EXPECT_EQ(rules.model()->rowCount(), 1);
  EXPECT_FALSE(part<QToolButton>("tune_outdated").isVisible());
  press("Ctrl+Z");
  settle();
  EXPECT_EQ(model_flags(), "");
  EXPECT_TRUE(has(text_of("tune_point"), "The best"));

  part<QToolButton>("tune_apply").click();
  settle();
  part<QAction>("tune.export_torchao").trigger();
  choose_file(to_qt(path_in_folder("config.py")));
  QFile config(to_qt(path_in_folder("config.py")));
  wait_until([&] { return config.open(QIODevice::ReadOnly); });
  EXPECT_TRUE(has(config.readAll().toStdString(), "\"head\": INT8"));
  press("Ctrl+S");
  const Workspace saved = read_workspace(path_in_folder("a.spanlight"));
  EXPECT_EQ(flags_text(rules_of(saved.options, {})), flags_text(report.points[1].rules));
  EXPECT_EQ(saved.tuning.value().points.size(), 3U);

  document().model.set_threads(1);
  EXPECT_TRUE(part<QToolButton>("tune_outdated").isVisible());
}

TEST_F(TuneWindow, StopKeepsTheBestSoFarAndTheNextSearchStartsFromTheSameBaseline) {
  start("net.pt2");
  start_search("much", "5 seconds");
  EXPECT_TRUE(has(text_of("reason"), "'much' is not an error"));

  start_search("5%", "15 minutes");
  const Tuning& tuning = document().tuning;
  wait_until([&] { return tuning.report() != nullptr && tuning.report()->points.size() > 1; });
  EXPECT_TRUE(has(text_of("tune_summary"), "of 900 s"));
  part<QPushButton>("tune_start").click();
  EXPECT_EQ(worker_process(), 0);
  EXPECT_TRUE(has(text_of("tune_summary"), "Stopped."));
  EXPECT_EQ(tuning.report()->max_error, 0.05);
  settle();
  EXPECT_TRUE(window->windowTitle().startsWith('*'));
  document().tuning.apply(1);
  settle();
  EXPECT_EQ(model_flags(), "--precision int8");

  start_search("0.05", "5 seconds");
  settle();
  ASSERT_TRUE(tuning.report()->is_complete) << text_of("reason");
  EXPECT_TRUE(tuning.report()->points.front().rules.empty());
  EXPECT_LE(tuning.report()->points.at(tuning.report()->best.value()).error, 0.05);
  EXPECT_EQ(part<QPushButton>("tune_start").text().toStdString(), "Tune");
}

}  // namespace
}  // namespace spanlight::ui
