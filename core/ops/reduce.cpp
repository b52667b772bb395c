// Ops that combine the elements of each row: reductions, normalisations and scans.
#include <algorithm>
#include <limits>

#include "core/ops/families.h"

namespace spanlight {
namespace {

using enum Primitive;
using Program = RowProgram (*)(const Signature&);

constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// The attribute `axes`, which must ascend.
Axes row_axes(const Signature& use) {
  Axes axes = use.attributes["axes"].integers();
  int64_t previous = -1;
  for (const int64_t axis : axes) {
    require(previous < axis && axis < use.operands.at(0).rank(), axes, " are not ascending axes of ",
            use.operands[0].shape);
    previous = axis;
  }
  return axes;
}

double row_length(const Signature& use) {
  double length = 1;
  for (const int64_t axis : row_axes(use)) length *= static_cast<double>(use.operands[0].shape[axis]);
  return length;
}

Shape reduced_shape(const Signature& use) {
  Shape shape = use.operands[0].shape;
  const Axes axes = row_axes(use);
  const bool keep = use.attributes["keep"].flag();
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    shape[*axis] = 1;
    if (!keep) shape.erase(shape.begin() + *axis);
  }
  return shape;
}

/// Collects the reductions of one program.
class Row {
 public:
  Formula reduce(Primitive combine, const Formula& term) {
    reductions_.push_back({combine, term});
    return Formula::reduced(static_cast<int>(reductions_.size()) - 1, term->dtype);
  }
  RowProgram once(const Formula& result) const { return {reductions_, result, false}; }
  RowProgram for_each(const Formula& result) const { return {reductions_, result, true}; }

 private:
  std::vector<Reduction> reductions_;
};

template <Primitive Combine>
RowProgram combine_row(const Signature& use) {
  Row row;
  const Formula result = row.reduce(Combine, operand_of(use, 0));
  return row.once(result);
}

RowProgram mean(const Signature& use) {
  Row row;
  const Formula sum = row.reduce(Add, operand_of(use, 0));
  return row.once(sum / row_length(use));
}

Formula deviation(Row& row, const Signature& use) {
  const Formula x = operand_of(use, 0);
  return x - row.reduce(Add, x) / row_length(use);
}

RowProgram variance(const Signature& use) {
  Row row;
  const Formula centred = deviation(row, use);
  const Formula squares = row.reduce(Add, centred * centred);
  return row.once(squares / std::max(0.0, row_length(use) - use.attributes["correction"].number()));
}

template <Primitive Extreme>
RowProgram first_extreme(const Signature& use) {
  Row row;
  const Formula x = operand_of(use, 0);
  const Formula hit = apply(Equal, {x, row.reduce(Extreme, x)}) | apply(NotEqual, {x, x});
  const Formula position = Formula::position();
  const Formula first =
      row.reduce(Min, select(hit, position, position.like(std::numeric_limits<int64_t>::max())));
  return row.once(first);
}

RowProgram softmax(const Signature& use) {
  Row row;
  const Formula x = operand_of(use, 0);
  const Formula peak = row.reduce(Max, x);
  const Formula weight = apply(Exp, {x - peak});
  const Formula result = weight * (x.like(1) / row.reduce(Add, weight));
  if (!use.attributes["safe"].flag()) return row.for_each(result);
  return row.for_each(select(apply(Equal, {peak, x.like(-kInfinity)}), x.like(0), result));
}

RowProgram log_softmax(const Signature& use) {
  Row row;
  const Formula x = operand_of(use, 0);
  const Formula shifted = x - row.reduce(Max, x);
  const Formula sum = row.reduce(Add, apply(Exp, {shifted}));
  return row.for_each(shifted - apply(Log, {sum}));
}

Formula over_root_mean_square(Row& row, const Formula& x, const Signature& use) {
  const Formula mean_square = row.reduce(Add, x * x) / row_length(use);
  return x * (x.like(1) / apply(Sqrt, {mean_square + use.attributes["epsilon"].number()}));
}

RowProgram layer_norm(const Signature& use) {
  Row row;
  const Formula centred = deviation(row, use);
  const Formula normal = over_root_mean_square(row, centred, use);
  return row.for_each(normal * operand_of(use, 1) + operand_of(use, 2));
}

RowProgram rms_norm(const Signature& use) {
  Row row;
  const Formula normal = over_root_mean_square(row, operand_of(use, 0), use);
  return row.for_each(normal * operand_of(use, 1));
}

auto per_operand_element(int64_t operations) {
  return [operations](const Signature& use, const TensorType&) {
    return operations * use.operands[0].elements();
  };
}

OpDefinition reduction(std::string_view name, std::string_view summary, Program program,
                       bool floats_only = false, std::optional<DType> result = {}) {
  const auto type_rule = [=](const Signature& use) {
    require_operands(use, 1, 1);
    const DType dtype = use.operands[0].dtype;
    require(!floats_only || is_float(dtype), "it is not defined on ", dtype);
    return TensorType{result.value_or(dtype), reduced_shape(use), {}};
  };
  return {name, OpClass::Reduce, summary, type_rule, per_operand_element(1), {}, program, {}};
}

OpDefinition normalisation(std::string_view name, std::string_view summary, Program program, size_t arity) {
  const auto type_rule = [=](const Signature& use) {
    require_operands(use, arity, arity);
    require(is_float(common_dtype(use)), "it is not defined on ", use.operands[0].dtype);
    row_axes(use);
    const Shape& shape = use.operands[0].shape;
    for (const TensorType& operand : use.operands) {
      require(broadcast_shapes(shape, operand.shape) == shape, operand.shape, " does not fit ", shape);
    }
    return use.operands[0].plain();
  };
  return {name, OpClass::Reduce, summary, type_rule, per_operand_element(5), {}, program, {}};
}

OpDefinition scan(std::string_view name, Program program) {
  const auto type_rule = [](const Signature& use) {
    require_operands(use, 1, 1);
    axis_of(use, use.operands[0].rank());
    return use.operands[0].plain();
  };
  return {name, OpClass::Scan, "(x, axis) Inclusive.", type_rule, one_per_element, {}, program, {}};
}

}  // namespace

std::vector<OpDefinition> reduce_ops() {
  return {
      reduction("sum", "(x, axes, keep)", combine_row<Add>),
      reduction("prod", "(x, axes, keep)", combine_row<Multiply>),
      reduction("max", "(x, axes, keep) NaN wins. On bool it is `any`.", combine_row<Max>),
      reduction("min", "(x, axes, keep) NaN wins. On bool it is `all`.", combine_row<Min>),
      reduction("mean", "(x, axes, keep)", mean, true),
      reduction("variance", "(x, axes, keep, correction)", variance, true),
      reduction("argmax", "(x, axes, keep) The first, counted over all the axes.", first_extreme<Max>, false,
                DType::Int64),
      reduction("argmin", "(x, axes, keep) The first, counted over all the axes.", first_extreme<Min>, false,
                DType::Int64),
      normalisation("softmax", "(x, axes, safe) With `safe`, a row of only -inf gives zeros.", softmax, 1),
      normalisation("log_softmax", "(x, axes)", log_softmax, 1),
      normalisation("layer_norm", "(x, weight, bias, axes, epsilon) Weight and bias broadcast.", layer_norm,
                    3),
      normalisation("rms_norm", "(x, weight, axes, epsilon) The weight broadcasts.", rms_norm, 2),
      scan("cumsum", combine_row<Add>),
      scan("cumprod", combine_row<Multiply>),
  };
}

}  // namespace spanlight
