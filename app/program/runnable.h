// A compiled program whose values can be looked at, whichever device holds them.
#pragma once

#include <map>
#include <memory>
#include <string>

#include "core/runtime/program.h"

namespace spanlight {

class Runnable {
 public:
  /// Throws before it compiles anything where the run would need more memory than there is.
  Runnable(std::shared_ptr<const Graph> graph, const Origins& origins, ProgramOptions options);

  Runnable(const Runnable&) = delete;
  Runnable& operator=(const Runnable&) = delete;

  const Graph& graph() const { return *graph_; }
  Program& program() { return *program_; }

  /// What an Observer was given, in the host's memory and still in its layout. It lasts no longer than
  /// `result`.
  Tensor on_host(const PlanStep& step, const Tensor& result) const;

 private:
  std::shared_ptr<const Graph> graph_;
  /// The native backend of each device that the program has opened.
  std::map<std::string, std::shared_ptr<Device>> devices_;
  std::unique_ptr<Program> program_;
};

}  // namespace spanlight
