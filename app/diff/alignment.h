// Pairs the layers of two models, through wrappers, inserted blocks and new names.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "app/diff/model_layers.h"
#include "core/analysis/tree_alignment.h"

namespace spanlight {

struct Alignment {
  /// By the ScopeId of the other model. The roots need not be a pair, since either may wrap the other.
  std::vector<std::optional<ScopeId>> in_b;
  std::vector<std::optional<ScopeId>> in_a;
  /// Then only the roots are a pair.
  bool have_nothing_in_common = false;
  /// The same pairs, with what became of each layer's name.
  TreeAlignment trees;
};

/// It reads a few values of each weight.
Alignment align_layers(const ModelLayers& a, const ModelLayers& b);
Alignment align_layers(const ModelView& a, const ModelView& b);

std::string nothing_in_common_text(const std::string& name_a, const std::string& name_b);

/// Empty where B can run on A's inputs, if need be after a conversion between floats.
std::string input_mismatch_text(const std::string& name_a, const std::vector<Port>& inputs_a,
                                const std::string& name_b, const std::vector<Port>& inputs_b);
/// `f32[1,3,224,224], i64[1]`
std::string port_types_text(const std::vector<Port>& ports);

}  // namespace spanlight
