#include "codegen/schedule/common/compile_each.h"

#include <algorithm>
#include <atomic>
#include <exception>

#include "core/runtime/thread_pool.h"

namespace spanlight::codegen {

std::vector<std::shared_ptr<const Kernel>> compile_each(std::span<KernelArtifact> artifacts, ThreadPool& pool,
                                                        const Device::Progress& progress,
                                                        const KernelCompiler& compile) {
  std::vector<std::shared_ptr<const Kernel>> kernels(artifacts.size());
  std::vector<std::exception_ptr> failures(artifacts.size());
  std::atomic<size_t> next = 0;
  std::atomic<size_t> done = 0;
  // Kernels differ too much in size to be dealt out beforehand. Only the caller's thread reports.
  const auto compile_some = [&](const ThreadPool::Batch& batch) {
    for (size_t index = next++; index < artifacts.size(); index = next++) {
      try {
        kernels[index] = compile(artifacts[index]);
        if (const size_t count = ++done; progress && batch.thread == 0 && count < artifacts.size())
          progress(count);
      } catch (...) {
        failures[index] = std::current_exception();
        next = artifacts.size();
      }
    }
  };
  pool.parallel_for(std::min<int64_t>(pool.size(), std::ssize(artifacts)), compile_some);
  for (const std::exception_ptr& failure : failures) {
    if (failure) std::rethrow_exception(failure);
  }
  if (progress) progress(artifacts.size());
  return kernels;
}

}  // namespace spanlight::codegen
