// Gathers the kernels of a model, so that equal ones compile once and all compile together.
#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "core/runtime/device.h"
#include "core/runtime/plan.h"

namespace spanlight {

/// Cuts a kernel step out of its graph. The body's nodes keep their spans.
KernelSource kernel_source(const Graph& graph, const PlanStep& step);

/// Equal for two kernels exactly when one piece of code serves both.
std::string structure_of(const KernelSource& source);

class KernelSet {
 public:
  /// The kernel's number, which equal sources for one device share.
  size_t add(KernelSource source, Device& device);
  size_t size() const { return sources_.size(); }

  void compile(ThreadPool& pool, const Device::Progress& progress);
  const Kernel& operator[](size_t number) const { return *kernels_.at(number); }

 private:
  std::vector<KernelSource> sources_;
  /// For each device, its kernels' numbers by their structure.
  std::map<Device*, std::map<std::string, size_t>> numbers_;
  std::vector<std::shared_ptr<const Kernel>> kernels_;
};

}  // namespace spanlight
