// The tensors that a selection offers to look at, and what is said of one.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "core/protocol/reports.h"
#include "ui/logic/charts/figure.h"
#include "ui/logic/selection.h"

namespace spanlight::ui {

struct TensorChoice {
  std::string title;
  /// A weight's full name or, where that is empty, a value of the final stage.
  std::string parameter;
  Value value;
  /// Whether the model must run to give it.
  bool needs_run = false;
  TensorType type;

  friend bool operator==(const TensorChoice&, const TensorChoice&) = default;
};

inline constexpr size_t kMostChoices = 100;

/// The outputs of the selection's kernels, the last first, and then its weights and inputs: at most
/// kMostChoices of each. A focused node offers its own kernel alone. `final_stage` is null where there is
/// none.
std::vector<TensorChoice> tensor_choices(const Origins& origins, const StageIndex* final_stage,
                                         const Selection& selection, const Coverage& coverage,
                                         SpanNaming naming);

/// A window on the last two axes that are longer than 1, as far as there are any.
SliceWindow first_window(const Shape& shape);

/// Labels and their values.
std::vector<std::pair<std::string, std::string>> tensor_facts(const TensorReport& report);
Figure tensor_figure(const TensorReport& report);

}  // namespace spanlight::ui
