// The ops that torchao defines in Python, and ATen's products of int8 that its layers call.
//
// As in quantization.cpp, a converter gives one `quantize` or `dequantize` where that rounds as PyTorch does,
// and otherwise takes PyTorch's own steps.
#include "importer/aten/converter.h"
#include "importer/aten/grids.h"
#include "importer/aten/layers.h"

namespace spanlight::aten {
namespace {

/// The first operand, with each axis that has several blocks split into the blocks and their elements.
struct Blocks {
  explicit Blocks(OpCall& call) : values(call.self()) {
    const Shape sizes = call.integers("block_size");
    require(std::ssize(sizes) == values.rank(), "blocks of ", sizes, " do not fit ", values.shape());
    Shape split;
    for (int64_t axis = 0; axis < values.rank(); ++axis) {
      const int64_t size = sizes[axis];
      const int64_t length = values.size(axis);
      require(size > 0 && length % size == 0, "blocks of ", sizes, " do not divide ", values.shape());
      counts.push_back(length / size);
      if (size == 1 || size != length) {
        split.push_back(length / size);
        parameter_shape.push_back(length / size);
      }
      if (size == 1) continue;
      inner_axes.push_back(std::ssize(split));
      split.push_back(size);
      parameter_shape.push_back(1);
    }
    values = values.reshape(split);
  }

  /// An argument that has a number for each block, shaped to broadcast.
  std::optional<Term> parameter(const OpCall& call, Key key) const {
    const std::optional<Term> given = call.optional_tensor(key);
    return given && given->elements() > 0 ? std::optional(given->reshape(parameter_shape)) : std::nullopt;
  }

  Term values;
  /// Those of `values` that run within a block.
  Axes inner_axes;
  Shape parameter_shape;
  /// How many blocks lie along each of the operand's own axes.
  Shape counts;
};

CodeRange range_of(const OpCall& call, DType dtype) {
  const std::optional<CodeRange> range = code_range(call, dtype);
  decline_if(!range, "its codes are not whole numbers in a known range");
  return *range;
}

Term quantize_blocks(OpCall& call) {
  const Blocks blocks(call);
  const CodeRange range = range_of(call, call.dtype("output_dtype", DType::Int8));
  const Term scales = blocks.parameter(call, "scale").value();
  const std::optional<Term> zero_points = blocks.parameter(call, "zero_point");
  const bool is_in_float32 =
      scales.dtype() == DType::Float32 && promoted(blocks.values, scales) == DType::Float32;
  if (const auto codes =
          is_in_float32 ? as_quantize(blocks.values, scales, zero_points, range) : std::nullopt)
    return codes->reshape(call.self().shape());
  Term steps = rounded(step("mul", blocks.values, reciprocal(scales)));
  if (zero_points) steps = step("add", steps, *zero_points);
  return clamp(steps, range.least, range.most).to(range.dtype).reshape(call.self().shape());
}

Term dequantize_blocks(OpCall& call) {
  const Blocks blocks(call);
  const Term& codes = blocks.values;
  const DType dtype = call.dtype("output_dtype", DType::Float32);
  const Term scales = blocks.parameter(call, "scale").value();
  const std::optional<Term> zero_points = blocks.parameter(call, "zero_point");
  // A 16-bit float holds the difference of any two bytes.
  const bool are_bytes =
      size_of(codes.dtype()) == 1 &&
      (!zero_points || zero_points->dtype() == codes.dtype() || uniform_number(*zero_points) == 0);
  const bool subtracts_exactly = dtype == DType::Float32 || (size_of(dtype) == 2 && are_bytes);
  const std::optional<CodeRange> range = subtracts_exactly ? code_range(call, codes.dtype()) : std::nullopt;
  if (const auto reals = range ? as_dequantize(codes, scales, zero_points, *range) : std::nullopt)
    return reals->to(dtype).reshape(call.self().shape());
  const Term steps = zero_points ? codes.to(dtype) - zero_points->to(dtype) : codes.to(dtype);
  return step("mul", steps, scales).to(dtype).reshape(call.self().shape());
}

double smallest_normal(DType dtype) {
  if (dtype == DType::Float16) return 0x1p-14;
  return dtype == DType::Float64 ? std::numeric_limits<double>::min() : std::numeric_limits<float>::min();
}

/// A step with a Python number, which PyTorch does not round to the tensor's dtype first.
Term divided(const Term& x, double divisor) { return (x.widened() / divisor).to(x.dtype()); }

Results choose_for_blocks(OpCall& call) {
  const Blocks blocks(call);
  const DType dtype = blocks.values.dtype();
  decline_if(blocks.inner_axes.empty(), "its blocks have one element");
  const CodeRange range = range_of(call, call.dtype("target_dtype", DType::Int8));
  const auto least = static_cast<double>(range.least);
  const auto most = static_cast<double>(range.most);
  const auto reduced = [&](OpName reduction, const Term& x) {
    const Term result = x.reduce(reduction, blocks.inner_axes);
    return call.flag("keepdim") ? result.reshape(blocks.counts) : result;
  };
  const auto at_least_eps = [&](const Term& scales) {
    return clamp(scales.widened(), call.number("eps", smallest_normal(dtype)), kInfinity).to(dtype);
  };
  const auto centred = [&](const Term& scales) -> Results {
    const int64_t middle = (range.most + range.least + 1) / 2;
    return {at_least_eps(scales).to(call.dtype("scale_dtype", dtype)),
            fill(call.builder(), middle, call.dtype("zero_point_dtype", dtype), scales.shape())};
  };
  const std::string mapping = call.text("mapping_type");
  if (mapping == "SYMMETRIC") return centred(divided(reduced("max", abs(blocks.values)), (most - least) / 2));
  const Term low = clamp(reduced("min", blocks.values), -kInfinity, 0);
  const Term high = clamp(reduced("max", blocks.values), 0, kInfinity);
  if (mapping == "SYMMETRIC_NO_CLIPPING_ERR") {
    const Term for_low = divided(low, least);
    const Term for_high = divided(high, most);
    return centred(where(for_high < for_low, for_low, for_high));
  }
  decline_if(mapping != "ASYMMETRIC", "its mapping is ", mapping);
  const Term scales = at_least_eps(divided(high - low, most - least));
  const Term zero_points = (least - rounded(low / scales).widened()).to(dtype);
  return {scales.to(call.dtype("scale_dtype", dtype)),
          clamp(zero_points, least, most).to(call.dtype("zero_point_dtype", DType::Int32))};
}

Term product_of_bytes(OpCall& call) {
  const Term left = call.tensor(0);
  const Term right = call.tensor(1);
  require(size_of(left.dtype()) == 1 && right.dtype() == DType::Int8, "it takes only bytes");
  return op("matmul", {left, right}, {{"wide", true}});
}

/// The weight is [N, K], with a scale for each row.
Term product_by_int8_weight(OpCall& call) {
  const Term x = call.self();
  const Term sums = wide_matmul(x, call.tensor(1, x.dtype()).swap_axes(0, 1));
  return (sums * call.tensor(2, sums.dtype())).to(x.dtype());
}

}  // namespace

void add_torchao(ConverterTable& table) {
  table.add(Gives::CopyInOrder, {
                                    {"torchao::quantize_affine", quantize_blocks},
                                    {"torchao::dequantize_affine", dequantize_blocks},
                                });
  table.add(Gives::Copy, {
                             {"torchao::choose_qparams_affine", choose_for_blocks},
                             {"_int_mm", product_of_bytes},
                             {"_weight_int8pack_mm", product_by_int8_weight},
                         });
}

}  // namespace spanlight::aten
