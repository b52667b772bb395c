// The memory that a run of a final graph holds, by device and by layer. It needs no weight and no device.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "core/ir/graph.h"

namespace spanlight {

struct MemoryBytes {
  /// As they are held: folded, packed, and in the precision that the rules give them.
  int64_t weights = 0;
  /// The buffers that the model writes.
  int64_t state = 0;
  /// Inputs and outputs, which lie on the host. A cache that is passed in and returned counts here.
  int64_t io = 0;
  /// The intermediate values: the plan's blocks, and the results of LibTorch and of control flow.
  int64_t arena = 0;

  int64_t total() const { return weights + state + io + arena; }
  friend bool operator==(const MemoryBytes&, const MemoryBytes&) = default;
};

struct LayerMemory {
  /// With all the layers within it. An input belongs to the layer that holds all its readers, and an output
  /// to the one that computes it. Layers take turns in the arena, so `arena` alone does not add up: it is the
  /// most that the layer's results fill at once.
  MemoryBytes bytes;
  /// Its weights and state by the dtype that they are held in: `f32`, `i8`, or `i4` for packed codes.
  std::map<std::string, int64_t> by_dtype;
};

/// A weight that several layers share counts in each of them, and once in any layer around them. One that
/// several devices read counts on each.
struct MemoryUse {
  /// The sum of the devices.
  MemoryBytes total;
  /// By name, as `cpu:0`. The host is always among them.
  std::map<std::string, MemoryBytes> by_device;
  /// By scope id. The root has `total`.
  std::vector<LayerMemory> by_scope;
};

MemoryUse memory_use(const Graph& graph, const Origins& origins);
/// For a model without a graph: its parameters and buffers as the file holds them, all on the host.
MemoryUse parameter_memory(const Origins& origins);

/// `MemoryBytes::arena` of the host alone.
int64_t host_arena_bytes(const Graph& graph);

}  // namespace spanlight
