// What `spanlight run --generate` prints. `path` is the model's file, which may name its tokens.
#pragma once

#include <string>

#include "app/session/generation.h"
#include "core/protocol/json.h"

namespace spanlight {

Json generation_json(const Generation& generation, const std::string& path);
std::string generation_text(const Generation& generation, const std::string& path);

}  // namespace spanlight
