// The text of a kernel's code in each of its forms: the code that runs, or would run, on its device.
#pragma once

#include <span>
#include <string>

#include "core/protocol/reports.h"
#include "core/runtime/program.h"

namespace spanlight {

/// Gives native kernels of one device the target that they would be loaded with, or a typical one where this
/// machine lacks the device.
void set_targets(std::span<KernelArtifact> kernels, const ProgramOptions& options);

/// The forms of a native kernel's code.
const std::vector<CodeForm>& forms_on(const VirtualDevice& device);
/// `kernel` is native, and has its target.
std::string write_code(const KernelArtifact& kernel, const CodeForm& form);

/// Every form of the kernel of that name in a final graph or its regions. `loaded` is that graph's artifact
/// as a program has loaded it, or null. Throws where there is no such kernel.
KernelCode kernel_code(const Graph& graph, const Origins& origins, const std::string& name,
                       const Artifact* loaded, const ProgramOptions& options);

}  // namespace spanlight
