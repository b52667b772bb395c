#include "app/session/dead_problems.h"

#include <unordered_set>

namespace spanlight {

void drop_warnings_of_dead_ops(std::vector<Problem>& problems, std::span<const Stage> stages) {
  std::unordered_set<SpanId> dead;
  for (const Stage& stage : stages) {
    for (const Removal& removal : stage.removals) {
      if (removal.cause == Removal::Cause::Dead) dead.insert(removal.span);
    }
  }
  std::erase_if(problems, [&](const Problem& problem) {
    return problem.severity == Severity::Warning && problem.span && dead.contains(*problem.span);
  });
}

}  // namespace spanlight
