// Tells whether AMX may be used. Few machines can test it, so each process checks it before it trusts it.
#pragma once

#include <string>

#include "core/runtime/device.h"

namespace spanlight {

/// Whether a CPU could multiply in AMX's tiles for any node of a graph whose layouts are chosen.
bool could_use_amx(const Graph& graph);

/// Runs some products on a CPU whose target has AMX, and again in their portable form. Gives a clause on the
/// first difference, or nothing.
std::string amx_difference(Device& cpu);

/// Why this process must do without the host's AMX, as a clause; empty where it may use it. The first call
/// asks the system for the tiles, and checks them.
const std::string& amx_refusal();

}  // namespace spanlight
