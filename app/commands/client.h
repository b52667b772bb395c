// The worker's side of the Python package.
#pragma once

#include "app/arguments/client.h"

namespace spanlight {

/// Writes lines of JSON to the descriptor `results`. Throws to refuse.
void answer_client(const ClientCommand& command, int results);

}  // namespace spanlight
