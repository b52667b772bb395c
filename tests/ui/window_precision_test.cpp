// Giving a layer a precision in the real window, and seeing it in every view.
#include <QtTest/qtestkeyboard.h>

#include <QAction>
#include <QApplication>
#include <QComboBox>
#include <QContextMenuEvent>
#include <QListWidget>
#include <QMenu>
#include <QScreen>
#include <QTableView>
#include <QTextBrowser>
#include <QTreeView>

#include "tests/ui/test_model.h"
#include "tests/ui/window_driver.h"
#include "ui/models/scope_model.h"

namespace spanlight::ui {
namespace {

/// The cell under a heading, in the first row that names the layer.
std::string cell_of(const QTableView& table, const char* layer, const char* heading) {
  const QAbstractItemModel& rows = *table.model();
  const QModelIndex row = rows.match(rows.index(0, 1), Qt::DisplayRole, layer, 1, Qt::MatchExactly).value(0);
  for (int column = 0; column < rows.columnCount(); ++column) {
    if (rows.headerData(column, Qt::Horizontal).toString() == heading)
      return row.siblingAtColumn(column).data().toString().toStdString();
  }
  return {};
}

TEST_F(Window, ARightClickGivesALayerAPrecisionThatEveryViewShows) {
  start("net.pt2");
  auto& tree = part<QTreeView>("scopes");
  EXPECT_TRUE(tree.isColumnHidden(ScopeModel::kPrecision));
  click_layer("blocks/2");
  QContextMenuEvent right_click(QContextMenuEvent::Mouse, tree.visualRect(row("blocks/2")).center(), {});
  QApplication::sendEvent(tree.viewport(), &right_click);
  settle();
  auto& menu = part<QMenu>("placement");
  EXPECT_LE(menu.geometry().bottom(), menu.screen()->availableGeometry().bottom());
  click(menu, menu.actionGeometry(menu.findChild<QAction*>("rule.precisions.bfloat16")).center());
  settle();
  ASSERT_EQ(spellings(document().model.options().precisions), std::vector<std::string>{"blocks.2=bfloat16"})
      << text_of("reason");
  EXPECT_EQ(part<QComboBox>("colourings").currentText().toStdString(), "precision");
  EXPECT_TRUE(graph().marks().legend.contains("conversion"));
  EXPECT_FALSE(tree.isColumnHidden(ScopeModel::kPrecision));
  const auto precision_of = [this](const char* layer) {
    return row(layer).siblingAtColumn(ScopeModel::kPrecision).data().toString().toStdString();
  };
  EXPECT_EQ(precision_of("blocks/2"), "bfloat16");
  EXPECT_EQ(precision_of("blocks/3"), "float32");
  EXPECT_EQ(precision_of("blocks"), "mixed");

  press("Alt+2");
  settle();
  EXPECT_EQ(part<QListWidget>("rules").item(0)->text().toStdString(), "blocks.2  →  bfloat16");
  EXPECT_EQ(cell_of(part<QTableView>("offloads"), "blocks.2.conv", "Precision"), "bfloat16");
  EXPECT_TRUE(
      cell_of(part<QTableView>("offloads"), "blocks.2.conv", "Pattern or reason").starts_with("the rule"));
  for (const StageIndex::Entry& entry : document().model.stage()->entries()) {
    if (entry.node->is("conv2d") && entry.node->precision == Precision::BFloat16)
      document().selection.select(Selection::of(*document().model.stage(), *entry.node));
  }
  const std::string details = part<QTextBrowser>("node").toPlainText().toStdString();
  EXPECT_TRUE(has(details, "Precision\tbfloat16"));
  EXPECT_TRUE(has(details, "blocks.2=bfloat16"));

  press("Ctrl+Z");
  settle();
  EXPECT_TRUE(tree.isColumnHidden(ScopeModel::kPrecision));
  press("Ctrl+Shift+Z");
  settle();
  EXPECT_EQ(precision_of("blocks/2"), "bfloat16");
}

TEST_F(Window, TheKernelTableNamesPrecisionAndInstructions) {
  start("net.pt2");
  press("Ctrl+L");
  QTest::keyClicks(window->focusWidget(), "blocks=int8\r");
  settle();
  press("Ctrl+Shift+R");
  settle();
  ASSERT_NE(document().results.timings(), nullptr) << text_of("reason");
  auto& kernels = part<QTableView>("kernels");
  EXPECT_EQ(cell_of(kernels, "blocks.2.conv", "Precision"), "int8");
  EXPECT_NE(cell_of(kernels, "blocks.2.conv", "Instructions"), "");
  EXPECT_EQ(cell_of(kernels, "stem", "Precision"), "float32");
}

}  // namespace
}  // namespace spanlight::ui
