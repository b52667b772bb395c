// Orders the ways in which a schedule could write a kernel, by its estimate of their cost.
#pragma once

#include <algorithm>
#include <utility>
#include <vector>

#include "core/ir/kernel_plan.h"

namespace spanlight::codegen {

class Ranking {
 public:
  void add(ScheduleChoice choice, double cost) { entries_.emplace_back(cost, std::move(choice)); }

  /// The cheapest few. Of equal ones, the one that was added earlier comes first.
  std::vector<ScheduleChoice> best() && {
    constexpr size_t kMostCandidates = 8;
    std::ranges::stable_sort(entries_, {}, &Entry::first);
    std::vector<ScheduleChoice> choices;
    for (Entry& entry : entries_) {
      if (choices.size() < kMostCandidates) choices.push_back(std::move(entry.second));
    }
    return choices;
  }

 private:
  using Entry = std::pair<double, ScheduleChoice>;
  std::vector<Entry> entries_;
};

}  // namespace spanlight::codegen
