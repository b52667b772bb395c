// What the user has written about a model's layers.
#pragma once

#include <map>
#include <string>

namespace spanlight {

/// By the layer's path, which is empty for the model itself. No text is empty.
using LayerNotes = std::map<std::string, std::string>;

}  // namespace spanlight
