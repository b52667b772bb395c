#include "importer/aten/grids.h"

#include <algorithm>

#include "core/ir/tensor.h"

namespace spanlight::aten {
namespace {

/// Enough for a zero point for each channel of any usual layer.
constexpr int64_t kMostBytesToRead = 1 << 20;

std::optional<double> uniform_number(const StoredTensor& weight) {
  if (weight.type.elements() == 0 || weight.type.bytes() > kMostBytesToRead) return std::nullopt;
  try {
    const Tensor tensor = weight.load();
    const std::span<const std::byte> bytes = tensor.elements<const std::byte>();
    const bool repeats = std::equal(bytes.begin() + size_of(tensor.type.dtype), bytes.end(), bytes.begin());
    return repeats ? std::optional(tensor.number(0)) : std::nullopt;
  } catch (const Error&) {
    // The model still opens, and a run reports the weight.
    return std::nullopt;
  }
}

bool holds_exactly(DType dtype, double number) {
  return Tensor::from_values(dtype, {}, {number}).number(0) == number;
}

bool is_code(DType dtype) { return is_integer(dtype) && size_of(dtype) <= 2; }

/// The operands of `quantize` or `dequantize`; none where a parameter does not suit them.
std::vector<Term> grid_operands(const Term& x, const Term& scales, const std::optional<Term>& zero_points) {
  std::vector<Term> operands{x, scales};
  if (const std::optional<Term> zero = simplest_zero_points(zero_points)) operands.push_back(*zero);
  const auto fits = [&](const Term& operand) {
    return broadcast_shapes(x.shape(), operand.shape()) == x.shape();
  };
  const bool has_whole_zero = operands.size() == 2 || is_integer(operands[2].dtype());
  return has_whole_zero && std::ranges::all_of(operands, fits) ? operands : std::vector<Term>{};
}

}  // namespace

DType promoted(const Term& x, const Term& y) {
  const bool is_one_kind = is_float(x.dtype()) == is_float(y.dtype());
  if (is_one_kind && (x.rank() == 0) != (y.rank() == 0)) return (x.rank() == 0 ? y : x).dtype();
  return promote(x.dtype(), y.dtype());
}

Term step(OpName name, const Term& x, const Term& y) {
  const DType dtype = promoted(x, y);
  return op(name, {x.to(dtype), y.to(dtype)});
}

Term reciprocal(const Term& scales) { return 1 / scales.to(as_float(scales.dtype())); }

Term rounded(const Term& x) { return op("round", {x}); }

std::optional<double> uniform_number(const Term& x) {
  const Node* node = &x.builder().producer(x.value());
  std::vector<DType> dtypes{x.dtype()};
  while (node->is("reshape") || node->is("broadcast") || node->is("cast")) {
    dtypes.push_back(x.builder().dtype(node->inputs[0]));
    node = &x.builder().producer(node->inputs[0]);
  }
  std::optional<double> number = node->weight ? uniform_number(*node->weight) : std::nullopt;
  if (const Attribute* literal = node->uniform_value()) number = literal->number();
  const auto keeps = [&](DType dtype) { return holds_exactly(dtype, *number); };
  return number && std::ranges::all_of(dtypes, keeps) ? number : std::nullopt;
}

std::optional<Term> simplest_zero_points(const std::optional<Term>& zero_points) {
  const std::optional<double> number = zero_points ? uniform_number(*zero_points) : std::nullopt;
  if (!number || !holds_exactly(DType::Int32, *number)) return zero_points;
  return *number == 0 ? std::nullopt : std::optional(fill(zero_points->builder(), *number, DType::Int32));
}

Term narrowed(const Term& scales) {
  if (scales.dtype() != DType::Float64) return scales;
  Builder& builder = scales.builder();
  const Node* node = &builder.producer(scales.value());
  while (node->is("reshape")) node = &builder.producer(node->inputs[0]);
  if (node->is("cast") && builder.dtype(node->inputs[0]) == DType::Float32)
    return Term(builder, node->inputs[0]).reshape(scales.shape());
  const Attribute* number = node->uniform_value();
  const bool fits = number != nullptr && holds_exactly(DType::Float32, number->number());
  return fits ? fill(builder, *number, DType::Float32, scales.shape()) : scales;
}

std::optional<Term> as_quantize(const Term& x, const Term& scales, const std::optional<Term>& zero_points,
                                const CodeRange& range) {
  const bool suits = compute_type(x.dtype()) == DType::Float32 && is_code(range.dtype) &&
                     range.least <= range.most && compute_type(scales.dtype()) == scales.dtype() &&
                     is_float(scales.dtype());
  const std::vector<Term> operands = suits ? grid_operands(x, scales, zero_points) : std::vector<Term>{};
  if (operands.empty()) return std::nullopt;
  return op("quantize", operands, {{"dtype", range.dtype}, {"min", range.least}, {"max", range.most}});
}

std::optional<Term> as_dequantize(const Term& codes, const Term& scales,
                                  const std::optional<Term>& zero_points, const CodeRange& range) {
  const bool suits = is_code(codes.dtype()) && compute_type(scales.dtype()) == DType::Float32;
  const std::vector<Term> operands = suits ? grid_operands(codes, scales, zero_points) : std::vector<Term>{};
  if (operands.empty()) return std::nullopt;
  return op("dequantize", operands, {{"min", range.least}, {"max", range.most}});
}

std::optional<CodeRange> code_range(const OpCall& call, DType dtype) {
  if (!is_integer(dtype) || size_of(dtype) > 4) return std::nullopt;
  const int64_t count = int64_t{1} << static_cast<uint64_t>(8 * size_of(dtype));
  const int64_t least = dtype == DType::UInt8 ? 0 : -count / 2;
  CodeRange range{dtype, least, least + count - 1};
  for (const auto& [key, bound] : {std::pair{"quant_min", &range.least}, {"quant_max", &range.most}}) {
    if (!call.has(key)) continue;
    const Attribute* number = call.known(key);
    if (number == nullptr || number->get_if<int64_t>() == nullptr) return std::nullopt;
    *bound = number->integer();
  }
  return range;
}

}  // namespace spanlight::aten
