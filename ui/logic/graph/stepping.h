// Where in a scene a key or a tag leads, and where its first view begins.
#pragma once

#include <cstdint>

#include "ui/logic/graph/scene.h"

namespace spanlight::ui {

/// Previous and Next go in reading order, and so reach every item. Up and Down go to the nearest.
enum class Step : uint8_t { Up, Down, Previous, Next, First, Last, Out };

/// Steps among cards, the ops that they list, and the headers of open boxes. Null where there is nothing that
/// way.
const PlacedItem* step_from(const Scene& scene, const PlacedItem& from, Step step);
/// Where a step can land: a card, or an open box's header.
Rect landing_of(const PlacedItem& item);
/// The card that gives the value of a tag that is read, and for one that is given, a card that reads it.
Rect other_end_of(const Scene& scene, const Annex& tag);
/// The first card that computes, within what holds most of the model.
Rect body_of(const Scene& scene);

}  // namespace spanlight::ui
