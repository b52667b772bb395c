// Which source value each result of a kernel stands for.
#pragma once

#include <string>
#include <unordered_map>

#include "core/runtime/plan.h"

namespace spanlight {

class Counterparts {
 public:
  /// `graph` is a final one, and must outlive this.
  explicit Counterparts(const Graph& graph);

  /// The result itself or a view of it, whichever first equals a source value. Null where none does.
  const Result* of(Value kernel_result) const;
  /// The value whose elements a view or a copy has; any other value itself.
  Value holder_of(Value value) const;
  bool has_counterpart(Value value) const { return of(holder_of(value)) != nullptr; }

  /// For each of those source values, the position in the model's own graph of the last node that gives it: a
  /// kernel's, or that of the control flow around one.
  const std::unordered_map<std::string, size_t>& last_positions() const { return last_positions_; }
  int64_t kernel_count() const { return kernel_count_; }

 private:
  struct Counterpart {
    const Result* result = nullptr;
    size_t position = 0;
  };

  void add(const PlanStep& step, size_t position);

  /// By the results of kernels.
  std::unordered_map<Value, Counterpart> counterparts_;
  std::unordered_map<Value, Value> holders_;
  std::unordered_map<std::string, size_t> last_positions_;
  int64_t kernel_count_ = 0;
};

}  // namespace spanlight
