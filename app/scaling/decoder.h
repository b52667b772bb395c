// Recognises a decoding step by its inputs, and knows what it reads of a static cache.
#pragma once

#include <optional>
#include <vector>

#include "core/protocol/scaling.h"
#include "core/runtime/profile.h"
#include "importer/source_graph.h"

namespace spanlight {

/// A model that takes token numbers, and either a cache or the position in a cache of its own.
struct Decoder {
  /// Among the inputs. The tokens are [batch, length].
  size_t tokens = 0;
  size_t context = 0;
  /// That of the first cached tensor which counts its tokens. Absent for a position.
  std::optional<size_t> context_axis;
  /// Of a static cache.
  int64_t capacity = 0;

  bool has_static_cache() const { return !context_axis; }
};

std::optional<Decoder> find_decoder(const ModelInfo& info);

/// The file's dynamic axes, with a static cache's position first. TorchScript records none, so there it is
/// each axis of `info`'s inputs.
std::vector<DynamicAxis> axes_to_vary(const SourceModel& model, const ModelInfo& info);

/// A profile counts the whole capacity for attention. This leaves it the keys that `tokens` tokens from
/// `position` on can see.
void count_only_live_keys(RunReport& profile, const Graph& graph, int64_t capacity, int64_t position,
                          int64_t tokens);

}  // namespace spanlight
