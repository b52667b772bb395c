#include "importer/interpreter/guards.h"

#include <set>
#include <unordered_map>

#include "core/support/error.h"
#include "importer/interpreter/sympy.h"

namespace spanlight {
namespace {

/// By label, as `image[2]`.
using Sizes = std::unordered_map<std::string, int64_t>;

struct EvaluatedGuard {
  SizeExpression condition;
  /// The sizes that it asks for: `image[2] is 7`.
  std::set<std::string> facts;
};

EvaluatedGuard evaluate_guard(std::string guard, const Sizes& sizes) {
  EvaluatedGuard evaluated;
  const auto look_up = [&](const std::string& label) -> SizeExpression {
    const auto found = sizes.find(label);
    if (found == sizes.end()) return {std::nullopt, label};
    evaluated.facts.insert(cat(label, " is ", found->second));
    return {static_cast<double>(found->second), label};
  };
  try {
    evaluated.condition = evaluate_sympy(guard, look_up);
  } catch (const Error&) {
    std::erase(guard, '`');
    evaluated.condition.text = std::move(guard);
  }
  return evaluated;
}

}  // namespace

std::vector<Problem> check_guards(const SourceModel& model, const std::vector<TensorType>& inputs) {
  Sizes sizes;
  for (size_t index = 0; index < inputs.size(); ++index) {
    for (size_t axis = 0; axis < inputs[index].shape.size(); ++axis)
      sizes.emplace(cat(model.info.inputs.at(index).name, '[', axis, ']'), inputs[index].shape[axis]);
  }
  std::vector<Problem> problems;
  std::set<std::string> reported;
  for (const std::string& guard : model.guards) {
    const auto [condition, facts] = evaluate_guard(guard, sizes);
    const std::string demand = cat("The model was exported for inputs where ", condition.text);
    if (condition.value == 0.0) {
      fail(demand, facts.empty() ? "" : ", but ", join({facts.begin(), facts.end()}, " and "),
           ". The file holds only the path that its code takes then; export it again with these shapes.");
    }
    if (condition.value || !reported.insert(demand).second) continue;
    problems.push_back(
        {Severity::Warning,
         demand + ". Spanlight cannot check that, and where it does not hold the answer may be wrong."});
  }
  return problems;
}

}  // namespace spanlight
