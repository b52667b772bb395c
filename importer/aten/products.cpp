// Matrix products in all their spellings, einsum among them.
#include <algorithm>
#include <array>

#include "core/ops/gather_matmul.h"
#include "importer/aten/converter.h"
#include "importer/aten/layers.h"

namespace spanlight::aten {
namespace {

Term product(OpCall& call) {
  const Term left = call.tensor(0);
  const Term right = call.tensor(1);
  const DType dtype = call.dtype("out_dtype", left.dtype());
  return dtype == left.dtype() ? matmul(left, right) : wide_matmul(left, right).to(dtype);
}

/// The product of the second and third operands, times `alpha`, in the compute type.
Term scaled_product(OpCall& call) {
  const Term left = call.tensor(1);
  return wide_matmul(left, call.tensor(2)) * call.number("alpha", 1);
}

/// `term + beta * self`, in the dtype of `term`. With a beta of 0, not even NaN comes through from `self`.
Term plus_scaled_self(OpCall& call, const Term& term) {
  const double beta = call.number("beta", 1);
  return beta == 0 ? term : term + call.tensor(0, term.dtype()) * beta;
}

Term add_product(OpCall& call) {
  const Term sum = plus_scaled_self(call, scaled_product(call));
  return sum.to(call.dtype("out_dtype", call.tensor(1).dtype()));
}

/// PyTorch adds the products to its result one after another, and so rounds a 16-bit one after each.
Term add_products_of_batch(OpCall& call) {
  constexpr int64_t kMostRoundings = 256;
  const DType dtype = call.tensor(1).dtype();
  const Term products = scaled_product(call);
  const int64_t count = products.size(0);
  if (products.dtype() == dtype || count == 0)
    return plus_scaled_self(call, products.reduce("sum", {0})).to(dtype);
  decline_if(count > kMostRoundings, "it has more than ", kMostRoundings, " sums to round one by one");
  Term total = plus_scaled_self(call, products.select(0, 0)).to(dtype);
  for (int64_t index = 1; index < count; ++index) {
    const Term earlier = total.widened();
    total = (earlier + products.select(0, index)).to(dtype);
  }
  return total;
}

Term outer(OpCall& call) {
  const DType dtype = call.promoted({0, 1});
  return op("mul", {call.tensor(0, dtype).unsqueeze(1), call.tensor(1, dtype)});
}

/// PyTorch scales the column first, and rounds each step.
Term add_outer(OpCall& call) {
  const DType dtype = call.promoted({0, 1, 2});
  const Term column = call.tensor(1, dtype).unsqueeze(1) * call.number("alpha", 1);
  return plus_scaled_self(call, column * call.tensor(2, dtype));
}

/// `linalg.vecdot`. Of two vectors it is `dot`. Otherwise PyTorch rounds each product.
Term vector_dot(OpCall& call) {
  const Term left = call.tensor(0);
  const Term right = call.tensor(1);
  if (left.rank() == 1 && left.shape() == right.shape()) return matmul(left, right);
  return (left * right).reduce("sum", {call.integer("dim", -1)});
}

bool is_among(const Axes& labels, int64_t label) {
  return std::find(labels.begin(), labels.end(), label) != labels.end();
}

/// A tensor with a label for each axis.
struct LabelledTensor {
  Term term;
  Axes labels;

  bool has(int64_t label) const { return is_among(labels, label); }
  int64_t axis(int64_t label) const {
    require(has(label), "its result names an axis that no operand has");
    return std::find(labels.begin(), labels.end(), label) - labels.begin();
  }

  Shape sizes(const Axes& wanted) const {
    Shape shape;
    for (const int64_t label : wanted) shape.push_back(term.size(axis(label)));
    return shape;
  }

  Term in_order(const Axes& wanted) const {
    Axes order;
    for (const int64_t label : wanted) order.push_back(axis(label));
    return term.transpose(order);
  }

