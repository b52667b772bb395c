#include "ui/logic/layout/layout.h"

#include "ui/logic/layout/rows.h"

namespace spanlight::ui {
namespace {

// In vertices and links together. Graphviz cannot be interrupted, so each limit is a size at which it still
// answers within the fifth of a second that opening a box may take. On a 2.0 GHz Xeon, over a residual
// chain, a fully connected chain and a random graph, `dot` took up to 0.13 s at size 1,500, 0.63 s at 4,000
// with fewer iterations, and 3.0 s at 7,200, where the plain placement took 2 ms.
constexpr size_t kThoroughLimit = 1200;
constexpr size_t kGraphvizLimit = 1800;
constexpr size_t kRememberedLayouts = 2000;

std::vector<double> place(const LayoutProblem& problem, const Rows& rows) {
  if (auto centres = place_in_column(problem, rows)) return *std::move(centres);
  const size_t size = rows.vertices.size() + rows.links.size();
  if (size <= kGraphvizLimit) {
    if (auto centres = place_with_graphviz(rows, size <= kThoroughLimit ? Effort::Thorough : Effort::Quick)) {
      return *std::move(centres);
    }
  }
  return place_plainly(rows);
}

}  // namespace

std::shared_ptr<const Placement> LayeredEngine::lay_out(const LayoutProblem& problem) {
  if (const auto found = known_.find(problem); found != known_.end()) return found->second;
  if (known_.size() >= kRememberedLayouts) known_.clear();
  const Rows rows = assign_rows(problem);
  return known_[problem] = std::make_shared<const Placement>(route(problem, rows, place(problem, rows)));
}

}  // namespace spanlight::ui
