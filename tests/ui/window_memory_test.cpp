// Memory in the real window: the tree's bytes and dtypes, and each device's load in Offloads.
#include <QtTest/qtestkeyboard.h>

#include <QApplication>
#include <QContextMenuEvent>
#include <QHeaderView>
#include <QMenu>
#include <QTableView>
#include <QTreeView>

#include "tests/support/paths.h"
#include "tests/support/rule_texts.h"
#include "tests/ui/window_driver.h"
#include "ui/models/roles.h"
#include "ui/models/scope_model.h"

namespace spanlight::ui {
namespace {

/// The tree's, on a screen of 1920 pixels.
constexpr int kUsualWidth = 480;

// Of the decoder in footprint_models.py.
constexpr int kTable = 256 * 64 * 4;
constexpr int kMix = 64 * 64 * 4;
constexpr int kScale = 64 * 4;
constexpr int kCache = 10 * 64 * 4;
constexpr int kWord = 8;
constexpr int kLogits = 256 * 4;

class WindowMemory : public Window {
 protected:
  static std::string file(const char* name) { return test::fixture_dir("footprint_models") + '/' + name; }
  QTreeView& tree() const { return part<QTreeView>("scopes"); }
  QModelIndex cell(const char* layer, int column) const {
    return (*layer == 0 ? tree().model()->index(0, 0) : row(layer)).siblingAtColumn(column);
  }
  int bytes_of(const char* layer) const { return cell(layer, ScopeModel::kBytes).data(kSortRole).toInt(); }
  std::string shown(const char* layer, int column, int role = Qt::DisplayRole) const {
    return cell(layer, column).data(role).toString().toStdString();
  }
  /// The cells of a row of the table of devices.
  std::string device_row(int number) const {
    const QAbstractItemModel& rows = *part<QTableView>("device_loads").model();
    QStringList cells;
    for (int column = 0; column < rows.columnCount(); ++column)
      cells << rows.index(number, column).data().toString();
    return cells.join('|').toStdString();
  }
};

TEST_F(WindowMemory, TheTreeAddsUpWeightsStateInputsOutputsAndArena) {
  for (const char* name : {"decoder.pt2", "functional_decoder.pt2"}) {
    SCOPED_TRACE(name);
    start(file(name));
    tree().setFixedWidth(kUsualWidth);
    EXPECT_FALSE(tree().isColumnHidden(ScopeModel::kBytes));
    EXPECT_EQ(bytes_of("embed"), kTable + kWord);
    EXPECT_EQ(bytes_of("cell"), kMix + kScale + kCache);
    EXPECT_EQ(bytes_of("head"), kTable + kLogits);
    const MemoryBytes total = document().footprint.memory()->total;
    EXPECT_GT(total.arena, 0);
    EXPECT_EQ(total, (MemoryBytes{kTable + kMix + kScale, kCache, kWord + kLogits, total.arena}));
    EXPECT_EQ(bytes_of(""), total.total());
    EXPECT_EQ(shown("cell", ScopeModel::kBytes), "19.2 kB");
    EXPECT_TRUE(has(shown("cell", ScopeModel::kBytes, Qt::ToolTipRole), "2.56 kB of state"));
    EXPECT_EQ(shown("cell", ScopeModel::kDtype), "f32");
  }
}

TEST_F(WindowMemory, APrecisionRuleChangesBytesAndDtypeInEveryStage) {
  start(file("decoder.pt2"));
  document().model.show_stage(kImportedStage);
  settle();
  type_rule("head=w8");
  EXPECT_EQ(document().model.stage()->name(), kImportedStage);
  EXPECT_EQ(shown("head", ScopeModel::kDtype), "i8");
  EXPECT_TRUE(has(shown("", ScopeModel::kDtype, Qt::ToolTipRole), "i8 16.4 kB"));
  // A float32 scale for each column.
  EXPECT_EQ(bytes_of("head"), (kTable / 4) + (256 * 4) + kLogits);
  type_rule("head=w4");
  EXPECT_EQ(shown("head", ScopeModel::kDtype), "i4");
  EXPECT_EQ(shown("embed", ScopeModel::kDtype), "f32");
}

TEST_F(WindowMemory, ACheckpointShowsTheBytesOfItsTensors) {
  start(file("decoder.pt"));
  tree().setFixedWidth(kUsualWidth);
  EXPECT_EQ(bytes_of(""), (kTable + kMix + kScale + kCache) / 2);
  EXPECT_EQ(shown("head", ScopeModel::kDtype), "bf16");
  EXPECT_FALSE(tree().isColumnHidden(ScopeModel::kDtype));
}

TEST_F(WindowMemory, ColumnsGiveWayToTheNamesUnlessTheUserAsksForThem) {
  start(file("decoder.pt2"));
  tree().setFixedWidth(kUsualWidth);
  EXPECT_FALSE(tree().isColumnHidden(ScopeModel::kDtype));
  tree().setFixedWidth(330);
  EXPECT_TRUE(tree().isColumnHidden(ScopeModel::kDtype));
  EXPECT_FALSE(tree().isColumnHidden(ScopeModel::kBytes));

  QContextMenuEvent right_click(QContextMenuEvent::Mouse, {20, 5}, {});
  QApplication::sendEvent(tree().header()->viewport(), &right_click);
  auto& menu = part<QMenu>("scope_columns");
  click(menu, menu.actionGeometry(menu.actions().at(ScopeModel::kDtype - 1)).center());
  EXPECT_FALSE(tree().isColumnHidden(ScopeModel::kDtype));
  start(file("decoder.pt2"));
  tree().setFixedWidth(330);
  EXPECT_FALSE(tree().isColumnHidden(ScopeModel::kDtype));
}

TEST_F(WindowMemory, OffloadsGivesEachDevicesLoadAndTheCopies) {
  start(file("decoder.pt2"));
  type_rule("head=cuda:7");
  auto& devices = part<QTableView>("device_loads");
  ASSERT_EQ(devices.model()->rowCount(), 4);
  EXPECT_TRUE(has(device_row(0), "|yes, "));
  EXPECT_TRUE(has(device_row(0), "|82.2 kB|2.56 kB|1.03 kB|"));
  EXPECT_EQ(device_row(1), "cuda:7|32.8 k|66.8 kB|unknown|65.5 kB|||1.28 kB");
  EXPECT_EQ(device_row(2), "cpu:0 → cuda:7||256 B|in 1 copy a run||||");
  EXPECT_EQ(device_row(3), "cuda:7 → cpu:0||1.02 kB|in 1 copy a run||||");
  click_row(devices, devices.model()->index(1, 0));
  EXPECT_EQ(selected_rows(), "head");
}

TEST_F(WindowMemory, OffloadsShowsAllItsColumnsInASmallWindowAndALargeOne) {
  start("net.pt2");
  type_rule("head=opencl");
  for (const QSize size : {QSize(1350, 720), QSize(1920, 1080)}) {
    window->resize(size);
    settle();
    for (const char* name : {"device_loads", "offload_totals", "offloads"}) {
      const auto& table = part<QTableView>(name);
      EXPECT_LE(table.horizontalHeader()->length(), table.viewport()->width()) << name << size.width();
    }
    EXPECT_GE(part<QTableView>("offloads").columnWidth(4), 300) << size.width();
  }
}

}  // namespace
}  // namespace spanlight::ui
