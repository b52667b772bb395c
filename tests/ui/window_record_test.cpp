// PyTorch's own time in the real window: in the tree, the graph and Compare.
#include <QtTest/qtestkeyboard.h>

#include <QAction>
#include <QApplication>
#include <QComboBox>
#include <QLineEdit>
#include <QPushButton>
#include <QTableView>
#include <QTextBrowser>

#include "core/protocol/record.h"
#include "core/support/atomic_file.h"
#include "tests/support/scratch_folder.h"
#include "tests/ui/window_driver.h"
#include "ui/models/scope_model.h"

namespace spanlight::ui {
namespace {

class Recorded : public Window {
 protected:
  /// Of net.pt2, whose fourth block is slow.
  static TorchRecord planted() {
    return {.torch_version = "2.6.0",
            .median_ms = 950,
            .recorded_ms = 1000,
            .overhead_ms = 50,
            .unclaimed_ms = 99,
            .layers = {{.scope = "stem", .median_ms = 1},
                       {.scope = "blocks", .median_ms = 900},
                       {.scope = "blocks.3", .median_ms = 900},
                       {.scope = "blocks.3.conv", .median_ms = 500},
                       {.scope = "blocks.3.norm", .median_ms = 200},
                       {.scope = "blocks.3.act", .median_ms = 150, .calls_ms = {100, 50}}}};
  }

  void start_with_planted() {
    write_file(folder.path("planted.json"), record_file_text(planted()));
    start_with({.model = {.path = path_of("net.pt2")}, .record_path = folder.path("planted.json")});
  }

  std::string torch_time(const char* layer) const {
    return row(layer).siblingAtColumn(ScopeModel::kTorchTime).data().toString().toStdString();
  }

  std::set<double> times_in_graph() const {
    std::set<double> times;
    for (const ItemMarks& marks : graph().marks().items) times.insert(marks.torch_ms);
    return times;
  }

  test::ScratchFolder folder;
};

TEST_F(Recorded, APlantedSlowLayerShowsInTheTreeTheGraphAndCompare) {
  start_with_planted();
  EXPECT_TRUE(has(text_of("recorded"), "No layer could claim 99.0 ms (9.9%). Recording added 50.0 ms (5.3%)"))
      << text_of("reason");
  EXPECT_EQ(torch_time("blocks/3"), "900 ms");
  EXPECT_EQ(torch_time("blocks/3/act/call 2"), "50.0 ms");
  EXPECT_EQ(torch_time("blocks/2"), "");
  EXPECT_EQ(part<QComboBox>("colourings").currentText(), "PyTorch");
  // The convolution has the folded norm's time, and the block's own time is that of its addition.
  const std::set<double> times = times_in_graph();
  for (const double time : {1.0, 50.0, 100.0, 700.0, 900.0}) EXPECT_TRUE(times.contains(time)) << time;

  click_button("Profile to Compare");
  settle();
  EXPECT_EQ(part<QComboBox>("baselines").currentText(), "PyTorch 2.6.0, eager");
  EXPECT_TRUE(has(text_of("finding"), "blocks.3: 900 ms → "));
  EXPECT_TRUE(has(text_of("finding"), "Whole run: 950 ms → "));
  EXPECT_EQ(part<QTableView>("changes").model()->headerData(1, Qt::Horizontal).toString(), "PyTorch");
  click_layer("stem");
  EXPECT_TRUE(has(text_of("finding"), "stem: 1.00 ms → "));
  EXPECT_TRUE(has(part<QTextBrowser>("node").toPlainText().toStdString(), "1.00 ms · 0.1%"));

  part<QAction>("run.close_record").trigger();
  EXPECT_EQ(torch_time("blocks/3"), "");
  EXPECT_EQ(times_in_graph(), std::set{0.0});
  EXPECT_EQ(part<QComboBox>("baselines").count(), 0);
}

TEST_F(Recorded, ARecordOutlastsARuleAndIsKeptInTheWorkspaceAndAnotherModelsIsRefused) {
  start_with_planted();
  add_rule("bfloat16");
  EXPECT_EQ(torch_time("stem"), "1.00 ms");
  press("Ctrl+S");
  choose_file(QString::fromStdString(folder.path("study.spanlight")));
  drop("summed.pt2");
  EXPECT_EQ(document().results.torch_times(), nullptr);
  part<QAction>("run.open_record").trigger();
  choose_file(QString::fromStdString(folder.path("planted.json")));
  EXPECT_TRUE(has(text_of("reason"), "The record is of another model"));
  drop(folder.path("study.spanlight"));
  EXPECT_EQ(torch_time("blocks/3/conv"), "500 ms");
}

TEST_F(Recorded, TheActionRunsTheModelInPyTorchAndSavesTheRecord) {
  start(folder.copy(path_of("net.pt2"), "net.pt2"));
  part<QAction>("run.threads.1").trigger();
  part<QAction>("run.record").trigger();
  auto& spec = part<QLineEdit>("record_spec");
  QTest::keyClicks(&spec, "net");
  EXPECT_TRUE(has(text_of("record_problem"), "file.py:factory"));
  spec.clear();
  QTest::keyClick(&spec, Qt::Key_Return);
  settle();
  ASSERT_TRUE(has(text_of("recorded"), "eager, on 1 thread")) << text_of("reason");
  const TorchRecord saved = read_record(folder.path("net.pytorch.json"));
  const TorchTimes& shown = *document().results.torch_times();
  EXPECT_EQ(saved.runs_ms, shown.record.runs_ms);
  EXPECT_TRUE(shown.mismatches.empty());
  for (const double time : shown.by_call) EXPECT_GT(time, 0);
}

}  // namespace
}  // namespace spanlight::ui
