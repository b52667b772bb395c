// The symbolic dimensions of an exported model, bound to the sizes of its inputs.
#pragma once

#include <optional>
#include <string>
#include <unordered_map>
#include <vector>

#include "importer/interpreter/strides.h"
#include "importer/interpreter/sympy.h"
#include "importer/source_graph.h"

namespace spanlight {

struct BoundSymbol {
  int64_t value = 0;
  /// The input axis that it was bound from: `input_ids[1]`.
  std::string label;
  Precedence precedence = Precedence::Atom;
};

class Symbols {
 public:
  /// Throws where the inputs do not fit the model, and says what was expected.
  Symbols(const SourceModel& model, const std::vector<TensorType>& inputs, std::vector<Problem>& problems);

  /// kUnknownDim where it depends on a symbol that no input binds.
  int64_t size(const SourceDim& dim) const;
  TensorType type(const SourceType& recorded) const;
  /// Absent where the file has no strides, or they are not known. The offset may be unknown.
  std::optional<Geometry> geometry(const SourceType& recorded) const;
  /// The recorded geometry, with the size that `stand_in` gives for each symbol that only a run binds.
  std::optional<Geometry> geometry(const SourceType& recorded,
                                   const std::function<int64_t(const std::string&)>& stand_in) const;
  /// For each symbolic axis its expression in the inputs' sizes, as `input_ids[1]`. Empty where there is
  /// none.
  std::vector<std::string> labels(const SourceType& recorded) const;

 private:
  void bind(const std::string& expression, int64_t size, const std::string& label);
  void check_input(const std::string& name, const SourceType& recorded, const TensorType& given) const;
  void check_range(const SymbolRange& range, std::vector<Problem>& problems) const;
  /// Only once all symbols are bound.
  const SizeExpression& evaluated(const std::string& expression) const;

  std::unordered_map<std::string, BoundSymbol> bound_;
  /// A model spells the same few expressions at nearly every node.
  mutable std::unordered_map<std::string, SizeExpression> evaluated_;
};

}  // namespace spanlight
