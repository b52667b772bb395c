// Finds the layers that the rules of two workspaces put in another precision, device or backend.
#pragma once

#include <array>
#include <set>
#include <string>
#include <vector>

#include "app/diff/compared_model.h"

namespace spanlight {

/// Only what a rule really brings about counts, and only in the layers that it covers.
class RuleComparer {
 public:
  /// Both have graphs. It lowers them where their rules differ.
  RuleComparer(const ComparedModel& a, const ModelLayers& layers_a, const ComparedModel& b,
               const ModelLayers& layers_b);

  /// `float32 → int8, cpu:0 → cuda:0`; empty where the rules treat both alike.
  std::string compare(ScopeId layer_a, ScopeId layer_b) const;

 private:
  /// A layer's precision, device or backend: what the rules ask for, and what its own ops get.
  struct Treatment {
    std::string asked;
    std::set<std::string> got;
  };
  using Treatments = std::vector<std::array<Treatment, 3>>;

  static Treatments treatments_in(const ComparedModel& model, const ModelLayers& layers);

  /// By scope. Empty where the rules are the same.
  Treatments a_;
  Treatments b_;
};

}  // namespace spanlight
