// The families that make up the op table, and the checks that their type rules share.
#pragma once

#include <vector>

#include "core/ops/op.h"
#include "core/support/error.h"

namespace spanlight {

std::vector<OpDefinition> structural_ops();
std::vector<OpDefinition> elementwise_ops();
std::vector<OpDefinition> quantization_ops();
std::vector<OpDefinition> movement_ops();
std::vector<OpDefinition> reduce_ops();
std::vector<OpDefinition> contraction_ops();
std::vector<OpDefinition> window_ops();
std::vector<OpDefinition> composite_ops();

void require_operands(const Signature& use, size_t least, size_t most);
/// Checks that the operands from `first` on have one dtype, and gives it.
DType common_dtype(const Signature& use, size_t first = 0);
/// Reads the attribute `axis`, which counts from 0.
int64_t axis_of(const Signature& use, int64_t rank);
/// Reads a list of exactly `count` integers.
std::vector<int64_t> integers_of(const Signature& use, AttributeName name, int64_t count);
/// The formula for the element of one operand.
Formula operand_of(const Signature& use, int index);
/// The cost of an op that does one operation for each element of its result.
int64_t one_per_element(const Signature& use, const TensorType& result);

}  // namespace spanlight