  void sum_over(int64_t label) {
    const int64_t along = axis(label);
    term = term.size(along) == 1 ? term.replace_axes(along, 1, {}) : term.reduce("sum", {along});
    labels.erase(labels.begin() + along);
  }
};

/// Sums over every label that is not `needed`, as one batched matrix product. A label that both sides have is
/// a batch axis if it is needed, and is summed otherwise. Those of the left side alone are rows, and those of
/// the right side columns. Each side is transposed and reshaped so that each of these groups is one axis.
LabelledTensor contract(LabelledTensor left, LabelledTensor right, const Axes& needed) {
  const auto sum_lone = [&](LabelledTensor& side, const LabelledTensor& other) {
    for (const int64_t label : Axes(side.labels)) {
      const bool broadcasts =
          other.has(label) && side.sizes({label}) == Shape{1} && other.sizes({label}) != Shape{1};
      const bool is_unneeded_and_unshared = !other.has(label) && !is_among(needed, label);
      if (broadcasts || is_unneeded_and_unshared) side.sum_over(label);
    }
  };
  sum_lone(left, right);
  sum_lone(right, left);
  // Dropping a broadcast axis on the right may have left its label to the left side alone.
  sum_lone(left, right);
  Axes batch;
  Axes rows;
  Axes summed;
  Axes columns;
  for (const int64_t label : left.labels) {
    Axes& if_shared = is_among(needed, label) ? batch : summed;
    (right.has(label) ? if_shared : rows).push_back(label);
  }
  std::copy_if(right.labels.begin(), right.labels.end(), std::back_inserter(columns),
               [&](int64_t label) { return !left.has(label); });

  const auto as_matrices = [&](const LabelledTensor& side, const Axes& down, const Axes& across) {
    return side.in_order(joined(joined(batch, down), across))
        .reshape(
            joined(side.sizes(batch), {element_count(side.sizes(down)), element_count(side.sizes(across))}));
  };
  const Term made = op(summed.empty() ? OpName("mul") : OpName("matmul"),
                       {as_matrices(left, rows, summed), as_matrices(right, summed, columns)});
  return {made.reshape(joined(left.sizes(joined(batch, rows)), right.sizes(columns))),
          joined(joined(batch, rows), columns)};
}

/// Letters stand for themselves, and the axes of an ellipsis count back from -1.
Axes read_labels(const std::string& subscripts, int64_t ellipsis_rank) {
  Axes labels;
  for (size_t at = 0; at < subscripts.size(); ++at) {
    if (subscripts[at] != '.') {
      labels.push_back(subscripts[at]);
      continue;
    }
    for (int64_t label = -ellipsis_rank; label < 0; ++label) labels.push_back(label);
    at += 2;
  }
  return labels;
}

/// A label that an operand repeats takes a diagonal.
LabelledTensor without_repeats(LabelledTensor operand) {
  for (int64_t axis = std::ssize(operand.labels) - 1; axis > 0; --axis) {
    const int64_t label = operand.labels[axis];
    if (operand.axis(label) == axis) continue;
    operand.term = diagonal(operand.term, 0, operand.axis(label), axis);
    operand.labels.erase(operand.labels.begin() + axis);
    operand.labels.erase(operand.labels.begin() + operand.axis(label));
    operand.labels.push_back(label);
    return without_repeats(std::move(operand));
  }
  return operand;
}

/// Contracts the operands from left to right, keeping the labels that the output or a later operand has.
Term einsum(OpCall& call) {
  std::string equation = call.text("equation");
  std::erase(equation, ' ');
  const size_t arrow = equation.find("->");
  const std::vector<std::string> subscripts = split(equation.substr(0, arrow), ',');
  const std::vector<Term> terms = call.tensors("tensors");
  require(subscripts.size() == terms.size(), "'", equation, "' does not fit ", terms.size(), " operands");

  std::vector<LabelledTensor> operands;
  Axes all;
  int64_t widest = 0;
  for (size_t index = 0; index < terms.size(); ++index) {
    const int64_t ellipsis_rank = terms[index].rank() - std::ssize(read_labels(subscripts[index], 0));
    const Axes labels = read_labels(subscripts[index], ellipsis_rank);
    require(std::ssize(labels) == terms[index].rank(), "'", subscripts[index], "' does not fit ",
            terms[index].shape());
    widest = std::max(widest, ellipsis_rank);
    all = joined(all, labels);
    operands.push_back(without_repeats({terms[index], labels}));
  }
  Axes output = read_labels(arrow == std::string::npos ? "..." : equation.substr(arrow + 2), widest);
  std::sort(all.begin(), all.end());
  for (const int64_t label : all) {
    // An equation without an arrow gives the letters that occur once, in alphabetical order.
    const bool is_single_letter = label > 0 && std::ranges::count(all, label) == 1;
    if (arrow == std::string::npos && is_single_letter) output.push_back(label);
  }

  LabelledTensor result = operands.at(0);
  for (size_t index = 1; index < operands.size(); ++index) {
    Axes needed = output;
    for (size_t later = index + 1; later < operands.size(); ++later)
      needed = joined(needed, operands[later].labels);
    result = contract(result, operands[index], needed);
  }
  for (const int64_t label : Axes(result.labels)) {
    if (is_among(output, label)) continue;
    // What no product has summed is left to `sum`, which widens integers.
    if (!is_float(result.term.dtype())) result.term = result.term.to(DType::Int64);
    result.sum_over(label);
  }
  return result.in_order(output);
}

Term tensordot(const Term& left, const Term& right, const Axes& left_axes, const Axes& right_axes) {
  LabelledTensor first{left, axes_between(0, left.rank())};
  LabelledTensor second{right, axes_between(left.rank(), left.rank() + right.rank())};
  Axes needed = joined(first.labels, second.labels);
  for (size_t index = 0; index < left_axes.size(); ++index) {
    int64_t& label = second.labels.at(right.axis(right_axes.at(index)));
    std::erase(needed, label);
    label = left.axis(left_axes[index]);
    std::erase(needed, label);
  }
  return contract(first, second, needed).in_order(needed);
}

Term inner(OpCall& call) {
  const Term left = call.tensor(0);
  const Term right = call.tensor(1);
  return left.rank() == 0 || right.rank() == 0 ? left * right : tensordot(left, right, {-1}, {-1});
}

Term bilinear(OpCall& call) {
  const Term partial = tensordot(call.tensor(0), call.tensor("weight"), {-1}, {1});
  const Term second = call.tensor(1);
  const Term result = matmul(partial, second.with_trailing(1)).select(-1, 0);
  return call.has("bias") ? result + call.tensor("bias") : result;
}

/// What `bilinear` decomposes to: a product of three operands that get new axes first.
Term trilinear(OpCall& call) {
  const auto operand = [&](int key, Key added) {
    Term term = call.tensor(key);
    Axes labels = axes_between(0, term.rank() + std::ssize(call.integers(added)));
    for (const int64_t axis : call.integers(added)) std::erase(labels, axis);
    return LabelledTensor{term, labels};
  };
  const std::array operands{operand(0, "expand1"), operand(1, "expand2"), operand(2, "expand3")};
  Axes kept = axes_between(0, operands[0].term.rank() + std::ssize(call.integers("expand1")));
  for (const int64_t axis : call.integers("sumdim")) std::erase(kept, axis);
  const LabelledTensor partial = contract(operands[0], operands[1], joined(kept, operands[2].labels));
  return contract(partial, operands[2], kept).in_order(kept);
}

/// A mixture of experts: consecutive rows, up to each of `offs`, meet that expert's matrix. The rows after
/// the last give zeros.
Term grouped_product(OpCall& call) {
  const Term rows = call.tensor(0);
  const Term experts = call.tensor(1);
  decline_if(rows.rank() != 2 || experts.rank() != 3 || call.has("bias"),
             "it does not group the rows of one matrix");
  decline_if(experts.size(0) == 0, "it has no experts");
  const Term row = iota(call.builder(), rows.size(0));
  const Term is_past = op("le", {call.tensor("offs", DType::Int64), row.unsqueeze(1)});
  const Term expert = is_past.to(DType::Int64).reduce("sum", {1});
  const auto count = static_cast<double>(experts.size(0));
  return where((expert < count).unsqueeze(1), op(kGatherMatmul, {rows, experts, expert}), 0);
}

Term kronecker(OpCall& call) {
  const DType dtype = call.promoted({0, 1});
  const Term left = call.tensor(0, dtype);
  const Term right = call.tensor(1, dtype);
  Shape coarse;
  Shape fine;
  Shape merged;
  for (int64_t back = std::max(left.rank(), right.rank()); back > 0; --back) {
    const int64_t blocks = back <= left.rank() ? left.size(-back) : 1;
    const int64_t within = back <= right.rank() ? right.size(-back) : 1;
    coarse.insert(coarse.end(), {blocks, 1});
    fine.insert(fine.end(), {1, within});
    merged.push_back(times(blocks, within));
  }
  return op("mul", {left.reshape(coarse), right.reshape(fine)}).reshape(merged);
}

Term cross(OpCall& call, bool is_legacy) {
  const Shape shape = broadcast_shapes(call.tensor(0).shape(), call.tensor(1).shape());
  // Without an axis, `torch.cross` takes the first of size 3, and its successor the last.
  const int64_t axis =
      call.integer("dim", is_legacy ? std::find(shape.begin(), shape.end(), 3) - shape.begin() : -1);
  const auto rotated = [&](int key, int64_t by) {
    const Term x = call.tensor(key).broadcast(shape);
    return concat({x.slice(axis, by, 3 - by), x.slice(axis, 0, by)}, axis);
  };
  return op("sub", {op("mul", {rotated(0, 1), rotated(1, 2)}), op("mul", {rotated(0, 2), rotated(1, 1)})});
}

Term linear_layer(OpCall& call) {
  const Term x = call.self();
  const Term weight = call.tensor("weight");
  const std::optional<Term> bias = call.optional_tensor("bias");
  // PyTorch calls `addmm` where it can see the input as one matrix, and otherwise adds to a rounded product.
  const bool has_row_bias = bias && bias->rank() > 0 && bias->elements() == bias->size(-1);
  const bool is_addmm =
      x.rank() == 2 || (has_row_bias && call.geometry(0).is_in_format(MemoryFormat::Contiguous));
  return !bias || is_addmm ? linear(x, weight, bias) : linear(x, weight, {}) + *bias;
}

}  // namespace

void add_products(ConverterTable& table) {
  // Of one operand and without a sum, it is a view.
  table.add(Gives::ViewOrCopy, {{"einsum", einsum}});
  table.add(Gives::Copy, {
                             {"matmul linalg_matmul mm bmm mv dot vdot", product},
                             {"linear", linear_layer},
                             {"addmm addmv baddbmm", add_product},
                             {"addbmm", add_products_of_batch},
                             {"addr", add_outer},
                             {"outer ger", outer},
                             {"inner", inner},
                             {"linalg_vecdot", vector_dot},
                             {"linalg_cross", [](OpCall& call) { return cross(call, false); }},
                             {"cross", [](OpCall& call) { return cross(call, true); }},
                             {"_grouped_mm transformers::grouped_mm_fallback", grouped_product},
                             {"kron", kronecker},
                             {"_trilinear", trilinear},
                             {"tensordot",
                              [](OpCall& call) {
                                const Term left = call.tensor(0);
                                return tensordot(left, call.tensor(1), call.integers("dims_self"),
                                                 call.integers("dims_other"));
                              }},
                             {"bilinear", bilinear},
                         });
}

}  // namespace spanlight::aten
