// A model that is planned to the last kernel, apart from any device that could load it.
#pragma once

#include <memory>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/ir/tensor.h"
#include "core/runtime/plan.h"
#include "core/target/target.h"

namespace spanlight {

/// One fused group as a graph of its own, with one output. Its `input` nodes carry the operands' layouts, and
/// its only constants are literals. An input that is the same on every run has the attribute `constant`, and
/// its device has its memory scope. Only the layouts of inputs and of the output mean anything.
struct KernelSource {
  std::string name;
  Graph body;
  /// Its anchor is a node of the body.
  KernelPlan plan;

  const Node& anchor() const { return body[plan.anchor]; }
};

/// Cuts a kernel step out of its graph. The body's nodes keep their spans.
KernelSource kernel_source(const Graph& graph, const PlanStep& step);

/// All that a kernel's code depends on. Equal artifacts give equal code, so the code that is shown for one is
/// the code that runs.
struct KernelArtifact {
  KernelSource source;
  Target target;
  VirtualDevice device;
  Backend backend = kNative;
};

using Constants = std::unordered_map<NodeId, Tensor>;

/// Whether it is a constant that is folded or packed. A weight that is used as it is stays mapped from its
/// file.
bool is_computed_constant(const Node& node);

/// How the constants that are folded or packed get their values.
struct ConstantPlan {
  /// A final graph for the host, without inputs. Null where there is nothing to compute.
  std::shared_ptr<const Graph> graph;
  /// The constants that it gives, in the order of its outputs.
  std::vector<const Node*> computed;
  /// Those whose values are at hand already.
  Constants known;
};

struct Artifact {
  std::shared_ptr<const Graph> graph;
  ConstantPlan constants;
  /// Those of both graphs, in the order of their first use. Equal ones on one device stand once.
  std::vector<KernelArtifact> kernels;
  /// A group that LibTorch runs, or whose result is empty, has none.
  std::unordered_map<const Group*, size_t> kernel_numbers;
};

/// `graph` is a final one. The kernels' targets are left for whoever knows their devices.
Artifact make_artifact(std::shared_ptr<const Graph> graph, ConstantPlan constants = {});

}  // namespace spanlight
