// Finds the values of a compiled model in its plain graph: the last stage that no rule or target has touched.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "core/ir/graph.h"
#include "core/options/options.h"

namespace spanlight {

/// Of `options`, only the level and the disabled passes count.
std::shared_ptr<const Graph> plain_graph(std::shared_ptr<const Graph> imported, const Origins& origins,
                                         const ModelOptions& options);

/// Whether it is a `dequantize` that reads codes on another grid than they were made on, as the pooling of a
/// quantized TorchScript model does.
bool changes_grid(const Graph& graph, const Node& node);
/// Whether its result stands for its operand's numbers, in the same order: a conversion, a reshape or a copy.
bool keeps_numbers(const Graph& graph, const Node& node);
/// The value that computes the numbers that `value` stands for.
Value root_of(const Graph& graph, Value value);

/// It goes by the source values that both graphs' results equal.
class PlainValues {
 public:
  PlainValues(const Graph& final_graph, const Graph& plain);

  /// The root in the plain graph. `owner` is the final graph, or the region of it that holds `value`.
  std::optional<Value> find(const Graph& owner, Value value) const;

 private:
  /// Each turn of an unrolled loop gives a root of the same name.
  using RootsByName = std::unordered_map<std::string, std::vector<Value>>;

  static void add_roots(const Graph& graph, RootsByName& roots);

  RootsByName final_roots_;
  RootsByName plain_roots_;
};

}  // namespace spanlight
