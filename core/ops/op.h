// The table of all ops, and what follows from an op's definition for one node.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "core/ir/op_definition.h"

namespace spanlight {

std::string to_string(OpClass op_class);

/// Every op, grouped by family.
const std::vector<OpDefinition>& all_ops();
/// Throws where there is none of that name.
const OpDefinition& find_op(std::string_view name);

/// Applies an op's type rule. Throws where it refuses, or an operand is not native and of known shape.
TensorType result_type(const OpDefinition& op, const Signature& use);

int64_t flops(const Graph& graph, const Node& node);
/// The formula of an elementwise node, or the program of a reduce or scan node.
Formula formula_of(const Graph& graph, const Node& node);
RowProgram row_program_of(const Graph& graph, const Node& node);

}  // namespace spanlight
