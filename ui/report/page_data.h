// What the writers of a page's data share. resources/report/data.d.ts describes what they write.
#pragma once

#include <map>
#include <nlohmann/json.hpp>
#include <tuple>

#include "core/protocol/json.h"
#include "ui/logic/charts/listing.h"
#include "ui/logic/diff_rows.h"
#include "ui/logic/statistics.h"
#include "ui/report/page_levels.h"
#include "ui/report/page_words.h"
#include "ui/report/report_page.h"

namespace spanlight::ui {

/// Stands for a position in a list where there is none.
inline constexpr int kNowhere = -1;

/// A list that holds equal values once. The blocks of a model have most of their cards and facts in common.
class DistinctValues {
 public:
  int position_of(Json value);
  Json take() { return std::move(values_); }

 private:
  Json values_ = Json::array();
  std::unordered_map<std::string, int> positions_;
};

/// Every selection that a reader can make. The script knows each by its position.
class PagePicks {
 public:
  explicit PagePicks(const Origins& origins) : origins_(origins) {}

  /// kNowhere for the empty selection.
  int add(const Selection& selection);
  int find(const Selection& selection) const;
  const std::vector<Selection>& all() const { return selections_; }

 private:
  using Key =
      std::tuple<std::vector<ScopeId>, std::vector<CallId>, std::vector<SpanId>, std::optional<NodeId>>;

  /// A module's only call is the module.
  Selection simplest(const Selection& selection) const;

  const Origins& origins_;
  std::vector<Selection> selections_;
  std::map<Key, int> positions_;
};

struct PageData {
  explicit PageData(const ReportSources& made_of);

  const ReportSources& sources;
  const Origins& origins;
  Statistics statistics;
  std::optional<Timings> timings;
  std::optional<DiffRows> diff_rows;
  /// Null for a file that holds no graph, which has no levels either.
  std::shared_ptr<const BoxTree> tree;
  PageLevels levels;

  PageWords words;
  PagePicks picks;
  /// By scope id, its row in the tree, or that of the nearest layer around it that has one.
  std::vector<int> rows;
  /// What the page leaves out for its size, in sentences.
  std::vector<std::string> omissions;

  bool has_ir() const { return sources.stage && !sources.stage->is_source(); }
  Json texts_json(const std::vector<std::string>& texts);
  Json cell_json(const TableCell& cell);
};

/// With the four digits that sorting and drawing need.
double page_number(double value);
inline int hue_number(Hue hue) { return static_cast<int>(hue); }

// In the order of writing, since each needs the rows, levels or picks of those before it.
Json page_tree(PageData& page);
Json page_graph(PageData& page);
Json page_figures(PageData& page);
Json page_results(PageData& page);
Json page_details(PageData& page);

}  // namespace spanlight::ui
