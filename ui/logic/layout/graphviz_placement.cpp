// Orders and places the vertices of each row with Graphviz's `dot`. It is given numbers only, never a
// model's text, and they are spelled without the locale.
#include <graphviz/gvc.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <set>
#include <string>

#include "core/support/text.h"
#include "ui/logic/layout/rows.h"

extern "C" gvplugin_library_t gvplugin_dot_layout_LTX_library;  // NOLINT(readability-identifier-naming)

namespace spanlight::ui {
namespace {

/// Graphviz keeps a cell's width in 16 bits.
constexpr int kWidestCell = 60'000;

/// Graphviz reads sizes in inches with the locale's decimal point, but the cells of a table in whole points.
/// A cell for each offset also gives it ports, so it lines up wires that enter a box off its centre.
std::string table_of(int width, const std::set<int>& offsets) {
  std::string cells;
  int used = 0;
  const auto add_cell = [&](int cell_width, const std::string& port) {
    if (cell_width <= 0) return;
    cells += cat("<td width='", cell_width, "' height='8'", port, "></td>");
    used += cell_width;
  };
  for (const int offset : offsets) {
    add_cell((kVertexGap / 2) + kBlockMargin + offset - 1 - used, "");
    add_cell(2, cat(" port='p", offset, "'"));
  }
  add_cell(width + kVertexGap - used, "");
  return cat("<<table border='0' cellborder='0' cellspacing='0' cellpadding='0'><tr>", cells,
             "</tr></table>>");
}

std::string name_of(const Rows& rows, const Terminal& terminal) {
  const int offset = rows.offset_of(terminal);
  return offset == kAnywhere ? cat('v', terminal.block) : cat('v', terminal.block, ":p", offset);
}

/// One vertex of each connected part.
std::vector<int> representatives(const Rows& rows) {
  std::vector<int> leader(rows.vertices.size());
  std::iota(leader.begin(), leader.end(), 0);
  const auto find = [&](int vertex) {
    while (leader[vertex] != vertex) vertex = leader[vertex] = leader[leader[vertex]];
    return vertex;
  };
  for (const Link& link : rows.links) {
    const auto [low, high] = std::minmax({find(link.from.block), find(link.to.block)});
    leader[high] = low;
  }
  std::vector<int> chosen;
  for (int vertex = 0; vertex < std::ssize(leader); ++vertex) {
    if (leader[vertex] == vertex) chosen.push_back(vertex);
  }
  return chosen;
}

std::string dot_text(const Rows& rows, Effort effort) {
  std::vector<std::set<int>> offsets(rows.vertices.size());
  for (const Link& link : rows.links) {
    for (const Terminal& terminal : {link.from, link.to}) {
      if (const int offset = rows.offset_of(terminal); offset != kAnywhere)
        offsets[terminal.block].insert(offset);
    }
  }
  std::string text = "digraph { splines=none; nodesep=0; node [shape=plain, label=\"\"];\n";
  if (effort == Effort::Quick) text += "nslimit=2; nslimit1=2; mclimit=\"1e-1\";\n";
  for (size_t vertex = 0; vertex < offsets.size(); ++vertex) {
    text += cat('v', vertex, " [label=", table_of(rows.vertices[vertex].width, offsets[vertex]), "];\n");
  }
  for (const Link& link : rows.links) {
    text += cat(name_of(rows, link.from), " -> ", name_of(rows, link.to), " [weight=", link.weight, "];\n");
  }
  // An edge within a row puts its tail to the left of its head.
  for (const auto& [left, right] : rows.branches) text += cat("{rank=same; v", left, " -> v", right, "}\n");
  // Graphviz would start each connected part in its first row.
  if (const std::vector<int> parts = representatives(rows); parts.size() > 1) {
    for (const int vertex : parts) {
      text += cat("top -> v", vertex, " [minlen=", rows.vertices[vertex].row + 1, "];\n");
    }
  }
  return text + "}";
}

/// With `dot` linked in and no other plugin loaded, Graphviz needs no configuration file and no fonts.
GVC_t* context() {
  static const std::array<lt_symlist_t, 2> plugins{
      {{"gvplugin_dot_layout_LTX_library", &gvplugin_dot_layout_LTX_library}, {nullptr, nullptr}}};
  static GVC_t* const shared = gvContextPlugins(plugins.data(), 0);
  return shared;
}

}  // namespace

std::optional<std::vector<double>> place_with_graphviz(const Rows& rows, Effort effort) {
  if (std::ranges::any_of(rows.vertices, [](const Vertex& vertex) { return vertex.width > kWidestCell; }))
    return std::nullopt;
  GVC_t* const graphviz = context();
  const std::unique_ptr<Agraph_t, int (*)(Agraph_t*)> graph(agmemread(dot_text(rows, effort).c_str()),
                                                            agclose);
  if (!graph || gvLayout(graphviz, graph.get(), "dot") != 0) return std::nullopt;
  std::vector<double> centres;
  centres.reserve(rows.vertices.size());
  for (size_t vertex = 0; vertex < rows.vertices.size(); ++vertex) {
    centres.push_back(ND_coord(agnode(graph.get(), cat('v', vertex).data(), 0)).x);
  }
  gvFreeLayout(graphviz, graph.get());
  return centres;
}

}  // namespace spanlight::ui
