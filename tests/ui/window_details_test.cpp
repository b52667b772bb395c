// Small comforts of the real window: grouped problems, elided paths, copied names, a narrow tool bar, and
// restored work.
#include <QtTest/qtestkeyboard.h>

#include <QApplication>
#include <QClipboard>
#include <QContextMenuEvent>
#include <QLineEdit>
#include <QListView>
#include <QMenu>
#include <QTabWidget>
#include <QTableView>
#include <QTemporaryDir>
#include <QToolBar>
#include <QTreeView>

#include "core/support/atomic_file.h"
#include "core/workspace/workspace.h"
#include "tests/support/paths.h"
#include "tests/support/rule_texts.h"
#include "tests/ui/window_driver.h"
#include "ui/models/scope_model.h"

namespace spanlight::ui {
namespace {

using Texts = std::vector<std::string>;

class WindowDetails : public Window {
 protected:
  static std::string file(const char* name) { return test::fixture_dir("footprint_models") + '/' + name; }
  static std::string clipboard() { return QApplication::clipboard()->text().toStdString(); }
  std::string title() const { return window->windowTitle().toStdString(); }

  std::string problem_cell(int row, int column) const {
    return part<QTableView>("problems").model()->index(row, column).data().toString().toStdString();
  }
  void copy_by_menu(const char* layer) {
    auto& tree = part<QTreeView>("scopes");
    click_layer(layer);
    QContextMenuEvent right_click(QContextMenuEvent::Mouse, tree.visualRect(row(layer)).center(), {});
    QApplication::sendEvent(tree.viewport(), &right_click);
    settle();
    auto& menu = part<QMenu>("placement");
    click(menu, menu.actionGeometry(&part<QAction>("edit.copy_name")).center());
  }
  /// Saves a workspace, changes a rule, and starts again as after a crash.
  void crash_with_unsaved_work_in(const QString& workspace) {
    start("net.pt2");
    type_rule("stem=dnnl");
    press("Ctrl+S");
    choose_file(workspace);
    type_rule("head=dnnl");
    start("");
  }
  void restore() {
    click_button("Restore");
    settle();
    settle();
  }
};

TEST_F(WindowDetails, EqualProblemsShareARowAndThoseOfDeadOpsGo) {
  start(file("waves.pt2"));
  auto& problems = part<QTableView>("problems");
  ASSERT_EQ(problems.model()->rowCount(), 1);
  EXPECT_EQ(problem_cell(0, 1), "5");
  EXPECT_TRUE(problem_cell(0, 2).ends_with("_column_.*")) << problem_cell(0, 2);
  EXPECT_TRUE(has(problem_cell(0, 3), "bessel_j0"));
  const auto& results = part<QTabWidget>("results");
  EXPECT_EQ(results.tabText(results.currentIndex()).toStdString(), "Problems (1)");
  click_row(problems, problems.model()->index(0, 3));
  EXPECT_EQ(selected_rows(), "0 1 2 3 4");

  // Without `dead_code` they do run.
  start_with({.model = {.path = file("waves.pt2"), .optimization = 0}});
  ASSERT_EQ(part<QTableView>("problems").model()->rowCount(), 2);
  EXPECT_TRUE(has(problem_cell(0, 3), "airy_ai"));
}

TEST_F(WindowDetails, PathsThatDifferOnlyAtTheirEndsLookDifferent) {
  start_with({.model = {.path = file("waves.pt2")}});
  const auto expect_rows_to_differ = [](QAbstractItemView& view, int first, int second, int column) {
    const auto picture = [&](int row) {
      const QRect cell = view.visualRect(view.model()->index(row, column));
      return view.viewport()->grab(cell).toImage();
    };
    const QString path = view.model()->index(first, column).data().toString();
    ASSERT_GT(view.fontMetrics().horizontalAdvance(path), picture(first).width());
    EXPECT_NE(picture(first), picture(second));
  };
  press("Alt+2");
  press("Ctrl+J");
  settle();
  expect_rows_to_differ(part<QTableView>("offloads"), 1, 3, 1);
  press("Ctrl+K");
  QTest::keyClicks(window->focusWidget(), "class:Wave");
  auto& matches = part<QListView>("matches");
  wait_until([&] { return matches.isVisible() && matches.model()->rowCount() >= 5; });
  expect_rows_to_differ(matches, 0, 1, 0);
}

TEST_F(WindowDetails, TheTreeMarksATimeThatIsAShareOfAKernel) {
  start("net.pt2");
  press("Ctrl+Shift+R");
  settle();
  const auto time_of = [this](const char* layer, int role = Qt::DisplayRole) {
    return row(layer).siblingAtColumn(ScopeModel::kTime).data(role).toString().toStdString();
  };
  EXPECT_TRUE(time_of("blocks/2/conv").starts_with("≈")) << time_of("blocks/2/conv");
  EXPECT_TRUE(time_of("blocks/2/act/call 1").starts_with("≈"));
  EXPECT_TRUE(has(time_of("blocks/2/conv", Qt::ToolTipRole), "An estimate"));
  EXPECT_TRUE(time_of("blocks/2").ends_with("s"));
  EXPECT_FALSE(has(time_of("blocks/2"), "≈"));
}

TEST_F(WindowDetails, ALayersMenuCopiesItsName) {
  start("net.pt2");
  EXPECT_FALSE(part<QAction>("edit.copy_name").isEnabled());
  copy_by_menu("blocks/2/conv");
  EXPECT_EQ(clipboard(), "blocks.2.conv");
  EXPECT_EQ(text_of("news"), "Copied blocks.2.conv");

  const Origins& origins = document().model.info()->origins;
  document().selection.select({.scopes = {*origins.find_scope("stem"), *origins.find_scope("head")}});
  press("Ctrl+Shift+C");
  EXPECT_EQ(clipboard(), "stem\nhead");

  start("weights.pt");
  copy_by_menu("head");
  EXPECT_EQ(clipboard(), "head");
}

TEST_F(WindowDetails, SearchStaysInANarrowWindow) {
  start("net.pt2");
  window->resize(1280, 600);
  settle();
  EXPECT_TRUE(part<QWidget>("colourings").isVisible());
  window->resize(1, 600);
  settle();
  EXPECT_FALSE(part<QWidget>("colourings").isVisible());
  auto& search = part<QLineEdit>("search");
  ASSERT_TRUE(search.isVisible());
  EXPECT_TRUE(window->rect().contains(QRect(search.mapTo(window.get(), QPoint()), search.size())));
  EXPECT_TRUE(part<QToolBar>("run_bar").widgetForAction(&part<QAction>("run.run"))->isVisible());
  press("Ctrl+K");
  QTest::keyClicks(window->focusWidget(), "scope:head\r");
  settle();
  EXPECT_EQ(selected_rows(), "head");
}

TEST_F(WindowDetails, RestoredWorkIsSavedToItsWorkspace) {
  const QTemporaryDir folder;
  const QString workspace = folder.filePath("study.spanlight");
  crash_with_unsaved_work_in(workspace);
  EXPECT_TRUE(has(text_of("recovery"), "on net.pt2, in study.spanlight"));
  restore();
  EXPECT_EQ(title(), "*study.spanlight · net.pt2 – Spanlight");
  press("Ctrl+S");
  settle();
  EXPECT_EQ(title(), "study.spanlight · net.pt2 – Spanlight");
  EXPECT_EQ(spellings(read_workspace(workspace.toStdString()).options.offloads),
            (Texts{"stem=dnnl", "head=dnnl"}));
}

TEST_F(WindowDetails, RestoredWorkLeavesAnotherFileOfItsWorkspacesNameAlone) {
  const QTemporaryDir folder;
  const QString workspace = folder.filePath("study.spanlight");
  crash_with_unsaved_work_in(workspace);
  write_file(workspace.toStdString(), "Notes that have taken its place.");
  restore();
  EXPECT_EQ(title(), "*net.pt2 – Spanlight");
  EXPECT_EQ(spellings(document().model.options().offloads), (Texts{"stem=dnnl", "head=dnnl"}));
}

}  // namespace
}  // namespace spanlight::ui
