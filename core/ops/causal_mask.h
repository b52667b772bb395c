// The mask of causal attention, which a kernel computes from two rows of positions and never stores.
#pragma once

#include "core/ops/builder.h"

namespace spanlight {

/// [queries, keys], true where the key is no later than the query.
inline Value causal_mask(Builder& builder, int64_t queries, int64_t keys) {
  const auto positions = [&](int64_t length) {
    return builder.op("arange", {}, {{"start", 0}, {"step", 1}, {"length", length}, {"dtype", DType::Int32}});
  };
  return builder.op("le", {positions(keys), builder.reshape(positions(queries), {queries, 1})},
                    {{"causal", true}});
}

inline bool is_causal_mask(const Node& node) {
  return node.is("le") && node.attributes.find("causal") != nullptr;
}

}  // namespace spanlight
