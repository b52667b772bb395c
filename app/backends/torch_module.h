// Everything that needs LibTorch, as a module that is loaded on first use.
//
// Loading LibTorch takes about a second, which a .pt2 whose ops are all native never pays.
#pragma once

#include <memory>
#include <string>

#include "app/reference/graph_runner.h"
#include "app/reference/recording.h"
#include "app/reference/reference.h"
#include "core/runtime/foreign.h"
#include "importer/source_graph.h"

namespace spanlight {

struct TorchModule {
  ForeignRuntime* runtime;
  SourceModel (*read_torchscript)(const std::string& path);
  std::unique_ptr<Reference> (*start_reference)(const SourceModel& model, ReferenceOptions options);
  Tensor (*run_graph)(const Graph& graph, const std::vector<Tensor>& inputs, Evaluation evaluation);
  RecordedSpans (*record_spans)(const SourceModel& model, ReferenceOptions options,
                                const std::vector<bool>& is_chosen);
  void (*save_tensors)(const std::string& path, const std::vector<SavedTensor>& tensors);
};

/// Loads it once for the process. Throws where it cannot.
const TorchModule& torch_module();

}  // namespace spanlight

/// The module's one entry point.
extern "C" const spanlight::TorchModule* spanlight_torch_module();
