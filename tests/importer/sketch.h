// Writes small source graphs by hand, as a reader would.
#pragma once

#include <string>
#include <vector>

#include "importer/convert.h"
#include "tests/support/any_names.h"

namespace spanlight::test {

class Sketch {
 public:
  /// A float32 input.
  Operand input(const std::string& name, std::vector<SourceDim> shape);
  /// A float32 parameter of `scope`, which fails the test if it is read.
  Operand weight(const std::string& scope, const std::string& name, const Shape& shape);
  /// Appends a call in the scope `layer`, and gives its first result.
  Operand call(const std::string& target, const NamedValues& arguments, std::optional<SourceType> type = {},
               int results = 1);
  /// Moves the last `count` calls into a block that gives `result`.
  SourceBlock take_block(size_t count, Operand result);
  SourceNode& last() { return nodes_.back(); }

  /// Converts with these results, on float32 inputs of these shapes.
  Conversion convert(Attribute::List results, const std::vector<Shape>& shapes, ForeignProvider foreign = {});
  /// The message of the Error that `convert` throws.
  std::string failure(Attribute::List results, const std::vector<Shape>& shapes);
  /// A graph's ops but the inputs, separated by spaces.
  static std::string ops(const Graph& graph);

  SourceModel model;

 private:
  Operand add_value(SourceValue value);

  std::vector<SourceNode> nodes_;
};

}  // namespace spanlight::test
