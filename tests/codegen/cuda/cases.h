// Small graphs that between them hold every native op and dtype, for comparing CUDA with the CPU.
#pragma once

#include <string>
#include <vector>

#include "core/runtime/program.h"
#include "tests/support/ir_parser.h"

namespace spanlight::test {

struct GraphCase {
  std::string name;
  /// As `parse_graph` reads it. An input's name picks its values: `index` has some below 5, `positive` none
  /// below 0, and `special` starts with zeros, infinities and NaN.
  std::string text;
  std::string device = "cuda:0";
};

const std::vector<GraphCase>& graph_cases();

/// A case that is lowered for one device, with seeded inputs.
class PlacedCase {
 public:
  PlacedCase(const std::string& text, const std::string& device);

  const Graph& graph() const { return *graph_; }
  const std::vector<Tensor>& inputs() const { return inputs_; }
  /// `gpu` stands for every device but the host.
  std::unique_ptr<Program> compile(const std::shared_ptr<Device>& gpu = {}) const;
  std::vector<Tensor> run(const std::shared_ptr<Device>& gpu = {}) const {
    return compile(gpu)->run(inputs_);
  }

 private:
  ParsedGraph parsed_;
  std::shared_ptr<const Graph> graph_;
  std::vector<Tensor> inputs_;
};

std::string_view bytes_of(const Tensor& tensor);

/// Throws on the first element that is further from its expected value than sums in another order explain.
void require_agreement(const Tensor& actual, const Tensor& expected);
/// Runs a case on `gpu` and on the CPU, and throws where they differ.
void compare_with_cpu(const GraphCase& one, const std::shared_ptr<Device>& gpu);

}  // namespace spanlight::test
