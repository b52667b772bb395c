// One model on its way from the file to a program: the chain of values that the last requests have made.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "app/backends/backends.h"
#include "app/program/packed_weights.h"
#include "app/reference/reference.h"
#include "app/session/inputs.h"
#include "core/lower/pipeline.h"
#include "core/protocol/messages.h"
#include "core/runtime/measure.h"
#include "core/support/file_stamps.h"

namespace spanlight {

/// Each request is complete in itself. Every link of the chain is kept with what it was made from, and is
/// made again only when that differs:
///
///     file -> Read -> Imported -> Lowered -> Program      with PackedWeights beside them
///               \       ^ types                ^ values
///                `-> Inputs -------------------'
class Session {
 public:
  /// Of a model with more than `most_nodes_kept`, the stages between `imported` and `final` are made a second
  /// time when one is first asked for. The first rule for LibTorch converts it again.
  explicit Session(ProgressSink progress = {}, DeviceProvider devices = open_device,
                   size_t most_nodes_kept = SIZE_MAX)
      : progress_(std::move(progress)), devices_(std::move(devices)), most_nodes_kept_(most_nodes_kept) {}

  /// Throws only where the file cannot be read or an option is wrong. What stops a conversion is a Problem.
  const Opened& open(const ModelOptions& options);
  /// Why the model, as it was opened last, has no IR; empty where it has.
  const std::string& conversion_error() const { return imported_->error; }
  /// These throw the conversion's error.
  const Graph& stage(const StageRequest& request);
  /// The final stage, for `make_artifact`.
  std::shared_ptr<const Graph> final_graph(const ModelOptions& options);
  OffloadReport offloads(const OffloadsRequest& request);
  Measurement run(const RunRequest& request);
  AlternatedMeasurement alternate(const AlternateRequest& request);
  PassReport passes(const PassesRequest& request);
  KernelCode code(const KernelCodeRequest& request);
  VerifyReport verify(const VerifyRequest& request);
  /// A parameter needs no IR.
  TensorReport tensor(const TensorRequest& request);

  /// Loaded for those options. It lasts until the session is asked for others.
  Program& program(const ModelOptions& options, int threads);
  /// Reads the file, and neither makes inputs nor converts it. It lasts until the session reads another.
  const SourceModel& read_source(const ModelOptions& options) {
    check_names(options, all_backends());
    read(options);
    return read_->model;
  }
  // These are of the model as it was opened last.
  const SourceModel& source() const { return read_->model; }
  const ChosenInputs& inputs() const { return inputs_->chosen; }
  /// Empty where no file gives any.
  const Samples& samples() const { return inputs_->samples; }
  /// LibTorch, ready to run the source graph on the inputs.
  std::unique_ptr<Reference> reference(ReferenceOptions options) const;
  ProgramOptions program_options(int threads) const;
  /// What the passes start from under those rules, without a calibrator. The model must have IR.
  LoweringJob lowering_job(const ModelOptions& options) const;

 private:
  struct Read {
    ModelOptions options;
    FileStamp stamp;
    SourceModel model;
  };

  struct Inputs {
    ModelOptions options;
    FileStamps stamps;
    ChosenInputs chosen;
    /// Empty where no file gives any.
    Samples samples;
    /// Why there is not a value for each input; empty where there is.
    std::string error;
  };

  struct Imported {
    ModelOptions options;
    /// It holds for any inputs of these types. Absent where it holds only for the values that it saw.
    std::optional<std::vector<TensorType>> input_types;
    ModelInfo info;
    /// Without a graph where `error` says why.
    Stage stage;
    /// Absent where the model is large, and no rule had asked for LibTorch.
    std::optional<std::vector<SourceCall>> source_calls = std::vector<SourceCall>();
    std::string error;
    std::optional<Graph> source;
    PackedWeights packed;
  };

  struct Lowered {
    ModelOptions options;
    /// From `imported` on.
    std::vector<Stage> stages;
    std::vector<Problem> problems;
    /// Whether it depends on the values of the inputs or samples.
    bool is_calibrated = false;
    /// Null until something runs.
    std::unique_ptr<Program> program;
    /// As the program was asked for.
    int threads = 0;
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

  // Each of these keeps its link where that still holds. Otherwise it makes a new one, and drops those that
  // depend on it.
  void read(const ModelOptions& options);
  void choose(const ModelOptions& options);
  void import(const ModelOptions& options);
  void plan(const ModelOptions& options);

  Lowering lower_imported(Lowered& lowered) const;
  /// Each with its graph.
  const std::vector<Stage>& all_stages();
  void convert_body(Imported& imported) const;
  ValueRanges calibrate(const Graph& graph, const std::vector<NodeId>& readers, Lowered& lowered) const;
  void complete(RunReport& report, const Program& program) const;
  Opened summary() const;
  void drop_from(Affects step);
  void report(const std::string& activity) const;
  Shown look_up(const TensorRequest& request);

  ProgressSink progress_;
  DeviceProvider devices_;
  size_t most_nodes_kept_;
  std::unique_ptr<Read> read_;
  std::optional<Inputs> inputs_;
  std::unique_ptr<Imported> imported_;
  std::unique_ptr<Lowered> lowered_;
  std::optional<Opened> opened_;
  std::optional<Shown> shown_;
};

}  // namespace spanlight
