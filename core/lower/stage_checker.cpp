#include "core/lower/stage_checker.h"

#include <utility>

#include "core/passes/verifier.h"
#include "core/support/error.h"

namespace spanlight {
namespace {

/// A smaller graph is verified before any pass can trip over its fault.
constexpr size_t kFewestNodesForThread = 20'000;

}  // namespace

void StageChecker::check_first(std::shared_ptr<const Graph> graph) {
  if (graph->nodes().size() < kFewestNodesForThread) return verify(*graph, *origins_);
  pending_ = std::async(std::launch::async | std::launch::deferred,
                        [origins = origins_, first = std::move(graph)] { verify(*first, *origins); });
}

void StageChecker::check(std::string_view pass, std::shared_ptr<const Graph> before,
                         std::shared_ptr<const Graph> after, std::vector<Removal> removals) {
  finish();
  const bool is_large = after->nodes().size() >= kFewestNodesForThread;
  auto verify_stage = [origins = origins_, name = std::string(pass), held = std::move(before),
                       later = std::move(after), removed = std::move(removals)]() mutable {
    // Where no stage keeps the earlier graph, freeing it is this thread's work too.
    const std::shared_ptr<const Graph> earlier = std::move(held);
    try {
      verify(*later, *origins, *earlier);
      verify_spans_survive(*earlier, *later, removed, *origins);
    } catch (const Error& error) {
      fail("The pass ", name, " failed. ", error.what());
    }
  };
  if (!is_large) return verify_stage();
  pending_ = std::async(std::launch::async | std::launch::deferred, std::move(verify_stage));
}

void StageChecker::finish() {
  if (pending_.valid()) pending_.get();
}

}  // namespace spanlight
