// Which item of a scene a key leads to.
#pragma once

#include <cstdint>

#include "ui/logic/graph/scene.h"

namespace spanlight::ui {

/// Previous and Next go in reading order, and so reach every item. Up and Down go to the nearest.
enum class Step : uint8_t { Up, Down, Previous, Next, First, Last, Out };

/// Steps among cards and the headers of open boxes. Null where there is nothing that way.
const PlacedItem* step_from(const Scene& scene, const PlacedItem& from, Step step);
/// Where a step can land: a card, or an open box's header.
Rect landing_of(const PlacedItem& item);

}  // namespace spanlight::ui
