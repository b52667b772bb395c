// Verifies each stage. A large graph's are verified on another thread, while the next pass runs.
#pragma once

#include <future>
#include <memory>
#include <string>
#include <vector>

#include "core/passes/pass.h"

namespace spanlight {

class StageChecker {
 public:
  explicit StageChecker(const Origins& origins) : origins_(&origins) {}

  /// The graph that the first pass gets.
  void check_first(std::shared_ptr<const Graph> graph);
  /// `before` has been verified. Throws for a fault of this pass or of the one before.
  void check(std::string_view pass, std::shared_ptr<const Graph> before, std::shared_ptr<const Graph> after,
             std::vector<Removal> removals);
  /// Waits until every stage is verified, and throws likewise.
  void finish();

 private:
  const Origins* origins_;
  std::future<void> pending_;
};

}  // namespace spanlight
