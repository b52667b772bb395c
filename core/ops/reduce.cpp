// Ops that combine the elements of each row: reductions, normalisations and scans.
#include <algorithm>
#include <cmath>
#include <limits>

#include "core/ops/families.h"

namespace spanlight {
namespace {

using enum Primitive;
using RowProgramOf = RowProgram (*)(const Signature&);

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

Formula largest_like(const Formula& x) {
  return x.like(x->dtype == DType::Float32 ? std::numeric_limits<float>::max()
                                           : std::numeric_limits<double>::max());
}

Formula is_finite(const Formula& x) { return apply(Abs, {x}) < kInfinity; }

/// A row's mean in two parts. A plain sum is off by some units in the last place, and where the row is nearly
/// constant, that is more than its spread. But the elements then differ from that estimate by numbers of so
/// few bits that their sum is exact, and it gives the rest of the mean.
struct Centre {
  Formula estimate;
  /// An element less the estimate.
  Formula offset;
  /// The mean of the offsets.
  Formula correction;

  Formula deviation() const { return offset - correction; }
};

Centre centre_of(Row& row, const Signature& use) {
  const Formula x = operand_of(use, 0);
  const double length = row_length(use);
  // A power of two rounds nothing, and this one keeps any sum of finite terms finite.
  const double scale = std::ldexp(1.0, -std::ilogb(length + 1) - 2);
  const Formula scaled_sum = row.reduce(Add, x * scale);
  const Formula quotient = scaled_sum / (length * scale);
  const Formula largest = largest_like(x);
  const Formula estimate =
      select(is_finite(scaled_sum), apply(Max, {apply(Min, {quotient, largest}), -largest}), quotient);
  const Formula offset = x - estimate;
  const Formula rest = row.reduce(Add, offset) / length;
  return {estimate, offset, select(is_finite(rest), rest, x.like(0))};
}

RowProgram mean(const Signature& use) {
  Row row;
  if (const Attribute* corrected = use.attributes.find("corrected"); corrected && corrected->flag()) {
    const Centre centre = centre_of(row, use);
    return row.once(centre.estimate + centre.correction);
  }
  const Formula sum = row.reduce(Add, operand_of(use, 0));
  return row.once(sum / row_length(use));
}

RowProgram variance(const Signature& use) {
  Row row;
  const Formula deviation = centre_of(row, use).deviation();
  const Formula squares = row.reduce(Add, deviation * deviation);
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

/// `x / sqrt(spread + epsilon)`
Formula over_root(const Formula& x, const Formula& spread, const Signature& use) {
  return x * (x.like(1) / apply(Sqrt, {spread + use.attributes["epsilon"].number()}));
}

/// The squares are those of the offsets, so that one pass sums them along with the correction. A constant row
/// may be left with a variance of some rounding error, but its deviations are 0 all the same.
RowProgram layer_norm(const Signature& use) {
  Row row;
  const Centre centre = centre_of(row, use);
  const Formula mean_square = row.reduce(Add, centre.offset * centre.offset) / row_length(use);
  // Where both overflow, their difference must not be NaN.
  const Formula excess = apply(Min, {centre.correction * centre.correction, largest_like(mean_square)});
  const Formula spread = apply(Max, {mean_square - excess, mean_square.like(0)});
  return row.for_each(over_root(centre.deviation(), spread, use) * operand_of(use, 1) + operand_of(use, 2));
}

RowProgram rms_norm(const Signature& use) {
  Row row;
  const Formula x = operand_of(use, 0);
  const Formula mean_square = row.reduce(Add, x * x) / row_length(use);
  return row.for_each(over_root(x, mean_square, use) * operand_of(use, 1));
}

auto per_operand_element(int64_t operations) {
  return [operations](const Signature& use, const TensorType&) {
    return operations * use.operands[0].elements();
  };
}

OpDefinition reduction(std::string_view name, std::string_view summary, RowProgramOf program,
                       bool floats_only = false, std::optional<DType> result = {}) {
  const auto type_rule = [=](const Signature& use) {
    require_operands(use, 1, 1);
    const DType dtype = use.operands[0].dtype;
    require(!floats_only || is_float(dtype), "it is not defined on ", dtype);
    return TensorType{result.value_or(dtype), reduced_shape(use), {}};
  };
  return {name, OpClass::Reduce, summary, type_rule, per_operand_element(1), {}, program, {}};
}

OpDefinition normalisation(std::string_view name, std::string_view summary, RowProgramOf program,
                           size_t arity) {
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

OpDefinition scan(std::string_view name, RowProgramOf program) {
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
      reduction(
          "mean",
          "(x, axes, keep, corrected?) With `corrected`, a second pass makes it exact for a constant row.",
          mean, true),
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
