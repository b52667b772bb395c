// Ties the importer, the passes and the code generator together.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "app/engine/inputs.h"
#include "core/passes/pipeline.h"
#include "core/protocol/messages.h"
#include "core/runtime/measure.h"

namespace spanlight {

/// Each request is complete in itself. The engine only keeps what the last ones made, in case it fits again.
class Engine {
 public:
  explicit Engine(ProgressSink progress = {}) : progress_(std::move(progress)) {}

  /// Throws only where the file cannot be read or an option is wrong. What stops a conversion is a Problem.
  const Opened& open(const ModelOptions& options);
  /// Why the model that was opened last has no IR; empty where it has.
  const std::string& obstacle() const { return compiled_->obstacle; }
  /// These two throw the obstacle.
  const Graph& stage(const StageRequest& request);
  Measurement run(const RunRequest& request);

 private:
  struct Read {
    std::string key;
    SourceModel model;
  };

  struct Compiled {
    ModelOptions options;
    std::string inputs_version;
    Opened opened;
    ChosenInputs inputs;
    /// From `imported` on. Empty where `obstacle` says why.
    std::vector<Stage> stages;
    std::string obstacle;
    std::optional<Graph> source;
    std::unique_ptr<Program> program;
    int threads = 0;
  };

  void read(const ModelOptions& options);
  void import(Compiled& compiled) const;
  void report(const std::string& activity) const;

  ProgressSink progress_;
  std::unique_ptr<Read> read_;
  std::unique_ptr<Compiled> compiled_;
};

}  // namespace spanlight
