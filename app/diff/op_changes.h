// Decides whether two layers do the same, whichever form each was saved in, and says how they differ.
#pragma once

#include <map>
#include <string>

#include "app/diff/layer_body.h"

namespace spanlight {

/// A layer whose ops only get other shapes or dtypes from the layers before it has not changed. Its weights'
/// values are no concern here.
class OpComparer {
 public:
  OpComparer(const ModelLayers& a, const ModelLayers& b) : a_(a), b_(b) {}

  /// `relu → gelu`; empty where the layers' own ops are the same.
  std::string compare(ScopeId layer_a, ScopeId layer_b);
  /// Whether all the ops within the two do the same, however they are shared among their layers.
  bool are_same_within(ScopeId layer_a, ScopeId layer_b);

 private:
  const std::string& compare(const std::vector<uint32_t>& ops_a, const std::vector<uint32_t>& ops_b);

  const ModelLayers& a_;
  const ModelLayers& b_;
  /// By the hashes of the two bodies, so that equal blocks are looked at once.
  std::map<std::pair<uint64_t, uint64_t>, std::string> known_;
};

/// `conv2d ×2, relu`: what a layer that only one model has is made of.
std::string ops_text(const ModelLayers& model, const std::vector<uint32_t>& ops);

}  // namespace spanlight
