// Short names for a stage's constants, which tell apart those that were folded from one weight.
#pragma once

#include <string>
#include <unordered_map>

#include "core/ir/origins.h"
#include "ui/logic/stage_index.h"

namespace spanlight::ui {

class ConstantNames {
 public:
  ConstantNames(const Origins& origins, const StageIndex& stage);

  /// `weight`, or `folded` for one that comes from no weight. Folded constants of one name and shape bear a
  /// source op that only they came through, as `cos(inv_freq)` does, or else a number: `weight #2`.
  std::string of(const Node& constant) const;

 private:
  std::unordered_map<NodeId, std::string> told_apart_;
};

}  // namespace spanlight::ui
