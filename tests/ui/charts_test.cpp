// Drives the Profile, Accuracy and Tensor panels in the real window.
#include <QtTest/qtestkeyboard.h>

#include <QAction>
#include <QApplication>
#include <QComboBox>
#include <QFile>
#include <QFileDialog>
#include <QSpinBox>
#include <QTabWidget>
#include <QTemporaryDir>
#include <QToolButton>
#include <QToolTip>
#include <algorithm>
#include <cstring>

#include "tests/support/paths.h"
#include "tests/ui/window_driver.h"
#include "ui/charts/plot.h"
#include "ui/logic/charts/listings.h"
#include "ui/widgets/linked_table.h"

namespace spanlight::ui {
namespace {

testing::AssertionResult says(const std::string& text, const std::string& part) {
  return testing::AssertionResult(text.find(part) != std::string::npos) << "It says: " << text;
}

class ChartPanels : public Window {
 protected:
  void start_own(const std::string& model) {
    start("");
    document().model.open({.path = test::fixture_dir("chart_models") + '/' + model});
    settle();
  }

  void profile() {
    press("Ctrl+Shift+R");
    settle();
    require(document().results.timings() != nullptr, text_of("reason"));
  }

  void verify() {
    show_panel_of("errors");
    click_button("Verify");
    settle();
    require(document().results.verification() != nullptr, text_of("reason"));
  }

  void show_panel_of(const char* name) {
    for (QWidget* widget = &part<QWidget>(name); widget != nullptr; widget = widget->parentWidget()) {
      for (QTabWidget* tabs : window->findChildren<QTabWidget*>()) {
        if (tabs->indexOf(widget) >= 0) tabs->setCurrentWidget(widget);
      }
    }
    settle();
  }

  void click_tool(const char* name) {
    click(part<QToolButton>(name), {5, 5});
    settle();
  }

  void click_item(Plot& plot, ChartItem item, bool twice = false) {
    click(*plot.surface(), plot.centre_of(item), twice);
    settle();
  }

  static std::optional<ChartItem> bar(const Plot& plot, const std::string& name) {
    const std::vector<std::string>& names = plot.figure().x.names;
    const auto found = std::ranges::find(names, name);
    return found == names.end() ? std::nullopt : std::optional<ChartItem>(found - names.begin());
  }

  static std::string cell(const QTableView& table, int row, int column) {
    return table.model()->index(row, column).data().toString().toStdString();
  }

  static std::string column(const QTableView& table, int index) {
    std::vector<std::string> cells;
    for (int row = 0; row < table.model()->rowCount(); ++row) cells.push_back(cell(table, row, index));
    return join(cells, "|");
  }

  /// Triggers an action, answers its file dialog, and gives what the file then holds.
  std::string saved_by(const char* action, const QString& name) {
    part<QAction>(action).trigger();
    QFileDialog* dialog = window->findChildren<QFileDialog*>().back();
    dialog->setDirectory(folder.path());
    dialog->findChild<QWidget*>("fileNameEdit")->setProperty("text", name);
    static_cast<QDialog*>(dialog)->accept();
    settle();
    QFile file(folder.filePath(name));
    return file.open(QIODevice::ReadOnly) ? file.readAll().toStdString() : "";
  }

  const RunReport& report() const { return document().results.timings()->report; }
  Plot& chart() const { return part<Plot>("chart"); }

