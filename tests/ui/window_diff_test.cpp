// Comparing the open model with another file in the real window.
#include <QAbstractItemModelTester>
#include <QAction>
#include <QCheckBox>
#include <QComboBox>
#include <QFile>
#include <QTemporaryDir>
#include <QToolButton>
#include <QTreeView>

#include "tests/support/paths.h"
#include "tests/ui/window_driver.h"
#include "ui/models/diff_model.h"

namespace spanlight::ui {
namespace {

class DiffWindow : public Window {
 protected:
  static std::string planted(const std::string& name) {
    return test::fixture_dir("diff_models") + '/' + name;
  }

  void diff_with(const std::string& path) {
    press("Ctrl+D");
    choose_file(QString::fromStdString(path));
    settle_sides();
  }

  void settle_sides() {
    settle();
    wait_until([this] { return !side("graph_a").is_laying_out() && !side("graph_b").is_laying_out(); });
  }

  GraphView& side(const char* name) const { return part<GraphView>(name); }
  QTreeView& tree() const { return part<QTreeView>("diff_tree"); }

  void push(const char* button) {
    click(part<QToolButton>(button), part<QToolButton>(button).rect().center());
    settle_sides();
  }

  /// The first row with that text in that column.
  QModelIndex row_saying(DiffTreeModel::Column column, const QString& text) const {
    for (QModelIndex index = tree().model()->index(0, 0); index.isValid(); index = tree().indexBelow(index)) {
      if (index.siblingAtColumn(column).data().toString().startsWith(text)) return index;
    }
    return {};
  }
};

TEST_F(DiffWindow, ShowsBothChangesInTheTreeAndInBothGraphsOnTheOneSelection) {
  start(planted("net.pt2"));
  const QAbstractItemModelTester tester(tree().model(),
                                        QAbstractItemModelTester::FailureReportingMode::Fatal);
  diff_with(planted("both.pt2"));
  EXPECT_EQ(text_of("diff_verdict"), "2 layers differ: 1 with other ops, 1 with other weights.");
  EXPECT_EQ(selected_rows(), "act");
  EXPECT_EQ(highlighted(side("graph_a")), "relu");
  EXPECT_EQ(highlighted(side("graph_b")), "gelu");
  EXPECT_TRUE(side("graph_b").marks().legend.contains("other weights"));
  EXPECT_FALSE(row_saying(DiffTreeModel::kLayer, "stem").isValid());

  click_row(tree(), row_saying(DiffTreeModel::kDetail, "weight: 1 of 576 values"));
  settle_sides();
  EXPECT_EQ(selected_rows(), "conv");
  EXPECT_EQ(highlighted(side("graph_b")), "conv2d");

  push("diff_run");
  EXPECT_TRUE(has(text_of("diff_verdict"), "The values part at blocks.1.act"));
  EXPECT_TRUE(tree().selectionModel()->isSelected(row_saying(DiffTreeModel::kValues, "part here")));
  click(part<QCheckBox>("diff_only_changes"), {8, part<QCheckBox>("diff_only_changes").height() / 2});
  const QModelIndex stem = row_saying(DiffTreeModel::kLayer, "stem");
  EXPECT_EQ(stem.siblingAtColumn(DiffTreeModel::kValues).data().toString(), "equal");
  EXPECT_FALSE(stem.siblingAtColumn(DiffTreeModel::kTimeB).data().toString().isEmpty());

  push("diff_close");
  EXPECT_FALSE(side("graph_b").isVisible());
  EXPECT_TRUE(graph().isVisible());
}

TEST_F(DiffWindow, APickInBSelectsTheSameBlockUnderItsOldNumber) {
  start(planted("net.pt2"));
  diff_with(planted("inserted.pt2"));
  EXPECT_EQ(selected_rows(), "");
  EXPECT_EQ(highlighted(side("graph_b")), "conv2d batch_norm relu add");
  EXPECT_TRUE(tree().selectionModel()->isSelected(row_saying(DiffTreeModel::kChange, "added")));

  GraphView& graph_b = side("graph_b");
  graph_b.fit();
  const Scene& scene = *graph_b.scene();
  const auto is_last_block = [&](const PlacedItem& placed) {
    const Item& box = (*scene.tree)[placed.id];
    return box.is_box() && scene.tree->model().origins[box.scope].path == "blocks.3";
  };
  const auto last = std::ranges::find_if(scene.items, is_last_block);
  ASSERT_NE(last, scene.items.end());
  const QPointF title((last->rect.left + last->rect.right) / 2.0, last->rect.top + (kHeaderHeight / 2.0));
  click(*graph_b.viewport(), graph_b.transform().map(title).toPoint());
  settle_sides();
  EXPECT_EQ(selected_rows(), "2");
}

TEST_F(DiffWindow, ComparesCheckpointsAndNoticesThatTheOtherHasChanged) {
  const QTemporaryDir folder;
  const QString other = folder.filePath("other.pth");
  QFile::copy(QString::fromStdString(planted("weight.pth")), other);
  start(planted("net.pth"));
  diff_with(other.toStdString());
  EXPECT_EQ(selected_rows(), "conv");
  EXPECT_FALSE(part<QToolButton>("diff_run").isEnabled());

  QFile::remove(other);
  QFile::copy(QString::fromStdString(planted("net.pth")), other);
  wait_until([this] { return part<QToolButton>("diff_outdated").isVisible(); });
  settle();
  push("diff_outdated");
  EXPECT_EQ(text_of("diff_verdict"), "net.pth and other.pth have the same weights.");
}

TEST_F(DiffWindow, APinnedRunOutlastsOpeningAnotherFileAndIsComparedThroughItsWrapper) {
  const auto profile = [this] {
    press("Ctrl+Shift+R");
    settle();
  };
  start(planted("net.pt2"));
  profile();
  part<QAction>("profile.pin").trigger();
  drop(planted("wrapped.pt2"));
  ASSERT_EQ(document().model.file_name(), "wrapped.pt2");
  ASSERT_EQ(document().results.pinned_runs().size(), 1U);
  EXPECT_TRUE(window->windowTitle().startsWith('*'));
  profile();
  EXPECT_TRUE(part<QComboBox>("baselines").currentText().startsWith("net.pt2 · "));
  const Origins& origins = document().model.info()->origins;
  document().selection.select(Selection::of(origins.find_scope("_orig_mod.module.blocks.1").value()));
  EXPECT_TRUE(text_of("finding").starts_with("_orig_mod.module.blocks.1: ")) << text_of("finding");
  EXPECT_FALSE(has(text_of("finding"), ", new"));
}

}  // namespace
}  // namespace spanlight::ui
