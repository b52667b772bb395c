// What a pass is given, and every pass. Each is defined in the file of its name.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/ops/builder.h"
#include "core/ir/model.h"
#include "core/target/patterns.h"
#include "core/passes/source_calls.h"
#include "core/target/target.h"

namespace spanlight {

/// Why a span is in no node any more.
struct Removal {
  enum class Cause : uint8_t { Dead, Identity };
  SpanId span;
  Cause cause = Cause::Dead;
};

/// What a pass did with a node that it may have dropped. One that is dropped without a fate was dead.
struct Fate {
  enum class Kind : uint8_t { Rewritten, Merged, Folded, Identity };
  Kind kind = Kind::Rewritten;
  /// The node that took over its work.
  std::optional<NodeId> heir;
};

using Fates = std::unordered_map<NodeId, Fate>;

/// Puts the scopes that match `glob`, and their children, on a device.
struct PlacementRule {
  std::string glob;
  VirtualDevice device;
};

/// Asks for a backend for the same. An empty glob is the whole model.
struct OffloadRule {
  std::string glob;
  Backend backend = Backend::Native;
};

struct CompileOptions {
  /// 0 only lowers, 1 also simplifies, folds and fuses, and 2 also rewrites arithmetic.
  int optimization = 2;
  std::vector<std::string> disabled_passes;
  VirtualDevice default_device = VirtualDevice::host();
  /// The last match wins.
  std::vector<PlacementRule> rules;
  Target target;
  std::vector<OffloadRule> offloads;
  /// One for each backend that takes patterns.
  std::vector<const PatternTable*> pattern_tables;
  /// What the importer recorded along with the graph.
  std::span<const SourceCall> source_calls;
};

struct PassContext {
  const Origins& origins;
  const CompileOptions& options;
  NodeIds ids;
  std::vector<Removal> removals;
  std::vector<Problem> problems;
  Fates fates;
};

using Pass = Graph(const Graph& graph, PassContext& context);

/// Gives each node but the constants the device of its home's last matching rule, unless it has one.
Pass place;
/// Swaps the nodes of each source op that a `libtorch` rule covers for one opaque call.
Pass call_libtorch;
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
/// Hands runs of nodes to the backends whose patterns they match, and joins those into regions.
Pass match_patterns;
/// Gives the 3×3 convolutions on the CPU that gain by Winograd's method their transformed filters.
Pass use_winograd;
/// Gives constants their readers' devices, and copies the values that cross between devices.
Pass insert_copies;
/// Decides how each value lies in memory, and packs the weights of contractions.
Pass choose_layouts;
/// The same for a graph that evaluates constants: it packs them by kernels, and gives its outputs in
/// `layouts`.
Graph choose_layouts_to_pack(const Graph& graph, PassContext& context, const std::vector<Layout>& layouts);
/// Groups nodes into kernels.
Pass fuse;
/// Joins the kernels of attention, and those around a depthwise convolution or pooling.
Pass chain_kernels;
/// Makes a kernel of each node or matched pattern, where `fuse` is off.
Pass keep_apart;

}  // namespace spanlight
