// Measuring accuracy in the real window: the overflow and its rule, outliers, and another file as the
// reference.
#include <gmock/gmock.h>

#include <QAction>
#include <QToolButton>
#include <cmath>

#include "tests/support/paths.h"
#include "tests/ui/window_driver.h"
#include "ui/charts/plot.h"
#include "ui/widgets/linked_table.h"

namespace spanlight::ui {
namespace {

class AccuracyWindow : public Window {
 protected:
  static std::string planted(const std::string& name) {
    return test::fixture_dir("accuracy_models") + '/' + name;
  }

  void measure() {
    press("Ctrl+Shift+T");
    settle();
  }

  void click_on(const char* button) {
    auto& widget = part<QToolButton>(button);
    ASSERT_TRUE(widget.isVisible()) << button;
    click(widget, widget.rect().center());
    settle();
  }

  /// That of the whole model's box, which is the worst within it.
  std::string worst_badge() const {
    const OverlayMark* mark = graph().marks().items[kRootItem].overlay_mark;
    return mark != nullptr ? mark->badge : "";
  }
};

TEST_F(AccuracyWindow, OpensOnTheOverflowAndMendsItWithOneClick) {
  start(planted("overflow_float16.pt2"));
  measure();
  EXPECT_EQ(text_of("cost_badge"), "Overflow");
  EXPECT_TRUE(has(text_of("cost_detail"), "blocks.2.up: "));
  EXPECT_TRUE(has(selected_rows(), "up"));
  EXPECT_EQ(document().appearance.colour_by(), ColourBy::OwnNoise);
  EXPECT_EQ(worst_badge(), "overflows");

  click_on("cost_remedy");
  EXPECT_THAT(document().model.options().precisions,
              testing::ElementsAre(PrecisionRule{"blocks.2", Precision::Float32}));
  EXPECT_TRUE(has(text_of("cost_badge"), "Error 0."));
  EXPECT_TRUE(has(worst_badge(), " dB"));

  document().rules.undo();
  settle();
  click_on("cost_outdated");
  EXPECT_EQ(text_of("cost_badge"), "Overflow");
}

TEST_F(AccuracyWindow, ShowsTheOutliersOfTheWorstLayerAndFollowsTheSelection) {
  start(planted("outliers.pt2"));
  add_rule("int8");
  measure();
  EXPECT_TRUE(has(text_of("cost_detail"), "blocks.2.up: "));
  EXPECT_TRUE(part<QToolButton>("distribution_operand").isChecked());
  const Figure& channels = part<Plot>("distribution_channels").figure();
  std::vector<std::string> named_channels;
  for (const Box& bar : channels.boxes) {
    if (bar.hue == Hue::Vermilion) named_channels.push_back(channels.caption(bar.item));
  }
  EXPECT_THAT(named_channels, testing::ElementsAre("7", "19"));
  const Figure& histogram = part<Plot>("distribution_histogram").figure();
  double in_reference = 0;
  for (const Box& bar : histogram.boxes) in_reference += bar.top;
  EXPECT_EQ(in_reference, 16 * 32);
  double in_model = 0;
  // The outline has two corners for each bin.
  for (const double height : histogram.lines.at(0).y) in_model += std::floor(height) / 2;
  EXPECT_EQ(in_model, 16 * 32);

  click_layer("head");
  EXPECT_TRUE(has(text_of("cost_detail"), "head: "));
  EXPECT_TRUE(has(text_of("distribution_heading"), "no outlier channels"));
  auto& plot = part<Plot>("noise_chart");
  click(*plot.surface(), plot.centre_of(0));
  EXPECT_TRUE(has(text_of("cost_detail"), "blocks.0.up: "));
  EXPECT_EQ(part<LinkedTable>("noise_layers").currentIndex().row(), 0);
  click_on("cost_worst");
  EXPECT_TRUE(has(text_of("cost_detail"), "blocks.2.up: "));
}

TEST_F(AccuracyWindow, MeasuresAgainstAChosenFileAndKeepsBothAnswers) {
  start(planted("plain.pt2"));
  const auto choose_reference = [&](const char* file) {
    part<QAction>("accuracy.against_file").trigger();
    choose_file(to_qt(planted(file)));
    settle();
  };
  choose_reference("changed.pt2");
  EXPECT_EQ(text_of("cost_badge"), "Error 20%");
  EXPECT_TRUE(has(text_of("cost_detail"), "blocks.1.down: "));

  choose_reference("narrow.pt2");
  EXPECT_TRUE(has(text_of("reason"), "inputs do not match"));
  EXPECT_EQ(document().results.accuracy()->reference, "changed.pt2");

  press("Ctrl+T");
  settle();
  EXPECT_FALSE(part<Plot>("noise_chart").isVisible());
  part<QAction>("accuracy.cost").trigger();
  EXPECT_TRUE(part<Plot>("noise_chart").isVisible());
  EXPECT_EQ(worst_badge(), "6.0 dB");

  document().model.open_file(planted("masked.pt2"));
  settle();
  EXPECT_EQ(document().results.accuracy(), nullptr);
  EXPECT_EQ(document().appearance.colour_by(), ColourBy::OpClass);
}

}  // namespace
}  // namespace spanlight::ui
