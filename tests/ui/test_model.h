// Small models for the window's logic, made without a worker.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "core/ops/builder.h"
#include "core/target/backend_info.h"
#include "tests/support/rule_texts.h"
#include "ui/logic/graph/scene.h"

namespace spanlight::ui {

/// Records calls and ops as an importer would.
class ModelMaker {
 public:
  /// Begins a call of a module, until `leave`.
  CallId enter(const std::string& path);
  void leave() { calls_.pop_back(); }
  /// A new source op in the current call, which the builder's next nodes come from.
  SpanId span(const std::string& source);

  Value input(const std::string& name);
  Value op(const std::string& name, std::vector<Value> inputs);
  /// A call of a module that holds one op.
  Value layer(const std::string& path, const std::string& name, std::vector<Value> inputs);
  Value weight(const std::string& path, const std::string& key);

  std::shared_ptr<const BoxTree> finish(std::vector<Value> outputs, std::vector<Group> groups = {});

  ModelInfo info;
  NodeIds ids;
  Builder builder{ids};

 private:
  std::vector<CallId> calls_{kRootCall};
};

/// Every value is f32[4,4].
///
///     stem: matmul(x, stem.weight), into which `norm` is folded
///     blocks.0, blocks.1 (a ModuleList): act(act(fc(y)) + y), with fc, the first act and the add as one
///     kernel head: matmul(y, head.weight), tied to stem.weight
std::shared_ptr<const BoxTree> residual_model();

/// Gives each kernel of a stage a time of as many milliseconds as its position, from 1.
RunReport profile_of(const StageIndex& stage);

/// The tree as text: `x stem:matmul blocks[0[...] 1[...]]`, with a kernel in braces and a row of
/// views in angle brackets.
std::string outline_of(const BoxTree& tree, ItemId box = kRootItem);

/// Laid out as if every letter were six pixels wide.
Scene scene_of(const std::shared_ptr<const BoxTree>& tree, const OpenBoxes& open);

/// The backends of a worker that has them all.
std::vector<BackendInfo> usual_backends();

}  // namespace spanlight::ui
