// What each selection of a page means: its rows in the tree, its ops in the graph, and its details.
#include <algorithm>
#include <set>

#include "core/protocol/accuracy_text.h"
#include "core/support/text.h"
#include "ui/logic/charts/noise_figures.h"
#include "ui/logic/details.h"
#include "ui/logic/graph/opening.h"
#include "ui/logic/wording.h"
#include "ui/report/page_data.h"

namespace spanlight::ui {
namespace {

class DetailWriter {
 public:
  explicit DetailWriter(PageData& page)
      : page_(page),
        known_{.model = *page.sources.model,
               .statistics = page.statistics,
               .stage = page.sources.stage.get(),
               .timings = page.timings ? &*page.timings : nullptr,
               .verification = page.sources.verification ? &*page.sources.verification : nullptr,
               .naming = page.sources.naming,
               .file_name = base_name(page.sources.options.path),
               .torch = page.sources.torch ? &*page.sources.torch : nullptr} {
    if (page.sources.accuracy) measured_layers_ = layer_items(*page.sources.accuracy);
    if (!page.tree) return;
    int nodes = 0;
    for (const Item& item : page.tree->items())
      node_numbers_.push_back(item.kind() == ItemKind::Node ? nodes++ : 0);
  }

  Json write() && {
    Json picks = Json::array();
    for (const Selection& selection : page_.picks.all()) picks.push_back(pick_json(selection));
    return {{"picks", std::move(picks)}, {"facts", facts_.take()}, {"sections", sections_.take()}};
  }

 private:
  Json pick_json(const Selection& selection) {
    const bool is_model = selection == Selection::of(kRootScope);
    const Coverage coverage(page_.origins, is_model ? Selection() : selection);
    Details details = describe(known_, selection);
    details.sections.insert(details.sections.begin() + (selection.focus ? 0 : 1),
                            {change_section(selection), noise_section(selection, coverage)});
    Json sections = Json::array();
    for (const Section& section : details.sections) {
      if (!section.facts.empty()) sections.push_back(sections_.position_of(section_json(section)));
    }
    const auto [item, level] = place_of(selection, coverage);
    return Json::array({page_.words(details.title), page_.words(details.subtitle), std::move(sections),
                        rows_of(selection), node_ranges(coverage), item, level});
  }

  /// A fact's tooltip stays behind, since that has the whole path of a file.
  Json section_json(const Section& section) {
    Json json = Json::array({page_.words(section.heading)});
    for (const Fact& fact : section.facts) {
      json.push_back(facts_.position_of(
          Json::array({page_.words(fact.label), page_.words(fact.text), static_cast<int>(fact.tone),
                       fact.link ? page_.picks.find(*fact.link) : kNowhere})));
    }
    return json;
  }

  Section noise_section(const Selection& selection, const Coverage& coverage) const {
    if (!page_.sources.accuracy) return {};
    const AccuracyReport& report = *page_.sources.accuracy;
    const std::optional<size_t> worst = worst_selected(report, measured_layers_.parts(selection, coverage));
    if (!worst) return {};
    const LayerAccuracy& layer = report.layers[*worst];
    return {"Against " + report.reference,
            {{selection.focus ? "Kernel" : "Noisiest", page_.origins.name(layer.spans.front(), known_.naming),
              Tone::Plain, measured_layers_.selection(*worst)},
             {"Own", layer.own_sqnr_db ? decibels_text(*layer.own_sqnr_db) : "not known"},
             {"In all", decibels_text(layer.sqnr_db)},
             {"Largest", magnitude_text(layer.max_abs)}}};
  }

  Section change_section(const Selection& selection) const {
    if (!page_.diff_rows) return {};
    const std::vector<uint32_t> rows = page_.diff_rows->rows_of(DiffSide::A, selection);
    if (rows.size() != 1) return {};
    const DiffLayer& layer = page_.sources.diff->layers[rows.front()];
    Section section{"In the other model"};
    if (!layer.changes.empty()) section.facts.push_back({"Change", category_of(layer.changes.front()).name});
    if (!layer.detail.empty()) section.facts.push_back({.text = layer.detail, .tone = Tone::Quiet});
    if (layer.error) section.facts.push_back({"Values", "differ by " + relative_error_text(*layer.error)});
    if (layer.time) section.facts.push_back({"Time", layer.time->verdict()});
    return section;
  }

  /// An op's home comes first.
  Json rows_of(const Selection& selection) const {
    std::vector<ScopeId> scopes = selection.scopes;
    const StageIndex::Entry* focus = known_.stage != nullptr ? selection.focused_in(*known_.stage) : nullptr;
    if (focus != nullptr) scopes.push_back(page_.origins[focus->home].scope);
    for (const CallId call : selection.calls) scopes.push_back(page_.origins[call].scope);
    for (const SpanId span : selection.spans) scopes.push_back(page_.origins[span].scope);
    Json rows = Json::array();
    std::set<int> seen;
    for (const ScopeId scope : scopes) {
      if (seen.insert(page_.rows[scope.value]).second) rows.push_back(page_.rows[scope.value]);
    }
    return rows;
  }

  /// Nodes are numbered in the order of the items, so those of a box are one range.
  Json node_ranges(const Coverage& coverage) const {
    std::vector<int> nodes;
    if (page_.tree) {
      for (const StageIndex::Entry* entry : coverage.entries_in(*known_.stage)) {
        if (const std::optional<ItemId> item = page_.tree->find(*entry))
          nodes.push_back(node_numbers_[*item]);
      }
    }
    std::ranges::sort(nodes);
    std::vector<std::pair<int, int>> ranges;
    for (const int node : nodes) {
      if (ranges.empty() || ranges.back().second != node) ranges.emplace_back(node, node);
      ++ranges.back().second;
    }
    return ranges;
  }

  /// The item to bring into view, and the first level that shows the selection.
  std::pair<int, size_t> place_of(const Selection& selection, const Coverage& coverage) const {
    std::vector<ItemId> items =
        page_.tree ? items_to_reveal(*page_.tree, selection, coverage) : std::vector<ItemId>();
    if (items.empty()) return {kNowhere, 0};
    const BoxTree& tree = *page_.tree;
    // Ops from all over the model, as a finding's, are shown by the first of them.
    if (!selection.spans.empty()) items.resize(1);
    size_t level = 0;
    for (const ItemKey& key : boxes_revealing(tree, items)) {
      // A fused layer lists its ops as it is, and opening it would open every kernel of the model.
      const ItemId box = *tree.find(key);
      if (!tree[box].lists_ops())
        level = std::max(level, page_.levels.opens_at[box].value_or(page_.levels.scenes.size() - 1));
    }
    return {items.size() == 1 ? items.front() : tree.common_box(items.front(), items.back()), level};
  }

  PageData& page_;
  DetailSources known_;
  Items measured_layers_;
  /// By ItemId.
  std::vector<int> node_numbers_;
  DistinctValues facts_;
  DistinctValues sections_;
};

}  // namespace

Json page_details(PageData& page) { return DetailWriter(page).write(); }

}  // namespace spanlight::ui
