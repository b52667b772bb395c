// What the graph says of the thing under the pointer.
#pragma once

#include <string>

#include "ui/logic/graph/annexes.h"

namespace spanlight::ui {

std::string tooltip_of(const BoxTree& tree, ItemId id, SpanNaming naming);
std::string tooltip_of(const BoxTree& tree, const Annex& tag, SpanNaming naming);

}  // namespace spanlight::ui
