// Ties the importer, the passes and the code generator together.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>

#include "app/backends/backends.h"
#include "app/session/inputs.h"
#include "app/reference/reference.h"
#include "app/program/runnable.h"
#include "core/lower/pipeline.h"
#include "core/protocol/messages.h"
#include "core/runtime/measure.h"
#include "core/support/file_stamps.h"

namespace spanlight {

/// Each request is complete in itself. The engine only keeps what the last ones made, in case it fits again.
class Engine {
 public:
  explicit Engine(ProgressSink progress = {}, DeviceProvider devices = open_device)
      : progress_(std::move(progress)), devices_(std::move(devices)) {}

  /// Throws only where the file cannot be read or an option is wrong. What stops a conversion is a Problem.
  const Opened& open(const ModelOptions& options);
  /// Why the model that was opened last has no IR; empty where it has.
  const std::string& obstacle() const { return imported_->obstacle; }
  /// These throw the obstacle.
  const Graph& stage(const StageRequest& request);
  OffloadReport offloads(const OffloadsRequest& request);
  Measurement run(const RunRequest& request);
  PassReport passes(const PassesRequest& request);
  KernelCode code(const KernelCodeRequest& request);
  VerifyReport verify(const VerifyRequest& request);
  /// A parameter needs no IR.
  TensorReport tensor(const TensorRequest& request);

  PeaksReport peaks(const PeaksRequest& request);

 private:
  struct Read {
    std::string key;
    FileStamp stamp;
    SourceModel model;
  };

  /// What no rule or pass affects.
  struct Imported {
    ModelOptions options;
    FileStamps stamps;
    ModelInfo info;
    ChosenInputs inputs;
    /// Without a graph where `obstacle` says why.
    Stage stage;
    std::vector<SourceCall> source_calls;
    std::string obstacle;
    std::optional<Graph> source;
  };

  /// The tensor that was looked at last.
  struct Shown {
    TensorRequest request;
    std::string name;
    /// Row-major.
    Tensor tensor;
    std::vector<std::string> notes;
    std::optional<TensorReport> summary;
  };

  struct Compiled {
    ModelOptions options;
    Opened opened;
    /// From `imported` on.
    std::vector<Stage> stages;
    std::unique_ptr<Runnable> runnable;
    int threads = 0;
    std::optional<Shown> shown;
  };

  void read(const ModelOptions& options);
  void import(const ModelOptions& options);
  void convert_body(Imported& imported) const;
  void report(const std::string& activity) const;
  ProgramOptions program_options(int threads) const;
  Runnable& runnable(const ModelOptions& options, int threads);
  std::unique_ptr<Reference> reference(ReferenceOptions options) const;
  Shown look_up(const TensorRequest& request);

  ProgressSink progress_;
  DeviceProvider devices_;
  /// By device and number of threads.
  std::map<std::pair<std::string, int>, DevicePeaks> peaks_;
  std::unique_ptr<Read> read_;
  std::unique_ptr<Imported> imported_;
  std::unique_ptr<Compiled> compiled_;
};

}  // namespace spanlight
