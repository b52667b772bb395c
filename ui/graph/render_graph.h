// Draws a model's graph into a file without a display. Free of Qt.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/protocol/render_options.h"
#include "ui/worker/transport_factory.h"

namespace spanlight {

/// Throws where the model cannot be read or the file written. Returns notes for the user.
std::vector<std::string> render_graph(const ui::TransportFactory& make_transport,
                                      const RenderOptions& options,
                                      const std::function<void(const Progress&)>& on_progress = {});

}  // namespace spanlight
