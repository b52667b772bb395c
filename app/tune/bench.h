// All that the search asks of a model and a machine. The search itself measures nothing, so a test can plant
// the answers.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/ir/origins.h"
#include "core/options/options.h"

namespace spanlight::tuning {

/// A scope with matrix products or convolutions of its own, which is all that a rule can make faster.
struct Layer {
  ScopeId scope;
  /// Equal for layers that play one role in equal blocks, on equal shapes.
  uint32_t kind = 0;
};

/// How a layer's products really run, whatever the rules asked for.
struct Form {
  std::string precision;
  /// Their device and backend.
  std::string place;
  friend bool operator==(const Form&, const Form&) = default;
};

/// What some rules come to, before anything runs.
struct Outline {
  /// Equal where they give the same program.
  size_t identity = 0;
  /// By layer.
  std::vector<Form> forms;
  bool is_calibrated = false;
};

/// As in AccuracyReport.
struct Deviation {
  double error = 0;
  std::optional<double> top1_agreement;
};

struct Deviations {
  Deviation all;
  /// Absent where no sample was held out.
  std::optional<Deviation> held_out;
};

struct Timing {
  double median_ms = 0;
  /// What a run takes where nothing disturbs it. Rules are ranked by this.
  double quiet_ms = 0;
  /// How far that figure differs between the first half of the runs and the second.
  double doubt_ms = 0;
  /// By layer, with the conversions, copies and other kernels that lead up to it.
  std::vector<double> layers_ms;
  /// Of one copy between devices.
  double copy_ms = 0;
  std::vector<std::string> disturbances;
};

/// Whatever takes rules throws an Error where they cannot run.
class Bench {
 public:
  virtual ~Bench() = default;

  virtual const Origins& origins() const = 0;
  /// Sorted by kind, and the kinds by when they first run.
  virtual const std::vector<Layer>& layers() const = 0;
  /// At least 1.
  virtual size_t samples() const = 0;
  /// Those that are worth a try. `notes` gets the reason for any that is not.
  virtual std::vector<VirtualDevice> devices(std::vector<std::string>& notes) = 0;
  virtual std::vector<Backend> backends() const = 0;
  /// Since the request came.
  virtual double seconds() const = 0;

  virtual Outline outline(const ModelOptions& rules) = 0;
  /// From the model in float32, on the first `count` samples. Those from `first_held_out` on are also judged
  /// apart.
  virtual Deviations deviations(const ModelOptions& rules, size_t count, size_t first_held_out) = 0;
  /// Whole runs, in which the rules take at least so many turns each.
  virtual std::vector<Timing> time_in_turn(std::span<const ModelOptions> rules, double seconds,
                                           int turns) = 0;
};

}  // namespace spanlight::tuning
