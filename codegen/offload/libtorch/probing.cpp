#include "codegen/offload/libtorch/probing.h"

#include <ATen/ops/_empty_affine_quantized.h>
#include <ATen/ops/arange.h>
#include <ATen/ops/empty.h>

#include <algorithm>

#include "codegen/offload/libtorch/operation.h"
#include "core/support/error.h"

namespace spanlight::libtorch {
namespace {

using Returns = std::vector<ForeignReturn>;

/// Between them, these make a selection of elements take none, all, equal ones and different ones.
enum class Sample : uint8_t { Meta, Zeros, Ones, Rising, Scattered };

at::Tensor make_sample(const TensorType& type, int64_t unknown_size, Sample sample) {
  Shape shape = type.shape;
  std::replace(shape.begin(), shape.end(), kUnknownDim, unknown_size);
  const c10::TensorOptions options(scalar_type_of(type.dtype));
  if (c10::isQIntType(scalar_type_of(type.dtype))) {
    require(sample != Sample::Meta, "there are no quantized meta tensors");
    return at::_empty_affine_quantized(shape, options, 1.0, 0);
  }
  if (sample == Sample::Meta) return at::empty(shape, options.device(c10::kMeta));
  if (sample == Sample::Zeros || sample == Sample::Ones)
    return at::empty(shape, options).fill_(sample == Sample::Ones ? 1 : 0);
  const at::Tensor rising = at::arange(element_count(shape), c10::TensorOptions(c10::kDouble)).reshape(shape);
  return (sample == Sample::Rising ? rising : rising.mul(rising).sin().add(1)).to(options);
}

Returns describe(const std::vector<c10::IValue>& values) {
  Returns returns;
  for (const c10::IValue& value : values) {
    ForeignReturn& described = returns.emplace_back(ForeignReturn{{}, value.isList()});
    for (const c10::IValue& item : items_of(value)) {
      const std::optional<at::Tensor> tensor = as_tensor(item);
      described.values.push_back(tensor ? std::optional(ForeignValue{type_of(*tensor), !item.isTensor()})
                                        : std::nullopt);
    }
  }
  return returns;
}

std::vector<Shape*> shapes_in(Returns& returns) {
  std::vector<Shape*> shapes;
  for (ForeignReturn& each : returns) {
    for (std::optional<ForeignValue>& value : each.values) {
      if (value) shapes.push_back(&value->type.shape);
    }
  }
  return shapes;
}

/// Calls an op on several stand-ins for what only a run tells. A size on which they all agree is known.
class Prober {
 public:
  Prober(const Attributes& call, const std::vector<TensorType>& types)
      : operation_(Operation::of(call)),
        call_(&call),
        types_(&types),
        is_open_(std::any_of(types.begin(), types.end(),
                             [](const TensorType& type) { return !type.is_static(); })) {}

  Returns run() {
    // The largest comes first and gives the rank, which `squeeze` would lose on a size of 1.
    constexpr int64_t kLargeMetaSize = 5040;
    constexpr int64_t kLargeSampleSize = 24;
    try_sizes(kLargeMetaSize, Sample::Meta);
    const bool is_sampled = successes_ == 0 || (operation_.has_dynamic_shapes() && is_open_);
    if (is_sampled) {
      for (const Sample sample : {Sample::Scattered, Sample::Ones, Sample::Zeros, Sample::Rising})
        try_sizes(kLargeSampleSize, sample);
    }
    require(successes_ > 0, (*call_)["target"].text(), " fails on sample values: ", failure_);

    const bool is_dynamic = is_sampled && operation_.has_dynamic_shapes();
    const bool is_unproven = (is_open_ && successes_ == 1) || (is_dynamic && !has_varied_);
    for (Shape* shape : shapes_in(returns_)) {
      for (int64_t& size : *shape) {
        // One stand-in for all numbers makes `x[start:end]` empty every time.
        if (is_unproven || (is_open_ && size == 0)) size = kUnknownDim;
      }
    }
    return returns_;
  }

