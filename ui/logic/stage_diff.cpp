// Nodes keep their ids from stage to stage, so lines pair by id and no search for a common subsequence is
// needed. The later stage gives the order, with every line taken for added at first. A walk over the earlier
// stage then marks as kept the lines that read the same but for ids, and notes where each other line goes as
// removed. Last, the runs of kept lines that are far from any change collapse into gaps.
#include "ui/logic/stage_diff.h"

#include <algorithm>
#include <unordered_map>

#include "core/ir/text.h"
#include "ui/logic/wording.h"

namespace spanlight::ui {
namespace {

using enum DiffLine::Kind;

constexpr size_t kContext = 2;

std::vector<DiffLine> lines_of(const Graph& graph, const Origins& origins, SpanNaming naming) {
  std::unordered_map<NodeId, const Node*> nodes;
  for (const Node* node : graph.all_nodes()) nodes[node->id] = node;
  std::vector<DiffLine> lines;
  for (TextLine& line : to_lines(graph, origins, naming))
    lines.push_back({Kept, std::move(line.text), line.node ? nodes.at(*line.node) : nullptr});
  return lines;
}

std::string without_ids(const std::string& text) {
  std::string rest;
  for (const char letter : text) {
    if (letter < '0' || letter > '9' || !rest.ends_with('%')) rest += letter;
  }
  return rest;
}

std::vector<DiffLine> with_gaps(std::vector<DiffLine> lines) {
  std::vector<bool> is_shown(lines.size());
  for (size_t index = 0; index < lines.size(); ++index) {
    if (lines[index].kind == Kept) continue;
    const size_t first = index - std::min(index, kContext);
    const size_t end = std::min(index + kContext + 1, lines.size());
    for (size_t near = first; near < end; ++near) is_shown[near] = true;
  }
  std::vector<DiffLine> shown;
  int64_t skipped = 0;
  const auto close_gap = [&] {
    if (skipped > 0) shown.push_back({Gap, plural(skipped, "unchanged line")});
    skipped = 0;
  };
  for (size_t index = 0; index < lines.size(); ++index) {
    if (!is_shown[index]) {
      ++skipped;
      continue;
    }
    close_gap();
    shown.push_back(std::move(lines[index]));
  }
  if (!shown.empty()) close_gap();
  return shown;
}

}  // namespace

std::vector<DiffLine> diff_stages(const Graph& before, const Graph& after, const Origins& origins,
                                  SpanNaming naming) {
  std::vector<DiffLine> earlier = lines_of(before, origins, naming);
  std::vector<DiffLine> later = lines_of(after, origins, naming);
  std::unordered_map<NodeId, size_t> positions;
  for (size_t index = 0; index < later.size(); ++index) {
    if (later[index].node == nullptr) continue;
    positions[later[index].node->id] = index;
    later[index].kind = Added;
  }
  // A removed line goes after the last survivor before it, and so before the lines that replace it.
  std::vector<std::vector<DiffLine>> removed_before(later.size() + 1);
  size_t place = 0;
  for (DiffLine& line : earlier) {
    if (line.node == nullptr) continue;
    line.kind = Removed;
    const auto same = positions.find(line.node->id);
    if (same == positions.end()) {
      removed_before[place].push_back(std::move(line));
      continue;
    }
    place = same->second + 1;
    if (without_ids(line.text) == without_ids(later[same->second].text)) {
      later[same->second].kind = Kept;
    } else {
      removed_before[same->second].push_back(std::move(line));
    }
  }
  std::vector<DiffLine> merged;
  for (size_t index = 0; index <= later.size(); ++index) {
    for (DiffLine& line : removed_before[index]) merged.push_back(std::move(line));
    if (index < later.size()) merged.push_back(std::move(later[index]));
  }
  return with_gaps(std::move(merged));
}

}  // namespace spanlight::ui
