// A model that stays loaded, and is called on one set of tensors after another.
#pragma once

#include <functional>
#include <list>
#include <optional>
#include <string>
#include <vector>

#include "app/session/session.h"
#include "importer/formats/npz.h"

namespace spanlight {

/// Inputs of the model's own shapes meet the very program that `run` times. Other shapes get a program of
/// their own, as if the first tensors of those shapes had come with `--inputs`.
class CallableModel {
 public:
  /// Beyond so many programs, the one that was used longest ago goes.
  static constexpr size_t kMostPrograms = 4;

  struct Settings {
    ModelOptions model;
    int threads = 0;
    /// Where inputs of other shapes are written.
    std::string inputs_path;
    ProgressSink progress;
    /// Is called before each program is compiled.
    std::function<void(const ModelInfo&)> on_open;
  };

  explicit CallableModel(Settings settings);

  /// Each argument has its input's name, or `arr_N` for a position. Buffers that the model writes keep their
  /// values for the next call.
  std::vector<Tensor> call(const std::vector<NamedTensor>& arguments);

 private:
  struct Compiled {
    Session session;
    std::vector<TensorType> types;
    /// Null until the session has loaded one.
    Program* program = nullptr;
    bool has_state = false;
  };

  std::vector<Tensor> in_order(const std::vector<NamedTensor>& arguments) const;
  ModelOptions options_for(const std::vector<Tensor>& inputs, const std::vector<TensorType>& types) const;
  Compiled& compiled_for(const std::vector<Tensor>& inputs);

  Settings settings_;
  std::vector<std::string> names_;
  /// Absent where neither the file nor the options give every shape.
  std::optional<std::vector<TensorType>> own_types_;
  /// The one that was used last comes first.
  std::list<Compiled> compiled_;
};

}  // namespace spanlight
