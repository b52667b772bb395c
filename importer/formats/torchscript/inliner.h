// Turns a TorchScript method into a source block, with its calls inlined and its constants folded.
#pragma once

#include <string>
#include <vector>

#include "importer/formats/torchscript/module_state.h"

namespace torch::jit {
struct Function;
}

namespace spanlight::formats {

/// Appends the method's nodes to `body`, and gives its result. `arguments` start with the module. Marks the
/// model as traced where the nodes came from the tracer.
///
/// LibTorch's own inliner loses the containers in a layer's path. Here a receiver is followed through its
/// `prim::GetAttr` chain, so the path is the one that the code took.
Attribute inline_method(torch::jit::Function& method, const std::vector<Attribute>& arguments,
                        ModelBuilder& builder, ModuleState& state, SourceBlock& body);

}  // namespace spanlight::formats
