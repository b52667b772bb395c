// Tied axes and the Scaling tab in the real window.
#include <gmock/gmock.h>

#include <QAction>
#include <QComboBox>
#include <QDialog>
#include <QLineEdit>
#include <QPushButton>
#include <QSpinBox>
#include <QTabBar>
#include <QTest>
#include <QToolButton>

#include "tests/support/paths.h"
#include "tests/ui/window_driver.h"
#include "ui/charts/plot.h"
#include "ui/panels/scaling_panel.h"
#include "ui/widgets/linked_table.h"

namespace spanlight::ui {
namespace {

class ScalingWindow : public Window {
 protected:
  void start_scaling(const std::string& name) {
    start(test::fixture_dir("scaling_models") + '/' + name);
    part<QAction>("view.scaling").trigger();
  }

  void type_into(const char* field, const QString& text) {
    part<QLineEdit>(field).selectAll();
    QTest::keyClicks(&part<QLineEdit>(field), text);
  }

  void push(const char* button) { click(part<QWidget>(button), part<QWidget>(button).rect().center()); }

  void show_page(int page) {
    auto& pages = part<QTabBar>("scaling_pages");
    click(pages, pages.tabRect(page).center());
  }

  const ScalingReport* report() const { return part<ScalingPanel>("scaling").report(); }
};

TEST_F(ScalingWindow, OneControlResizesAWholeCache) {
  start_scaling("passed.pt2");
  press("Ctrl+U");
  auto& dialog = part<QDialog>("inputs_dialog");
  ASSERT_EQ(dialog.findChildren<QSpinBox*>().size(), 1);
  auto& length = part<QSpinBox>("tied_axis");
  const QList<QLineEdit*> shapes = dialog.findChildren<QLineEdit*>("shape");
  shapes[2]->selectAll();
  QTest::keyClicks(shapes[2], "1x2x50x32");
  EXPECT_EQ(length.value(), 50);
  length.selectAll();
  QTest::keyClicks(&length, "300");
  EXPECT_EQ(shapes.back()->text().toStdString(), "1x2x300x32");
  QTest::keyClick(&length, Qt::Key_Return);
  settle();
  EXPECT_THAT(document().model.options().shapes, testing::Contains("past_keys:2=300").Times(1));
  EXPECT_EQ(document().model.info()->inputs.back().type->shape, (Shape{1, 2, 300, 32}));
}

TEST_F(ScalingWindow, PlotsGrowthOnTheOneSelection) {
  start_scaling("passed.pt2");
  EXPECT_EQ(part<QComboBox>("scaling_axis").currentText().toStdString(), "past_keys:2 (context)");
  type_into("scaling_sizes", "16,4096");
  push("scaling_estimate");
  settle();
  show_page(1);
  EXPECT_TRUE(has(text_of("scaling_finding"), "Estimated for "));
  EXPECT_TRUE(has(text_of("scaling_finding"), "blocks.*.attention grows most"));

  auto& chart = part<Plot>("scaling_chart");
  const auto height = [](const Box& box) { return box.top - box.bottom; };
  click(*chart.surface(), chart.centre_of(std::ranges::max(chart.figure().boxes, {}, height).item));
  EXPECT_EQ(document().selection.current().scopes.size(), 3);
  EXPECT_TRUE(has(selected_rows(), "attention"));

  part<QComboBox>("scaling_grouping").setCurrentIndex(1);
  click_layer("blocks/1/mlp");
  std::vector<std::string> highlighted;
  for (const Box& box : chart.figure().boxes) {
    if (box.item < chart.parts().size() && chart.parts()[box.item] > 0)
      highlighted.push_back(chart.figure().tooltip(box.item));
  }
  EXPECT_THAT(highlighted,
              testing::ElementsAre(testing::StartsWith("blocks.1.mlp\n≈"), testing::EndsWith(" at 4096")));

  add_rule("w8");
  part<QAction>("view.scaling").trigger();
  EXPECT_TRUE(part<QToolButton>("scaling_outdated").isVisible());
}

TEST_F(ScalingWindow, StopKeepsTheSizesSoFar) {
  start_scaling("static.pt2");
  type_into("scaling_sizes", "8,16,32,64,128,256,512");
  push("scaling_measure");
  wait_until([&] { return report() != nullptr; });
  press("Ctrl+.");
  settle();
  ASSERT_LT(report()->points.size(), 7);
  show_page(2);
  EXPECT_EQ(part<Plot>("scaling_prefill").figure().boxes.size(), report()->points.size());
  EXPECT_EQ(part<Plot>("scaling_decoding").figure().boxes.size(), report()->points.size());
  EXPECT_TRUE(has(text_of("scaling_finding"), "of the bandwidth"));
  EXPECT_FALSE(has(text_of("scaling_finding"), "≈"));
}

TEST_F(ScalingWindow, SplitsAModelThatCannotRunWithOneClick) {
  start_scaling("huge.pt2");
  type_into("scaling_sizes", "512");
  type_into("scaling_flops", "989T");
  type_into("scaling_bandwidth", "3.35TB/s");
  type_into("scaling_devices", "four\r");
  EXPECT_TRUE(has(text_of("reason"), "'four' is not a list of devices"));
  type_into("scaling_devices", "4x100GB\r");
  settle();
  EXPECT_TRUE(has(text_of("scaling_finding"), "It fits in ≈36"));
  push("scaling_apply");
  settle();
  EXPECT_THAT(document().model.options().placements,
              testing::Contains(PlacementRule{"blocks.1?", parse_device("cuda:3")}));
  EXPECT_FALSE(part<QPushButton>("scaling_apply").isEnabled());
  EXPECT_FALSE(part<QToolButton>("scaling_outdated").isVisible());
  press("Ctrl+Z");
  settle();
  EXPECT_TRUE(document().model.options().placements.empty());
}

}  // namespace
}  // namespace spanlight::ui
