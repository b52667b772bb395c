// How the window spells memory.
#pragma once

#include <string>

#include "core/runtime/memory_use.h"

namespace spanlight::ui {

/// What the tree shows. The layers reuse one arena, so only the model counts it.
int64_t layer_bytes(const LayerMemory& layer, bool is_model);
/// A line for each part of that, and for a layer's use of the arena.
std::string layer_bytes_explanation(const LayerMemory& layer, bool is_model);

/// The dtype of nearly all of a layer's weights, or `mixed`. Empty where it has none.
std::string dtype_text(const LayerMemory& layer);
/// `i8 1.20 MB, f32 4.10 kB`, the largest first.
std::string dtype_shares_text(const LayerMemory& layer);

}  // namespace spanlight::ui
