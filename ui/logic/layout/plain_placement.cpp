// Places rows in near-linear time: each vertex moves to the mean of its neighbours in the row before.
#include <algorithm>

#include "ui/logic/layout/rows.h"

namespace spanlight::ui {
namespace {

struct Pull {
  int neighbour = 0;
  /// From the neighbour's centre to where this vertex's centre makes the link vertical.
  double shift = 0;
  double weight = 0;
};

void place_row(const Rows& rows, std::vector<int>& row, const std::vector<std::vector<Pull>>& pulls,
               std::vector<double>& centres) {
  for (const int vertex : row) {
    double sum = 0;
    double weight = 0;
    for (const Pull& pull : pulls[vertex]) {
      sum += pull.weight * (centres[pull.neighbour] + pull.shift);
      weight += pull.weight;
    }
    if (weight > 0) centres[vertex] = sum / weight;
  }
  std::ranges::stable_sort(row, {}, [&](int vertex) { return centres[vertex]; });
  std::vector<double> targets;
  std::vector<double> widths;
  for (const int vertex : row) {
    targets.push_back(centres[vertex]);
    widths.push_back(rows.vertices[vertex].width + kVertexGap);
  }
  const std::vector<double> placed = spread(targets, widths);
  for (size_t index = 0; index < row.size(); ++index) centres[row[index]] = placed[index];
}

}  // namespace

std::vector<double> spread(const std::vector<double>& targets, const std::vector<double>& widths) {
  // Pool adjacent violators: things that touch move as one run, to the mean of where each would have the
  // packed row begin.
  struct Run {
    double sum;
    size_t size;
    double start() const { return sum / static_cast<double>(size); }
  };
  std::vector<Run> runs;
  std::vector<double> centres;
  double packed = 0;
  for (size_t index = 0; index < targets.size(); ++index) {
    centres.push_back(packed + (widths[index] / 2));
    packed += widths[index];
    Run run{targets[index] - centres.back(), 1};
    for (; !runs.empty() && runs.back().start() > run.start(); runs.pop_back()) {
      run = {run.sum + runs.back().sum, run.size + runs.back().size};
    }
    runs.push_back(run);
  }
  auto centre = centres.begin();
  for (const Run& run : runs) {
    for (size_t member = 0; member < run.size; ++member) *centre++ += run.start();
  }
  return centres;
}

std::vector<double> place_plainly(const Rows& rows) {
  std::vector<std::vector<int>> members(rows.count);
  for (int vertex = 0; vertex < std::ssize(rows.vertices); ++vertex) {
    members[rows.vertices[vertex].row].push_back(vertex);
  }
  std::vector<std::vector<Pull>> from_above(rows.vertices.size());
  std::vector<std::vector<Pull>> from_below(rows.vertices.size());
  for (const Link& link : rows.links) {
    const double shift = rows.off_centre(link.from) - rows.off_centre(link.to);
    const auto weight = static_cast<double>(link.weight);
    from_above[link.to.block].push_back({link.from.block, shift, weight});
    from_below[link.from.block].push_back({link.to.block, -shift, weight});
  }
  std::vector<double> centres(rows.vertices.size());
  for (auto& row : members) place_row(rows, row, from_above, centres);
  for (auto row = members.rbegin(); row != members.rend(); ++row) place_row(rows, *row, from_below, centres);
  return centres;
}

}  // namespace spanlight::ui
