// The inside of the module that torch_module.h describes.
#include "app/backends/torch_module.h"
#include "app/reference/recorder.h"
#include "app/reference/source_runner.h"
#include "app/reference/torch_file.h"
#include "codegen/offload/libtorch/runtime.h"
#include "importer/formats/torchscript/reader.h"

const spanlight::TorchModule* spanlight_torch_module() {
  static const auto runtime = spanlight::make_libtorch_runtime();
  static const spanlight::TorchModule module{
      runtime.get(),        spanlight::read_torchscript, spanlight::start_reference,
      spanlight::run_graph, spanlight::record_spans,     spanlight::save_tensors};
  return &module;
}
