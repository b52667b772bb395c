#include "app/session/generation.h"

#include <algorithm>

#include "core/ir/state.h"
#include "core/support/stopwatch.h"

namespace spanlight {
namespace {

bool is_one_integer(const Tensor& tensor) {
  return is_integer(tensor.type.dtype) && tensor.type.elements() == 1;
}

Tensor holding(const TensorType& type, int64_t number) {
  Tensor tensor = Tensor::allocate(type);
  tensor.set_integer(0, number);
  return tensor;
}

int64_t most_likely(const Tensor& logits) {
  int64_t best = 0;
  for (int64_t token = 1; token < logits.type.elements(); ++token) {
    if (logits.number(token) > logits.number(best)) best = token;
  }
  return best;
}

}  // namespace

Generation generate(Program& program, std::vector<Tensor> inputs, int64_t count) {
  const Graph& graph = program.graph();
  const bool has_cache =
      std::ranges::any_of(graph.nodes(), [](const NodePtr& node) { return node->is(kStateOp); });
  const bool takes_token = inputs.size() >= 2 && is_one_integer(inputs[0]) && is_one_integer(inputs[1]);
  require(has_cache && takes_token && !graph.outputs().empty(),
          "--generate needs a step that takes one token and its position, and writes its own cache. "
          "`spanlight export --decode PAST --static-cache` makes one.");
  program.restore_state();
  Generation generation;
  while (std::ssize(generation.tokens) < count) {
    const Stopwatch stopwatch;
    std::vector<Tensor> outputs;
    try {
      outputs = program.step(inputs);
    } catch (const Error& error) {
      fail("The step at position ", inputs[1].integer(0),
           " failed. If the cache is full, export with a larger --capacity. ", error.what());
    }
    generation.steps_ms.push_back(stopwatch.milliseconds());
    inputs[0] = holding(inputs[0].type, generation.tokens.emplace_back(most_likely(outputs.front())));
    inputs[1] = holding(inputs[1].type, inputs[1].integer(0) + 1);
  }
  return generation;
}

}  // namespace spanlight
