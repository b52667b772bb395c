// A series of launches as a CUDA graph.
#pragma once

#include <vector>

#include "codegen/cuda/driver/context.h"

namespace spanlight::cuda {

/// One that is timed has an event before, between and after its kernels. Those are nodes of the graph, so no
/// time holds a wait for the host.
class CapturedGraph : public Recording {
 public:
  CapturedGraph(std::shared_ptr<Context> context, size_t count, const std::function<void(size_t)>& launch,
                bool is_timed);

  void replay() const override;
  std::vector<double> milliseconds() const override;

 private:
  std::shared_ptr<OpaqueGraph> capture(size_t count, const std::function<void(size_t)>& launch) const;

  std::shared_ptr<Context> context_;
  std::vector<std::shared_ptr<OpaqueEvent>> events_;
  std::shared_ptr<OpaqueExecutable> executable_;
};

}  // namespace spanlight::cuda
