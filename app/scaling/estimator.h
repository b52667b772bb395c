// Plans a model from the types of its inputs alone, and gives each kernel its floor as its time.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "app/backends/peaks.h"
#include "core/protocol/scaling.h"
#include "importer/convert.h"

namespace spanlight {

/// It reads no weight, makes no input and needs no device, so a model of any size will do.
class Estimator {
 public:
  /// All of these must outlive it.
  Estimator(const SourceModel& model, const ScalingRequest& request, Peaks& peaks,
            const ProgressSink& progress)
      : model_(&model), request_(&request), peaks_(&peaks), progress_(&progress) {}

  /// Throws where the model refuses the options.
  std::shared_ptr<const Graph> final_graph(const ModelOptions& options);
  /// Of converting the model for the last such graph.
  const std::vector<Problem>& problems() const { return conversion_.value().problems; }
  /// The kernels of such a graph, without times. A branch or a loop's body counts once.
  RunReport untimed_profile(const std::shared_ptr<const Graph>& graph) const;
  /// Gives the profile the typed or measured peaks, and its floors as its times.
  void add_times(RunReport& profile);

 private:
  const Conversion& converted(const ModelOptions& options);
  DevicePeaks peaks_of(const std::string& device, std::vector<std::string>& notes);

  const SourceModel* model_;
  const ScalingRequest* request_;
  Peaks* peaks_;
  const ProgressSink* progress_;
  /// The last conversion and the last graph, with what they were made for.
  std::vector<TensorType> input_types_;
  std::optional<Conversion> conversion_;
  ModelOptions lowered_for_;
  std::shared_ptr<const Graph> graph_;
  /// By the name of each device that was asked about, whether this machine has it.
  std::map<std::string, bool> is_present_;
};

}  // namespace spanlight
