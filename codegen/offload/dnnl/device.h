// Runs the kernels that `dnnl_patterns` matched, in the host's memory and on oneDNN's threads.
//
// It is built as a module of its own, so that a run which offloads nothing never loads oneDNN.
#pragma once

#include <memory>

#include "core/runtime/device.h"

/// The module's one entry point. It makes a device.
extern "C" void spanlight_dnnl_module(std::shared_ptr<spanlight::Device>& device);
