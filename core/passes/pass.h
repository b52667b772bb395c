// What a pass is given, and every pass. Each is defined in the file of its name.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "core/ir/builder.h"
#include "core/ir/model.h"
#include "core/runtime/target.h"

namespace spanlight {

/// Why a span is in no node any more.
struct Removal {
  enum class Cause : uint8_t { Dead, Identity };
  SpanId span;
  Cause cause = Cause::Dead;
};

/// Puts the scopes that match `glob`, and their children, on a device.
struct PlacementRule {
  std::string glob;
  VirtualDevice device;
};

struct CompileOptions {
  /// 0 only lowers, 1 also simplifies, folds and fuses, and 2 also rewrites arithmetic.
  int optimization = 2;
  std::vector<std::string> disabled_passes;
  VirtualDevice default_device = VirtualDevice::host();
  /// The last match wins.
  std::vector<PlacementRule> rules;
  Target target;
};

struct PassContext {
  const Origins& origins;
  const CompileOptions& options;
  NodeIds ids;
  std::vector<Removal> removals;
  std::vector<Problem> problems;
};

using Pass = Graph(const Graph& graph, PassContext& context);

/// Gives each node but the constants the device of its home's last matching rule.
Pass place;
/// Drops the nodes that no output depends on.
Pass dead_code;
/// Drops identities, merges chains of views, and picks cheaper equal ops.
Pass simplify;
/// Finds attention, norms and activations in their decomposed forms.
Pass recognise;
/// Moves a batch norm into the weights of the convolution before it.
Pass fold_batch_norm;
/// Merges nodes that compute the same value.
Pass deduplicate;
/// Expands the composite ops.
Pass decompose;
/// Turns whatever depends on no input into constants that hold their definitions.
Pass fold_constants;
/// Gives constants their readers' devices, and copies the values that cross between devices.
Pass insert_copies;
/// Decides how each value lies in memory, and packs the weights of contractions.
Pass choose_layouts;
/// The same for a graph that evaluates constants: it packs them by kernels, and gives its outputs in
/// `layouts`.
Graph choose_layouts_to_pack(const Graph& graph, PassContext& context, const std::vector<Layout>& layouts);
/// Groups nodes into kernels.
Pass fuse;
/// Makes a kernel of each node, where `fuse` is off.
Pass keep_apart;

}  // namespace spanlight