  QTemporaryDir folder;
};

TEST_F(ChartPanels, ABarSelectsItsLayerOpensAndLeadsToItsKernel) {
  start("net.pt2");
  profile();
  click_tool("layers_view");
  auto& kernels = part<LinkedTable>("kernels");
  const auto slowest = std::ranges::max_element(report().kernels, {}, &KernelProfile::median_ms);
  EXPECT_EQ(cell(kernels, 0, 0), slowest->name);
  EXPECT_TRUE(says(text_of("accounts"), kSharingRule));
  EXPECT_TRUE(says(text_of("accounts"), "warm-up"));
  // The blocks have bars of their own at once where they take nearly all the time.
  if (const auto blocks = bar(chart(), "blocks")) click_item(chart(), *blocks, true);
  const ChartItem third = bar(chart(), "blocks.3").value();
  click_item(chart(), third);
  EXPECT_EQ(selected_rows(), "3");
  const double time =
      document().results.timings()->by_scope[document().selection.current().scopes.at(0).value];
  EXPECT_NEAR(chart().figure().boxes.at(third).top, time, time * 1e-9);

  QHelpEvent hover(QEvent::ToolTip, chart().centre_of(third), {});
  QApplication::sendEvent(chart().surface(), &hover);
  EXPECT_TRUE(says(QToolTip::text().toStdString(), "blocks.3"));
  QTest::keyClick(&chart(), Qt::Key_Right);
  EXPECT_EQ(selected_rows(), "4");
  QTest::keyClick(&chart(), Qt::Key_Return);
  EXPECT_TRUE(says(text_of("finding"), "Slowest in blocks.4"));
  EXPECT_LT(kernels.model()->rowCount(), std::ssize(report().kernels) / 2);
  click_tool("up");
  EXPECT_TRUE(bar(chart(), "blocks.3"));

  click_layer("head");
  EXPECT_EQ(chart().parts().at(bar(chart(), "head").value()), 1);
  click_tool("show_kernel");
  EXPECT_EQ(document().selection.current().focus, report().kernels.back().nodes.front());
}

TEST_F(ChartPanels, TheTimelineAndTheArenaFollowAndSetTheSelection) {
  start("net.pt2");
  add_rule("head=opencl:0");
  profile();
  const Timeline& timeline = report().timeline;
  ASSERT_EQ(timeline.events.size(), report().kernels.size() + report().copies.size());
  double end = 0;
  for (const TimelineEvent& event : timeline.events) {
    EXPECT_GE(event.start_ms, std::exchange(end, event.start_ms + event.length_ms));
    EXPECT_TRUE(event.arena_bytes > 0 && event.arena_bytes <= report().arena_bytes);
  }
  EXPECT_LE(end, timeline.length_ms);

  click_tool("timeline_view");
  EXPECT_EQ(join(chart().figure().y.names, "|"), "copies|opencl:0|cpu:0|layers");
  const TimelineEvent longest = std::ranges::max(timeline.events, {}, &TimelineEvent::length_ms);
  const ChartItem step = longest.index + (longest.is_copy ? report().kernels.size() : 0);
  click_item(chart(), step);
  EXPECT_EQ(document().selection.current(), step_items(report()).selection(step));
  QTest::keyClick(&chart(), Qt::Key_Up);
  EXPECT_NEAR(chart().projection().x.high - chart().projection().x.low, timeline.length_ms / 2, 1e-6);

  click_tool("arena_view");
  EXPECT_EQ(chart().parts().at(step), 1);
  document().selection.select({});
  click_item(chart(), step);
  EXPECT_EQ(document().selection.current(), step_items(report()).selection(step));
}

TEST_F(ChartPanels, TheRooflineHasTheMeasuredPeaksAndTheHistogramEveryRun) {
  start("net.pt2");
  profile();
  click_tool("roofline_view");
  EXPECT_EQ(chart().figure().lines.size(), 1U) << text_of("finding");
  const ChartItem head = report().kernels.size() - 1;
  click_item(chart(), head);
  EXPECT_TRUE(says(selected_rows(), "head"));
  auto& kernels = part<LinkedTable>("kernels");
  kernels.sortByColumn(0, Qt::AscendingOrder);
  click_row(kernels, kernels.model()->index(0, 1));
  EXPECT_EQ(chart().parts().at(0), 1);
  EXPECT_EQ(chart().parts().at(head), 0);

  click_tool("latency_view");
  EXPECT_TRUE(says(text_of("finding"), cat(report().runs_ms.size(), " runs")));
}

TEST_F(ChartPanels, AKernelInALoopIsOnTheTimelineOnceForEachRound) {
  start_own("looping.pt");
  profile();
  const auto doubling =
      std::ranges::find(report().kernels, std::vector<std::string>{"mul"}, &KernelProfile::ops);
  ASSERT_NE(doubling, report().kernels.end());
  EXPECT_EQ(doubling->rounds, 5);
  EXPECT_GT(std::ranges::count(report().runs_ms, report().timeline.length_ms), 0);
  EXPECT_EQ(std::ranges::count(report().timeline.events, doubling - report().kernels.begin(),
                               &TimelineEvent::index),
            5);
}

TEST_F(ChartPanels, AChangedRuleOutdatesTheProfileAndTheNextOneIsCompared) {
  start("net.pt2");
  profile();
  click_tool("pin");
  click_tool("pin");
  ASSERT_EQ(document().results.pinned_runs().size(), 1U);
  EXPECT_FALSE(part<QToolButton>("outdated").isVisible());
  add_rule("blocks.2=libtorch");
  click_tool("outdated");
  EXPECT_FALSE(part<QToolButton>("outdated").isVisible());
  EXPECT_TRUE(text_of("finding").starts_with("blocks.2: ")) << text_of("finding");
  EXPECT_TRUE(says(text_of("finding"), "Whole run: "));
  EXPECT_EQ(text_of("differences"), "Now: + offload blocks.2=libtorch");
  EXPECT_EQ(part<QComboBox>("baselines").currentIndex(), 0);

  auto& comparison = part<Plot>("comparison_chart");
  click_item(comparison, comparison.figure().boxes.at(2 * bar(comparison, "blocks.4").value()).item);
  EXPECT_EQ(selected_rows(), "4");
  EXPECT_TRUE(text_of("finding").starts_with("blocks.4: "));
  click_layer("head");
  EXPECT_TRUE(says(column(part<LinkedTable>("changes"), 0), "head"));

  // The profile before the change serves without a pin.
  click_tool("unpin");
  EXPECT_TRUE(document().results.pinned_runs().empty());
  EXPECT_EQ(text_of("differences"), "Now: + offload blocks.2=libtorch");

  EXPECT_TRUE(saved_by("profile.export_csv", "p.csv").starts_with("kind,name,"));
  EXPECT_TRUE(says(saved_by("profile.export_json", "p.json"), R"("path":"blocks.2")"));
  EXPECT_TRUE(says(saved_by("profile.export_trace", "t.json"), R"("backend":"libtorch")"));

  document().model.open({.path = test::fixture_dir("chart_models") + "/troubled.pt2"});
  settle();
  EXPECT_EQ(text_of("finding"), "");
  EXPECT_FALSE(part<QAction>("profile.pin").isEnabled());
}

TEST_F(ChartPanels, VerifyColoursByErrorAndARowSelectsItsLayer) {
  start("net.pt2");
  verify();
  EXPECT_EQ(text_of("accuracy_badge"), "Passed");
  EXPECT_EQ(document().appearance.colour_by(), ColourBy::Error);
  EXPECT_TRUE(document().selection.current().empty());
  auto& errors = part<LinkedTable>("errors");
  click_row(errors, errors.model()->index(
                        static_cast<int>(document().results.verification()->kernels.size()) - 1, 0));
  EXPECT_TRUE(says(selected_rows(), "head"));
  auto& plot = part<Plot>("error_chart");
  const ChartItem item = plot.figure().dots.front().item;
  click_item(plot, item);
  EXPECT_EQ(errors.currentIndex().row(), static_cast<int>(item));
  add_rule("head=libtorch");
  show_panel_of("errors");
  click_tool("accuracy_outdated");
  EXPECT_FALSE(document().results.is_verification_outdated());
}

TEST_F(ChartPanels, VerifyGoesToTheFirstLayerThatDiverges) {
  start_own("diverging.pt2");
  verify();
  EXPECT_EQ(text_of("accuracy_badge"), "Failed");
  EXPECT_TRUE(says(text_of("accuracy_verdict"), "diverges from LibTorch is conv"));
  EXPECT_TRUE(says(selected_rows(), "conv"));
  EXPECT_FALSE(says(selected_rows(), "pool"));
}

TEST_F(ChartPanels, VerifyGoesToTheFirstNanAndSetsRandomOpsAside) {
  start_own("troubled.pt2");
  verify();
  EXPECT_TRUE(says(selected_rows(), "root"));
  EXPECT_TRUE(says(text_of("accuracy_verdict"), "NaN"));
  EXPECT_TRUE(says(column(part<LinkedTable>("errors"), 2), "NaN in both"));
  EXPECT_TRUE(says(column(part<LinkedTable>("errors"), 2), "not comparable"));
  click_layer("first");
  click_tool("suspect");
  EXPECT_TRUE(says(selected_rows(), "root"));
}

TEST_F(ChartPanels, ALayerShowsItsOutputAndItsWeightAndSavesThem) {
  start_own("troubled.pt2");
  show_panel_of("tensors");
  EXPECT_TRUE(says(text_of("tensor_notice"), "Select a layer"));
  click_layer("second");
  click_button("Run and Show");
  document().selection.select(Selection::of(*document().model.info()->origins.find_scope("first")));
  document().jobs.stop();
  EXPECT_EQ(document().jobs.activity(), nullptr);
  click_button("Try Again");
  settle();
  auto& slice = part<QTableView>("slice");
  EXPECT_EQ(column(slice, 1), "22|22") << text_of("tensor_notice");

  QTest::keyClick(&part<QComboBox>("tensors"), Qt::Key_End);
  settle();
  EXPECT_TRUE(text_of("tensor_facts").starts_with("6×4\nfloat32 · 96 B\n0\n23\n11.5\n"))
      << text_of("tensor_facts");
  EXPECT_EQ(part<Plot>("histogram").figure().boxes.size(), 24U);
  EXPECT_EQ(column(slice, 1), "1|5|9|13|17|21");
  QTest::keyClick(&part<QComboBox>("row_axis"), Qt::Key_Down);
  settle();
  EXPECT_EQ(column(slice, 1), "4|5|6|7");
  QTest::keyClick(&part<QSpinBox>("axis 0"), Qt::Key_Up);
  QTest::keyClick(&part<QSpinBox>("axis 0"), Qt::Key_Up);
  settle();
  EXPECT_EQ(column(slice, 0), "8|9|10|11");
  EXPECT_EQ(slice.model()->headerData(0, Qt::Horizontal).toString(), "2");

  show_panel_of("errors");
  document().appearance.set_naming({.by_op = true});
  show_panel_of("tensors");
  const std::string file = saved_by("tensor.save", "w.npy");
  ASSERT_TRUE(says(file, "(6, 4"));
  float last = 0;
  std::memcpy(&last, &file[file.size() - sizeof last], sizeof last);
  EXPECT_EQ(last, 23);

  click_layer("root");
  EXPECT_TRUE(says(text_of("tensor_facts"), "12 NaN"));
  EXPECT_TRUE(part<Plot>("histogram").figure().boxes.empty());
}

TEST_F(ChartPanels, ACheckpointShowsItsWeightsWithoutAGraph) {
  start("weights.pt");
  show_panel_of("tensors");
  click_layer("stem");
  EXPECT_TRUE(text_of("tensor_facts").starts_with("8×3×3×3\n")) << text_of("tensor_notice");
}

}  // namespace
}  // namespace spanlight::ui
