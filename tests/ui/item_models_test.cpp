#include <gtest/gtest.h>

#include <QAbstractItemModelTester>
#include <QSortFilterProxyModel>

#include "tests/ui/test_model.h"
#include "ui/logic/offload_listings.h"
#include "ui/logic/problem_listing.h"
#include "ui/models/roles.h"
#include "ui/models/scope_model.h"
#include "ui/models/table_model.h"

namespace spanlight::ui {
namespace {

constexpr auto kFatal = QAbstractItemModelTester::FailureReportingMode::Fatal;

std::string column_text(const QAbstractItemModel& model, const QModelIndex& parent, int column) {
  QStringList texts;
  for (int row = 0; row < model.rowCount(parent); ++row)
    texts << model.index(row, column, parent).data().toString();
  return texts.join('|').toStdString();
}

class ItemModels : public testing::Test {
 protected:
  ItemModels() {
    scopes.set_model(std::make_shared<const ModelInfo>(tree->model()));
    scopes.set_figures(statistics, &timings, false);
  }

  std::shared_ptr<const BoxTree> tree = residual_model();
  const Origins& origins = tree->model().origins;
  Timings timings{origins, profile_of(tree->stage())};
  std::shared_ptr<const Statistics> statistics = std::make_shared<Statistics>(origins, &tree->stage());
  ScopeModel scopes;
  QAbstractItemModelTester tester{&scopes, kFatal};
};

TEST_F(ItemModels, ListEachLayersFigures) {
  const QModelIndex root = scopes.index(0, 0);
  EXPECT_EQ(column_text(scopes, root, ScopeModel::kName), "stem|norm|blocks|head");
  EXPECT_EQ(column_text(scopes, root, ScopeModel::kParameters), "16||32|16");
  EXPECT_EQ(column_text(scopes, root, ScopeModel::kOps), "1|1|8|1");
  EXPECT_EQ(column_text(scopes, root, ScopeModel::kTime), "1.00 ms||14.0 ms|6.00 ms");
}

TEST_F(ItemModels, GiveEachCallOfASharedModuleARow) {
  const ScopeId act = *origins.find_scope("blocks.0.act");
  const QModelIndex row = scopes.indexes_of(Selection::of(act)).front();
  EXPECT_EQ(column_text(scopes, row, ScopeModel::kName), "call 1|call 2");
  const Selection second = scopes.selection_of({scopes.index(1, 0, row)});
  EXPECT_TRUE(second == Selection::of(origins[act].calls[1]));
  EXPECT_TRUE(scopes.indexes_of(second) == QModelIndexList{scopes.index(1, 0, row)});
}

TEST_F(ItemModels, SortByNumberAndAgainWhenTheTimesChange) {
  QSortFilterProxyModel sorted;
  const QAbstractItemModelTester proxy_tester(&sorted, kFatal);
  sorted.setSourceModel(&scopes);
  sorted.setSortRole(kSortRole);
  sorted.sort(ScopeModel::kTime, Qt::DescendingOrder);
  EXPECT_EQ(column_text(sorted, sorted.index(0, 0), ScopeModel::kName), "blocks|head|stem|norm");
  RunReport report = timings.report;
  report.kernels.front().median_ms = 100;
  const Timings slower(origins, report);
  scopes.set_figures(statistics, &slower, false);
  EXPECT_EQ(column_text(sorted, sorted.index(0, 0), ScopeModel::kName), "stem|blocks|head|norm");
}

TEST_F(ItemModels, HighlightTheRowsOfASelection) {
  OffloadReport report;
  for (const StageIndex::Entry& entry : tree->stage().entries()) {
    if (entry.node->is("matmul"))
      report.entries.push_back({.node = entry.node->id, .span = entry.node->home()});
  }
  TableModel ops;
  const QAbstractItemModelTester table_tester(&ops, kFatal);
  ops.set_listing(offload_listing(report, origins, {}, {}));
  EXPECT_EQ(column_text(ops, {}, 1), "stem|blocks.0.fc|blocks.1.fc|head");
  const Selection block = Selection::of(*origins.find_scope("blocks.1"));
  ops.highlight(block, {origins, block});
  for (int row = 0; row < ops.rowCount(); ++row) EXPECT_EQ(ops.is_highlighted(row), row == 2);
  ops.sort(1, Qt::AscendingOrder);
  EXPECT_EQ(column_text(ops, {}, 1), "blocks.0.fc|blocks.1.fc|head|stem");
  EXPECT_EQ(ops.row_to_reveal(), 1);
}

TEST_F(ItemModels, ListTheGravestProblemFirstAndNeverAsMarkup) {
  ModelInfo info = tree->model();
  info.problems = {{Severity::Note, "<b>seeded</b>"}, {Severity::Error, "no kernel", SpanId{2}}};
  TableModel problems;
  problems.set_listing(problem_listing(info, {}));
  EXPECT_EQ(column_text(problems, {}, 2), "stem|model");
  EXPECT_TRUE(problems.index(1, 3).data(Qt::ToolTipRole).toString().contains("&lt;b&gt;seeded"));
}

}  // namespace
}  // namespace spanlight::ui
