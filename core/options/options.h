// A model file, and every choice that affects how it compiles. table.h describes each field.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/ir/precision.h"
#include "core/ir/virtual_device.h"

namespace spanlight {

/// Puts the scopes that match `glob`, and their children, on a device.
struct PlacementRule {
  std::string glob;
  VirtualDevice device;
  friend bool operator==(const PlacementRule&, const PlacementRule&) = default;
};

/// Asks for a backend for the scopes that match `glob`, and their children. An empty glob is the whole model.
struct OffloadRule {
  std::string glob;
  Backend backend = kNative;
  friend bool operator==(const OffloadRule&, const OffloadRule&) = default;
};

/// Asks for a precision for the scopes that match `glob`, and their children. An empty glob is the whole
/// model.
struct PrecisionRule {
  std::string glob;
  Precision precision = Precision::Saved;
  friend bool operator==(const PrecisionRule&, const PrecisionRule&) = default;
};

struct ModelOptions {
  std::string path;
  /// Which program of an archive; empty for the first.
  std::string program;
  /// An .npz file, or an .npy file for the first input.
  std::string inputs_path;
  /// `NAME=1x3x224x224[:dtype]`, as typed.
  std::vector<std::string> shapes;
  /// Of whatever no rule places.
  VirtualDevice device = VirtualDevice::host();
  /// In each list of rules, the last match wins.
  std::vector<PlacementRule> placements;
  std::vector<OffloadRule> offloads;
  std::vector<PrecisionRule> precisions;
  /// 0 only lowers, 1 also simplifies, folds and fuses, and 2 also rewrites arithmetic.
  int optimization = 2;
  std::vector<std::string> disabled_passes;
  std::vector<std::string> op_libraries;
  bool treat_as_eval = false;
  /// More values, which win over `inputs_path`: `NAME=F.npy`, where NAME may be a position, or `F.npy` for
  /// the next input that has none.
  std::vector<std::string> input_files;
  /// Makes the inputs that no file gives from this seed, in place of the model's samples.
  std::optional<uint64_t> seed;
  /// An .npz file of several inputs, in which each array has one more leading axis. They calibrate int8.
  std::string samples_path;
  /// `[USER@]HOST`, on which `ssh` starts the worker. Empty for this machine; see worker_machine.h.
  std::string host;
  /// Words that are put before the worker's command: `srun --gres=gpu:1`.
  std::string launcher;
  /// How many of the samples calibrate, from the first on. Absent for all of them.
  std::optional<uint64_t> calibration_samples;

  friend bool operator==(const ModelOptions&, const ModelOptions&) = default;
};

}  // namespace spanlight