 private:
  void try_sizes(int64_t large, Sample sample) {
    for (const int64_t size : {large, int64_t{2}, int64_t{1}, int64_t{0}}) {
      if (std::optional<Returns> returns = attempt(size, sample)) merge(*std::move(returns));
      if (!is_open_) return;
    }
  }

  std::optional<Returns> attempt(int64_t size, Sample sample) {
    const Operands operands{[&](uint32_t index) { return make_sample(types_->at(index), size, sample); },
                            [&](uint32_t index) -> at::Scalar {
                              is_open_ = true;
                              const DType dtype = types_->at(index).dtype;
                              if (dtype == DType::Bool) return size > 1;
                              return is_float(dtype) ? at::Scalar(static_cast<double>(size)) : size;
                            },
                            sample == Sample::Meta ? c10::kMeta : c10::kCPU};
    try {
      return describe(operation_.call(*call_, operands).returns);
    } catch (const std::exception& failure) {
      if (failure_.empty() && sample != Sample::Meta) failure_ = cause_of(failure);
      return std::nullopt;
    }
  }

  void merge(Returns other) {
    if (++successes_ == 1) {
      returns_ = std::move(other);
      return;
    }
    const std::vector<Shape*> known = shapes_in(returns_);
    const std::vector<Shape*> seen = shapes_in(other);
    require(known.size() == seen.size(), "the number of results of ", (*call_)["target"].text(),
            " is known only at run time");
    for (size_t index = 0; index < known.size(); ++index) {
      Shape& shape = *known[index];
      const bool has_other_rank = shape.size() != seen[index]->size();
      for (size_t axis = 0; axis < shape.size(); ++axis) {
        if (!has_other_rank && shape[axis] == (*seen[index])[axis]) continue;
        shape[axis] = kUnknownDim;
        has_varied_ = true;
      }
    }
  }

  Operation operation_;
  const Attributes* call_;
  const std::vector<TensorType>* types_;
  /// Whether an operand has an unknown size or is a run-time number.
  bool is_open_;
  Returns returns_;
  int successes_ = 0;
  bool has_varied_ = false;
  std::string failure_;
};

at::Tensor make_strided_sample(const StridedType& operand, Sample sample) {
  const Shape& shape = operand.type.shape;
  int64_t extent = 1;
  for (size_t axis = 0; axis < shape.size(); ++axis)
    extent += std::max<int64_t>(shape[axis] - 1, 0) * operand.strides.at(axis);
  return make_sample({operand.type.dtype, {extent}, {}}, 0, sample).as_strided(shape, operand.strides);
}

/// Meta tensors would not do: the CPU's kernels choose other strides than theirs.
std::vector<std::optional<StridedType>> strides_on(Sample sample, const Attributes& call,
                                                   const std::vector<StridedType>& types) {
  std::vector<at::Tensor> tensors;
  for (const StridedType& type : types) tensors.push_back(make_strided_sample(type, sample));
  const Operands operands{[&](uint32_t index) { return tensors.at(index); },
                          [&](uint32_t index) { return tensors.at(index).item(); }};
  std::vector<std::optional<StridedType>> returns;
  for (const c10::IValue& value : Operation::of(call).call(call, operands).returns) {
    for (const c10::IValue& item : items_of(value)) {
      std::optional<StridedType>& described = returns.emplace_back();
      if (!item.isTensor() || !item.toTensor().defined() || item.toTensor().layout() != c10::kStrided)
        continue;
      const at::Tensor& tensor = item.toTensor();
      described = {
          type_of(tensor), tensor.strides().vec(),
          std::ranges::any_of(tensors, [&](const at::Tensor& one) { return tensor.is_alias_of(one); })};
    }
  }
  return returns;
}

}  // namespace

std::vector<ForeignReturn> probe(const Attributes& call, const std::vector<TensorType>& operands) {
  return Prober(call, operands).run();
}

std::vector<std::optional<StridedType>> probe_strides(const Attributes& call,
                                                      const std::vector<StridedType>& operands) {
  try {
    return strides_on(Sample::Zeros, call, operands);
  } catch (const c10::Error&) {
    return strides_on(Sample::Ones, call, operands);
  }
}

}  // namespace spanlight::libtorch
