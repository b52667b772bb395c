#include <QtTest/qtestkeyboard.h>

#include <QAction>
#include <QApplication>
#include <QComboBox>
#include <QContextMenuEvent>
#include <QDialog>
#include <QDockWidget>
#include <QLabel>
#include <QLineEdit>
#include <QListWidget>
#include <QMenu>
#include <QMenuBar>
#include <QPushButton>
#include <QTableView>
#include <QTextBlock>
#include <QTextBrowser>
#include <QToolButton>
#include <QTreeView>

#include "tests/ui/test_model.h"
#include "tests/ui/window_driver.h"
#include "ui/models/roles.h"
#include "ui/models/scope_model.h"
#include "ui/panels/text_panel.h"
#include "ui/style/theme.h"

namespace spanlight::ui {
namespace {

TEST_F(Window, ALayerHighlightsExactlyItsOpsInEveryStage) {
  start("net.pt2");
  EXPECT_EQ(window->windowTitle().toStdString(), "net.pt2 – Spanlight");
  EXPECT_EQ(part<QComboBox>("stages").currentText().toStdString(), "final");
  click_layer("blocks/1");
  EXPECT_EQ(highlighted(graph()), "conv2d relu add relu");
  click_layer("blocks/1/act/call 2");
  EXPECT_EQ(highlighted(graph()), "relu");
  click_layer("blocks/1/norm");
  EXPECT_EQ(highlighted(graph()), "conv2d");
  ASSERT_NE(item("conv, norm"), nullptr);
  EXPECT_TRUE(graph().viewport()->rect().contains(corner_of(*item("conv, norm"))));

  while (part<QAction>("view.previous_stage").isEnabled()) press("Ctrl+[");
  settle();
  EXPECT_EQ(graph().scene()->tree->stage().name(), "imported");
  EXPECT_EQ(highlighted(graph()), "batch_norm");
  press("Ctrl+3");
  settle();
  EXPECT_EQ(highlighted(part<GraphView>("source")), "aten::batch_norm");
}

TEST_F(Window, AnOpRevealsItsLayersItsPythonLineAndItsText) {
  start("net.pt2");
  click_layer("blocks/2");
  click(*graph().viewport(), corner_of(*item("conv, norm")) + QPoint(40, 10));
  EXPECT_EQ(selected_rows(), "conv norm");
  const auto details = [&] { return part<QTextBrowser>("node").toPlainText().toStdString(); };
  for (const char* expected : {"blocks.2.norm", "aten::conv2d_3",
                               "window_models.py:", "self.norm(self.conv(x))", "cpu:0 · native"}) {
    EXPECT_TRUE(has(details(), expected));
  }

  press("Ctrl+2");
  auto& text = part<TextPanel>("text");
  EXPECT_TRUE(has(text.textCursor().block().text().toStdString(), "from blocks.2.conv, blocks.2.norm"));
  EXPECT_TRUE(text.is_highlighted(text.textCursor().blockNumber()));
  QTest::keyClick(&text, Qt::Key_Down);
  EXPECT_EQ(selected_rows(), "call 1");
  part<QAction>("view.name_by_op").trigger();
  part<QAction>("view.parser_friendly").trigger();
  EXPECT_TRUE(has(text.textCursor().block().text().toStdString(), "from aten__relu_4"));
}

TEST_F(Window, AProfileGivesEachLayerItsTimeUntilAChangeOutdatesIt) {
  start("net.pt2");
  press("Ctrl+Shift+R");
  settle();
  ASSERT_NE(document().results.timings(), nullptr) << text_of("reason");
  EXPECT_TRUE(has(text_of("summary"), "median"));
  click_layer("blocks/3");
  const double time = row("blocks/3").siblingAtColumn(ScopeModel::kTime).data(kSortRole).toDouble();
  EXPECT_GT(time, 0);
  EXPECT_NEAR(graph().marks().items[item("3")->id].milliseconds, time, time * 1e-9);

  part<QAction>("model.treat_as_eval").trigger();
  settle();
  EXPECT_TRUE(has(text_of("summary"), "(outdated)"));
  EXPECT_EQ(selected_rows(), "3");
}

TEST_F(Window, AnotherModelIsNotColouredByTheLastOnesError) {
  start("net.pt2");
  press("Ctrl+T");
  settle();
  EXPECT_EQ(part<QComboBox>("colourings").currentText().toStdString(), "error");
  drop("training.pt2");
  EXPECT_EQ(part<QComboBox>("colourings").currentText().toStdString(), "op class");
}

TEST_F(Window, ABoxOpensAndClosesInPlace) {
  start("net.pt2");
  click_layer("blocks");
  ASSERT_FALSE(item("1")->is_open);
  const QPoint corner = corner_of(*item("1"));
  click(*graph().viewport(), corner + QPoint(12, 10));
  settle();
  EXPECT_TRUE(item("1")->is_open);
  EXPECT_LE((corner_of(*item("1")) - corner).manhattanLength(), 2);
  click(*graph().viewport(), corner + QPoint(80, 10), true);
  settle();
  EXPECT_FALSE(item("1")->is_open);
  EXPECT_LE((corner_of(*item("1")) - corner).manhattanLength(), 2);
}

TEST_F(Window, ARightClickPlacesALayerAndTheViewHoldsStill) {
  start("net.pt2");
  click_layer("blocks/2");
  const QPoint corner = corner_of(*item("conv, norm"));
  auto& tree = part<QTreeView>("scopes");
  QContextMenuEvent right_click(QContextMenuEvent::Mouse, tree.visualRect(row("blocks/2")).center(), {});
  QApplication::sendEvent(tree.viewport(), &right_click);
  settle();
  auto& menu = part<QMenu>("placement");
  click(menu, menu.actionGeometry(menu.findChild<QAction*>("rule.placements.cuda:0")).center());
  settle();
  EXPECT_EQ(spellings(document().model.options().placements), std::vector<std::string>{"blocks.2=cuda:0"});
  EXPECT_TRUE(has(text_of("summary"), "2 copies"));
  EXPECT_EQ(part<QComboBox>("colourings").currentText().toStdString(), "placement");
  EXPECT_EQ(card_of(*graph().scene()->tree, item("conv, norm")->id, {}).placement, "cuda:0");
  EXPECT_EQ(card_of(*graph().scene()->tree, item("device_copy")->id, {}).note, "8.19 kB");
  EXPECT_LE((corner_of(*item("conv, norm")) - corner).manhattanLength(), 30);
  EXPECT_EQ(row("blocks").siblingAtColumn(ScopeModel::kPlacement).data(kMarksRole).toList().size(), 2);
  EXPECT_EQ(selected_rows(), "2");
  EXPECT_EQ(document().results.last_run(), nullptr);

  press("Ctrl+Z");
  settle();
  EXPECT_EQ(item("device_copy"), nullptr);
  press("Ctrl+Shift+Z");
  settle();
  EXPECT_NE(item("device_copy"), nullptr);
}

TEST_F(Window, TheOffloadsTabEditsRulesAndListsEachOp) {
  start("net.pt2");
  press("Ctrl+L");
  auto& typed = part<QLineEdit>("typed_rule");
  QTest::keyClicks(&typed, "head=tpu\r");
  EXPECT_TRUE(has(text_of("reason"), "'tpu' is not a device"));
  typed.clear();
  // The second rule comes while the first is still being planned.
  QTest::keyClicks(&typed, "blocks=DNNL\rblocks.5=native\r");
  settle();
  EXPECT_EQ(spellings(document().model.options().offloads),
            (std::vector<std::string>{"blocks=dnnl", "blocks.5=native"}));
  auto& ops = part<QTableView>("offloads");
  const auto convolution_of = [&](const char* layer) {
    return ops.model()
        ->match(ops.model()->index(0, 1), Qt::DisplayRole, layer, 1, Qt::MatchExactly)
        .value(0)
        .siblingAtColumn(2);
  };
  EXPECT_EQ(convolution_of("blocks.5.conv").data().toString().toStdString(), "cpu:0 · native");
  EXPECT_EQ(convolution_of("blocks.4.conv").data().toString().toStdString(), "cpu:0 · dnnl");
  click_row(ops, convolution_of("blocks.4.conv"));
  settle();
  EXPECT_EQ(selected_rows(), "conv");

  auto& rules = part<QListWidget>("rules");
  click_row(rules, rules.model()->index(1, 0));
  click(part<QToolButton>("move_rule_up"), {5, 5});
  settle();
  EXPECT_EQ(convolution_of("blocks.5.conv").data().toString().toStdString(), "cpu:0 · dnnl");
  click(part<QToolButton>("remove_rule"), {5, 5});
  settle();
  EXPECT_EQ(spellings(document().model.options().offloads), std::vector<std::string>{"blocks=dnnl"});
}

TEST_F(Window, TheFilterKeepsMatchingLayersAndTheSelection) {
  start("net.pt2");
  click_layer("stem");
  press("Ctrl+F");
  QTest::keyClicks(window->focusWidget(), "batchnorm");
  EXPECT_TRUE(row("blocks/5/norm").isValid());
  EXPECT_FALSE(row("blocks/5/conv").isValid());
  part<QLineEdit>("filter").clear();
  EXPECT_EQ(selected_rows(), "stem");
}

TEST_F(Window, AScriptedFileShowsItsSourceAndAsksForShapes) {
  start("scripted.pt");
  EXPECT_TRUE(row("2").isValid());
  EXPECT_NE(part<GraphView>("source").scene(), nullptr);
  EXPECT_FALSE(part<QAction>("run.run").isEnabled());
  auto& dialog = part<QDialog>("inputs_dialog");
  auto* shape = qobject_cast<QLineEdit*>(dialog.focusWidget());
  ASSERT_NE(shape, nullptr);
  QTest::keyClicks(shape, "5, four\r");
  EXPECT_TRUE(dialog.isVisible());
  shape->clear();
  QTest::keyClicks(shape, "5, 4\r");
  settle();
  ASSERT_NE(graph().scene(), nullptr) << text_of("reason");
  const Graph& converted = document().model.stage()->graph();
  EXPECT_EQ(converted.type(converted.outputs().front()).shape, (Shape{5, 2}));
}

TEST_F(Window, AModelInTrainingModeCanBeTreatedAsEval) {
  start("training.pt2");
  auto& problems = part<QTableView>("problems");
  click_row(problems, problems.model()->index(0, 2));
  EXPECT_EQ(selected_rows(), "1");
  click_button("Treat as Eval");
  settle();
  EXPECT_EQ(std::ranges::count(document().model.info()->problems, Remedy::TreatAsEval, &Problem::remedy), 0);
  EXPECT_TRUE(has(text_of("summary"), "all native"));
  EXPECT_TRUE(part<QAction>("model.treat_as_eval").isChecked());
}

TEST_F(Window, AnOpaqueOpIsListedAndAModelsTextStaysPlain) {
  start("opaque.pt");
  EXPECT_TRUE(has(text_of("summary"), "1 not native"));
  click_layer("<b>bold");
  EXPECT_EQ(highlighted(graph()), "aten::special_bessel_j0");
  EXPECT_TRUE(has(part<QTextBrowser>("node").toPlainText().toStdString(), "<b>bold"));
  EXPECT_GE(part<QTableView>("problems").model()->rowCount(), 1);
}

TEST_F(Window, ACheckpointShowsItsTensorsAndLeadsToImport) {
  start("weights.pt");
  EXPECT_TRUE(has(text_of("no_graph"), "spanlight export"));
  click_layer("head");
  EXPECT_TRUE(has(part<QTextBrowser>("node").toPlainText().toStdString(), "head.weight\nf32[4,8]"));
  click_button("Import the Model…");
  QTest::keyClicks(&part<QLineEdit>("File"), "my net.py");
  QTest::keyClicks(&part<QLineEdit>("Name"), "make");
  QTest::keyClicks(&part<QLineEdit>("Dynamic axes"), "x:0 x:2");
  EXPECT_TRUE(has(text_of("command"), "spanlight export 'my net.py:make' -o "));
  EXPECT_TRUE(has(text_of("command"), "weights.pt --dynamic x:0 --dynamic x:2"));
}

TEST_F(Window, AnExampleIsMadeOnDemandAndLabelled) {
  start("");
  click(part<QPushButton>("resnet18"), {20, 20});
  settle();
  EXPECT_EQ(window->windowTitle().toStdString(), "resnet18.pt2 (random weights) – Spanlight")
      << text_of("reason");
  EXPECT_TRUE(has(text_of("caveat"), "random weights"));
  EXPECT_TRUE(row("layer4/1/bn2").isValid());
}

TEST_F(Window, EveryViewFitsASmallScreenAndEveryLabelIsPlainText) {
  start("net.pt2");
  for (const char* keys : {"Ctrl+Shift+R", "Ctrl+T"}) {
    press(keys);
    settle();
  }
  click_layer("blocks/1/norm");
  for (const char* keys :
       {"Ctrl+2", "Ctrl+3", "Ctrl+4", "Ctrl+5", "Alt+1", "Alt+2", "Alt+3", "Alt+4", "Alt+5", "Alt+6"}) {
    press(keys);
    settle();
    EXPECT_LE(window->minimumSizeHint().width(), 1350) << keys;
    EXPECT_LE(window->minimumSizeHint().height(), 700) << keys;
  }
  window->resize(1350, 700);
  settle();
  for (const QToolButton* button : window->menuWidget()->findChildren<QToolButton*>()) {
    if (button->defaultAction() != nullptr) {
      EXPECT_TRUE(button->isVisible()) << button->text().toStdString();
    }
  }
  for (const QLabel* label : window->findChildren<QLabel*>())
    EXPECT_TRUE(label->textFormat() == Qt::PlainText || !label->pixmap().isNull())
        << label->text().toStdString();
}

TEST_F(Window, EveryShortcutHasAMenuEntryAndNoTwoAreTheSame) {
  start("net.pt2");
  QSet<const QAction*> listed;
  for (const QMenu* menu : window->findChild<QMenuBar*>()->findChildren<QMenu*>()) {
    QSet<QKeySequence> mnemonics;
    for (const QAction* action : menu->actions()) {
      listed << action;
      const QKeySequence mnemonic = QKeySequence::mnemonic(action->text());
      EXPECT_FALSE(!mnemonic.isEmpty() && mnemonics.contains(mnemonic)) << action->text().toStdString();
      mnemonics << mnemonic;
    }
  }
  QSet<QKeySequence> taken;
  for (const QAction* action : window->findChildren<QAction*>()) {
    for (const QKeySequence& keys : action->shortcuts()) {
      EXPECT_TRUE(listed.contains(action)) << action->text().toStdString();
      EXPECT_FALSE(taken.contains(keys)) << keys.toString().toStdString();
      taken << keys;
    }
  }
  EXPECT_GT(taken.size(), 40);
}

TEST_F(Window, EveryCommandHasAnIdOfItsOwnThatIsNotItsText) {
  start("net.pt2");
  QSet<QString> ids;
  for (const QMenu* menu : window->findChild<QMenuBar*>()->findChildren<QMenu*>()) {
    for (const QAction* action : menu->actions()) {
      const bool is_combo_option = action->parent() == menu;
      if (action->isSeparator() || action->menu() != nullptr || is_combo_option) continue;
      const QString id = action->objectName();
      EXPECT_TRUE(id.contains('.') && id == id.toLower() && !ids.contains(id))
          << action->text().toStdString();
      ids << id;
    }
  }
  EXPECT_GT(ids.size(), 60);
}

TEST_F(Window, TheKeyboardReachesEachPanelAndOffloadsALayer) {
  start("net.pt2");
  const auto focus = [this] { return window->focusWidget()->objectName().toStdString(); };
  EXPECT_EQ(focus(), "graph");
  press("Alt+3");
  settle();
  for (const char* next : {"scopes", "graph", "node", "passes", "scopes"}) {
    press("F6");
    EXPECT_EQ(focus(), next);
  }
  QTest::keyClick(window->focusWidget(), Qt::Key_End);
  EXPECT_EQ(selected_rows(), "head");
  QContextMenuEvent menu_key(QContextMenuEvent::Keyboard, {5, 5}, {});
  QApplication::sendEvent(window->focusWidget(), &menu_key);
  settle();
  auto& menu = part<QMenu>("placement");
  ASSERT_TRUE(menu.isVisible());
  // From the end: past the precisions and LibTorch.
  for (size_t step = 0; step < kPrecisions.size() + 2; ++step) QTest::keyClick(&menu, Qt::Key_Up);
  QTest::keyClick(&menu, Qt::Key_Return);
  settle();
  EXPECT_EQ(spellings(document().model.options().offloads), std::vector<std::string>{"head=dnnl"});

  const int height = part<QDockWidget>("Results").height();
  press("Ctrl+J");
  settle();
  EXPECT_GT(part<QDockWidget>("Results").height(), height);
  press("Ctrl+J");
  settle();
  EXPECT_EQ(part<QDockWidget>("Results").height(), height);
}

TEST_F(Window, RemembersItsThemeItsDocksAndRecentFiles) {
  start("training.pt2");
  const bool was_dark = theme().is_dark;
  part<QAction>("view.dark").trigger();
  part<QDockWidget>("Node").close();
  window->close();
  apply_theme(was_dark);
  start("");
  EXPECT_NE(theme().is_dark, was_dark);
  click_button("training.pt2");
  settle();
  EXPECT_TRUE(part<QDockWidget>("Scopes").isVisible());
  EXPECT_FALSE(part<QDockWidget>("Node").isVisible());
}

}  // namespace
}  // namespace spanlight::ui
