// The scope tree of a page: a row for each layer, and a column for each figure that this model has.
#include <algorithm>
#include <functional>

#include "core/protocol/accuracy_text.h"
#include "core/runtime/memory_use.h"
#include "core/support/text.h"
#include "ui/logic/charts/accuracy_figure.h"
#include "ui/logic/deviation.h"
#include "ui/logic/memory_text.h"
#include "ui/logic/noise_grades.h"
#include "ui/logic/precisions.h"
#include "ui/logic/wording.h"
#include "ui/report/page_data.h"

namespace spanlight::ui {
namespace {

constexpr size_t kMostTreeRows = 12'000;

struct TreeColumn {
  const char* title = "";
  const char* meaning = "";
  int width = 0;
  bool is_number = false;
  std::function<TableCell(ScopeId)> cell;
};

TableCell amount_cell(int64_t amount, const char* unit) {
  return {amount > 0 ? quantity_text(static_cast<double>(amount), unit) : ""};
}

/// Visits a span's layer and all those around it.
void for_layers_around(const Origins& origins, SpanId span, const std::function<void(uint32_t)>& visit) {
  for (ScopeId scope = origins[span].scope; scope != kRootScope; scope = origins[scope].parent)
    visit(scope.value);
  visit(kRootScope.value);
}

void add_size_columns(const PageData& page, std::vector<TreeColumn>& columns) {
  if (page.has_ir()) {
    columns.push_back({"FLOPs", "Arithmetic operations in one run", 58, true, [&page](ScopeId scope) {
                         return amount_cell(page.statistics.by_scope[scope.value].flops, "");
                       }});
  }
  if (!page.has_ir() || page.sources.stage->name() == kFinalStage) {
    const auto memory = std::make_shared<const MemoryUse>(
        page.has_ir() ? memory_use(page.sources.stage->graph(), page.origins)
                      : parameter_memory(page.origins));
    columns.push_back(
        {"Bytes", "Weights as they are held, state, inputs and outputs", 66, true, [memory](ScopeId scope) {
           return amount_cell(layer_bytes(memory->by_scope[scope.value], scope == kRootScope), "B");
         }});
  }
  columns.push_back(
      {"Params", "Parameters, with tied weights counted once", 58, true,
       [&page](ScopeId scope) { return amount_cell(page.statistics.parameters[scope.value], ""); }});
}

TableCell place_cell(const Tally& tally, const PlacementHues& hues) {
  if (tally.places.size() != 1) return {tally.places.empty() ? "" : "mixed"};
  const auto& [device, backend] = *tally.places.begin();
  return {.text = backend == kNative ? device : to_string(backend), .mark = hues.of(device, backend)};
}

TableCell precision_cell(const Tally& tally) {
  const std::string text = precision_text(tally);
  return tally.products.size() == 1 ? TableCell{.text = text, .mark = precision_hue(text)} : TableCell{text};
}

/// Only those in which the layers differ, since the heading says the rest.
void add_rule_columns(const PageData& page, std::vector<TreeColumn>& columns) {
  const std::vector<Tally>& tallies = page.statistics.by_scope;
  if (tallies.front().places.size() > 1) {
    columns.push_back({"On", "The layer's device, or its backend", 84, false,
                       [&](ScopeId scope) { return place_cell(tallies[scope.value], page.sources.hues); }});
  }
  if (tallies.front().products.size() > 1) {
    columns.push_back({"Precision", "What the layer's matrix products and convolutions multiply in", 82,
                       false, [&](ScopeId scope) { return precision_cell(tallies[scope.value]); }});
  }
}

TreeColumn time_column(const Timings& timings) {
  return {"Time", "The median times of the layer's kernels. ≈ marks an estimated share of a kernel.", 78,
          true, [&timings](ScopeId scope) -> TableCell {
            const double time = timings.by_scope[scope.value];
            if (time <= 0) return {};
            return {.text = time_text(time, timings.estimates.by_scope[scope.value]),
                    .bar = time / timings.total()};
          }};
}

TreeColumn torch_column(const TorchTimes& torch) {
  return {"PyTorch", "The layer's time in PyTorch. ≈ marks an estimated share of a kernel that it fused.", 78,
          true, [&torch](ScopeId scope) -> TableCell {
            const double time = torch.by_scope[scope.value];
            if (time <= 0) return {};
            return {.text = time_text(time, torch.is_estimate[scope.value]),
                    .bar = time / torch.by_scope.front()};
          }};
}

TreeColumn noise_column(const AccuracyReport& report, const Origins& origins) {
  std::vector<std::optional<double>> worst(origins.scopes().size());
  for (const LayerAccuracy& layer : report.layers) {
    if (!layer.own_sqnr_db) continue;
    for_layers_around(origins, layer.spans.front(), [&](uint32_t scope) {
      worst[scope] = std::min(worst[scope].value_or(kMostDecibels), *layer.own_sqnr_db);
    });
  }
  return {"SQNR", "Signal over the own noise of the layer's noisiest kernel. Lower is worse.", 78, false,
          [worst = std::move(worst)](ScopeId scope) -> TableCell {
            const std::optional<double> decibels = worst[scope.value];
            if (!decibels) return {};
            return {.text = decibels_text(*decibels), .mark = noise_category(*decibels).hue};
          }};
}

TreeColumn verdict_column(const VerifyReport& report, const Origins& origins) {
  std::vector<const Comparison*> worst(origins.scopes().size());
  for (const Comparison& kernel : report.kernels) {
    for (const SpanId span : kernel.spans)
      for_layers_around(origins, span, [&](uint32_t scope) { worst[scope] = worse(worst[scope], &kernel); });
  }
  return {"LibTorch", "The layer's worst kernel against LibTorch", 88, false,
          [worst = std::move(worst)](ScopeId scope) -> TableCell {
            const Comparison* kernel = worst[scope.value];
            if (kernel == nullptr) return {};
            return {.text = verdict_text(*kernel), .mark = verdict_hue(*kernel)};
          }};
}

TreeColumn change_column(const DiffReport& report, const DiffRows& rows) {
  return {"Change", "How the other model's layer differs", 82, false, [&](ScopeId scope) -> TableCell {
            const uint32_t row = rows.rows_of(DiffSide::A, Selection::of(scope)).front();
            const DiffLayer& layer = report.layers[row];
            if (!layer.a || layer.a->scope != scope) return {};
            if (!layer.changes.empty())
              return {.text = to_string(layer.changes.front()),
                      .mark = category_of(layer.changes.front()).hue};
            return {rows.changes_within(row) > 0 ? cat(rows.changes_within(row), " within") : ""};
          }};
}

/// The first give way first, where the page is narrow.
std::vector<TreeColumn> tree_columns(const PageData& page) {
  const ReportSources& sources = page.sources;
  std::vector<TreeColumn> columns;
  add_size_columns(page, columns);
  add_rule_columns(page, columns);
  if (sources.verification && !sources.verification->passed)
    columns.push_back(verdict_column(*sources.verification, page.origins));
  if (sources.accuracy) columns.push_back(noise_column(*sources.accuracy, page.origins));
  if (sources.diff) columns.push_back(change_column(*sources.diff, *page.diff_rows));
  if (sources.torch) columns.push_back(torch_column(*sources.torch));
  if (page.timings) columns.push_back(time_column(*page.timings));
  return columns;
}

/// How many levels of layers below the model get rows.
size_t listed_depth(PageData& page) {
  std::vector<ScopeId> level{kRootScope};
  for (size_t depth = 0, rows = 1;; ++depth) {
    std::vector<ScopeId> below;
    for (const ScopeId scope : level)
      std::ranges::copy(page.origins[scope].children, std::back_inserter(below));
    if (below.empty()) return depth;
    if (rows += below.size(); rows > kMostTreeRows && depth > 0) {
      page.omissions.push_back(cat("The model has ", page.origins.scopes().size(),
                                   " layers, so the tree ends ", plural(static_cast<int64_t>(depth), "level"),
                                   " below it."));
      return depth;
    }
    level = std::move(below);
  }
}

/// Each before those within it, and siblings in the order they run.
std::vector<ScopeId> listed_layers(PageData& page) {
  const size_t deepest = listed_depth(page);
  const std::vector<uint32_t> order = running_order(page.origins);
  std::vector<ScopeId> layers;
  for (std::vector<std::pair<ScopeId, size_t>> pending{{kRootScope, 0}}; !pending.empty();) {
    const auto [scope, depth] = pending.back();
    pending.pop_back();
    layers.push_back(scope);
    if (depth == deepest) continue;
    std::vector<ScopeId> children = page.origins[scope].children;
    std::ranges::sort(children, std::greater(), [&](ScopeId child) { return order[child.value]; });
    for (const ScopeId child : children) pending.emplace_back(child, depth + 1);
  }
  return layers;
}

/// As in the window: the model, and below it each layer that holds most of it.
bool starts_expanded(const PageData& page, ScopeId scope) {
  const auto size_of = [&](ScopeId layer) {
    return page.tree ? page.statistics.by_scope[layer.value].ops : page.statistics.parameters[layer.value];
  };
  return scope == kRootScope || 2 * size_of(scope) > size_of(kRootScope);
}

}  // namespace

Json page_tree(PageData& page) {
  const std::vector<TreeColumn> columns = tree_columns(page);
  const Repeats repeats(page.origins);
  Json json{{"columns", Json::array()}, {"rows", Json::array()}};
  for (const TreeColumn& column : columns) {
    json["columns"].push_back({{"title", page.words(column.title)},
                               {"meaning", page.words(column.meaning)},
                               {"width", column.width},
                               {"isNumber", column.is_number}});
  }
  page.rows.assign(page.origins.scopes().size(), kNowhere);
  for (const ScopeId id : listed_layers(page)) {
    const Scope& scope = page.origins[id];
    const auto note = page.sources.notes.find(scope.path);
    Json cells = Json::array();
    for (const TreeColumn& column : columns) cells.push_back(page.cell_json(column.cell(id)));
    json["rows"].push_back(
        {{"parent", page.rows[scope.parent.value]},
         {"name", page.words(id == kRootScope ? "model" : scope.name)},
         {"path", page.words(scope.path)},
         {"className", page.words(scope.class_name)},
         {"repeats", page.words(repeats.mark(id))},
         {"note", note == page.sources.notes.end() ? 0 : page.words.verbatim(note->second)},
         {"pick", page.picks.add(Selection::of(id))},
         {"startsOpen", starts_expanded(page, id)},
         {"cells", std::move(cells)}});
    page.rows[id.value] = static_cast<int>(json["rows"].size()) - 1;
  }
  for (size_t scope = 0; scope < page.rows.size(); ++scope) {
    if (page.rows[scope] == kNowhere) page.rows[scope] = page.rows[page.origins.scopes()[scope].parent.value];
  }
  return json;
}

}  // namespace spanlight::ui
