// Real inputs, top labels and Extract in the real window.
#include <QtTest/qtestkeyboard.h>

#include <QAction>
#include <QApplication>
#include <QComboBox>
#include <QContextMenuEvent>
#include <QLineEdit>
#include <QMenu>
#include <QPlainTextEdit>
#include <QTreeView>
#include <chrono>

#include "tests/support/paths.h"
#include "tests/support/scratch_folder.h"
#include "tests/ui/window_driver.h"

namespace spanlight::ui {
namespace {

TEST_F(Window, ARightClickExtractsALayerThatOpensAsAModel) {
  const test::ScratchFolder folder;
  start("net.pt2");
  auto& extract = part<QAction>("file.extract");
  EXPECT_FALSE(extract.isEnabled());
  click_layer("blocks/2");
  auto& tree = part<QTreeView>("scopes");
  QContextMenuEvent right_click(QContextMenuEvent::Mouse, tree.visualRect(row("blocks/2")).center(), {});
  QApplication::sendEvent(tree.viewport(), &right_click);
  settle();
  auto& menu = part<QMenu>("placement");
  click(menu, menu.actionGeometry(&extract).center());
  choose_file(QString::fromStdString(folder.path("block")));
  ASSERT_TRUE(has(text_of("extracted"), "Extracted blocks.2 (Block): 5 ops")) << text_of("reason");
  EXPECT_TRUE(has(folder.read("block/layer.py"), "# blocks.2.conv (Conv2d)"));

  click_layer("blocks/2/act/call 2");
  extract.trigger();
  choose_file(QString::fromStdString(folder.path("act")));
  EXPECT_TRUE(has(text_of("extracted"), "Extracted call 2 of blocks.2.act (ReLU): 1 op "));
  click_button("Open as a Model");
  settle();
  ASSERT_EQ(document().model.options().path, folder.path("act/layer.pt2")) << text_of("reason");
  EXPECT_EQ(document().model.info()->inputs.at(0).type->shape, (Shape{1, 8, 16, 16}));
}

TEST_F(Window, ARunShowsItsTopLabelsAndAModelBringsItsOwnSamples) {
  const test::ScratchFolder folder;
  const std::string model = folder.copy(test::fixture_dir("labelled_models") + "/pets.pt2", "pets.pt2");
  const std::string samples =
      folder.copy(test::fixture_dir("labelled_models") + "/pets.samples.npz", "pets.samples.npz");
  start(model);
  EXPECT_EQ(document().model.options().samples_path, samples);
  EXPECT_FALSE(part<QWidget>("predictions").isVisible());
  press("Ctrl+R");
  settle();
  EXPECT_TRUE(part<QWidget>("predictions").isVisible()) << text_of("reason");
  EXPECT_EQ(text_of("prediction"), "<b>dog 75.0%, cat 25.0%");
  add_rule("bfloat16");
  EXPECT_EQ(text_of("prediction_heading"), "Top labels (outdated)");

  std::filesystem::last_write_time(samples, std::filesystem::last_write_time(model) - std::chrono::hours(1));
  start(model);
  EXPECT_EQ(document().model.options().samples_path, "");
}

TEST_F(Window, ImportTakesTextsImagesAndSounds) {
  start("");
  press("Ctrl+I");
  part<QComboBox>("From").setCurrentText("Hugging Face");
  QTest::keyClicks(&part<QLineEdit>("Name"), "some/model");
  part<QPlainTextEdit>("Text").setPlainText("-one two\n\nthree");
  QTest::keyClicks(&part<QLineEdit>("Images"), "a.png; b c.png");
  QTest::keyClicks(&part<QLineEdit>("Sounds"), "a.wav");
  EXPECT_TRUE(has(text_of("command"),
                  "'--text=-one two' --text=three --image a.png --image 'b c.png' --audio a.wav"));
  part<QComboBox>("From").setCurrentText("timm");
  EXPECT_FALSE(part<QWidget>("Text").isVisible());
  EXPECT_TRUE(text_of("command").ends_with(".pt2 --image a.png --image 'b c.png'"));
}

}  // namespace
}  // namespace spanlight::ui
