#include "codegen/schedule/common/contraction.h"

#include "codegen/loops/operations.h"
#include "codegen/schedule/common/storage.h"
#include "codegen/schedule/common/sweep.h"
#include "codegen/schedule/common/window_tile.h"
#include "core/ops/window.h"

namespace spanlight::codegen {
namespace {

/// The width of an operand's panels, if they cut the axis of the product's columns.
int64_t panel_along(const TensorType& type, int64_t axis) {
  return type.layout.panel > 0 && type.layout.order.back() == axis ? type.layout.panel : 0;
}

/// How many leading axes of the result pick a right matrix. The others count as rows, so that a batch with
/// one weight is one tall product.
int64_t batch_axes(const TensorType& right, const TensorType& result) {
  int64_t axes = right.rank() - 2;
  while (axes > 0 && right.shape[axes - 1] == 1) --axes;
  return axes == 0 ? 0 : axes + result.rank() - right.rank();
}

/// The coordinates of a matrix operand's element, in the matrix that the result's point `at` takes.
Coordinates in_matrix(const TensorType& operand, const Coordinates& at, const Index& row,
                      const Index& column) {
  Coordinates source = broadcast_source({at, {}}, operand.shape).at;
  source.end()[-2] = row;
  source.back() = column;
  return source;
}

/// Whether the epilogue has no more than a bias, a residual and a clamp would have.
bool has_short_epilogue(const KernelWriter& writer, const Node& anchor) {
  constexpr int kMostOps = 3;
  int ops = 0;
  for (std::vector<Value> waiting{writer.output()}; !waiting.empty();) {
    const Node& node = writer.body().producer(waiting.back());
    waiting.pop_back();
    if (node.op->op_class != OpClass::Elementwise || writer.is_in_memory(node.value())) continue;
    const bool is_cheap =
        node.is("add") || node.is("mul") || node.is("relu") || node.is("clamp") || node.is("where");
    if (!is_cheap || node.type().dtype != DType::Float32 || ++ops > kMostOps) return false;
    waiting.insert(waiting.end(), node.inputs.begin(), node.inputs.end());
  }
  return anchor.type().elements() > kFewElements * kFewElements;
}

Product product_of_operands(KernelWriter& writer, const Node& anchor) {
  const TensorType& right = writer.type(anchor.inputs[1]);
  const DType sum_dtype = compute_type(anchor.type().dtype);
  return {.shape = {.left_dtype = writer.type(anchor.inputs[0]).dtype,
                    .sum_dtype = sum_dtype,
                    .right_bits = 8 * size_of(right.dtype),
                    .interleave = right.layout.interleave},
          .left_data = [&] { return writer.address(anchor.inputs[0]); },
          .right_data = [&] { return writer.address(anchor.inputs[1]); },
          .decode_right = [&right, sum_dtype](Expr stored, const Index&, const Index&,
                                              Expr) { return cast(widen(stored, right.dtype), sum_dtype); },
          .has_short_finish = has_short_epilogue(writer, anchor)};
}

/// Has a matmul's product read the words of a `packed_matmul`, and scale each code as it goes.
void unpack_right(KernelWriter& writer, const Node& anchor, Product& product) {
  constexpr int kWordBits = 32;
  const int64_t bits = anchor.attributes["bits"].integer();
  const int64_t codes_in_word = kWordBits / bits;
  const int64_t group = product.shape.depth / writer.type(anchor.inputs[2]).shape[0];
  product.shape.right_bits = bits;
  product.shape.codes_in_word = codes_in_word;
  product.right = [&writer, &anchor, codes_in_word](const Index&, const Index&, const Index& step,
                                                    const Index& column) {
    return writer.offset(anchor.inputs[1], {step / codes_in_word, column});
  };
  product.decode_right = [=, &writer, &anchor](Expr word, const Index& step, const Index& column, Expr mask) {
    // The code moves to the top of the word and back, which spreads its sign.
    const Index above = Index(kWordBits - bits) - (step % codes_in_word * bits);
    const Expr raised = apply(Opcode::ShiftLeft, {word, cast(writer.builder().value(above), DType::Int32)});
    Expr steps = raised >> static_cast<int>(kWordBits - bits);
    const Point of_group{{step / group, column}, mask};
    if (anchor.inputs.size() > 3)
      steps = steps - cast(writer.element(anchor.inputs[3], of_group), DType::Int32);
    return cast(steps, DType::Float32) * writer.element(anchor.inputs[2], of_group);
  };
}

}  // namespace

void finish_convolution(KernelWriter& writer, const Node& anchor, const Point& point, Expr sum) {
  if (has_bias(anchor)) sum = sum + writer.element(anchor.inputs[2], {{point.at[1]}, point.mask});
  writer.finish_element(anchor, point, sum);
}

Product matmul_product(KernelWriter& writer, const Node& anchor) {
  const Shape& shape = anchor.type().shape;
  const auto first_row_axis = shape.begin() + batch_axes(writer.type(anchor.inputs[1]), anchor.type());
  const Shape batches(shape.begin(), first_row_axis);
  const Shape rows(first_row_axis, shape.end() - 1);
  return matmul_product(writer, anchor, element_count(batches), element_count(rows),
                        [=](const Index& batch, const Index& row) {
                          Coordinates at = unflatten(batch, batches);
                          for (const Index& coordinate : unflatten(row, rows)) at.push_back(coordinate);
                          at.emplace_back(0);
                          return at;
                        });
}

Product matmul_product(KernelWriter& writer, const Node& anchor, int64_t batches, int64_t rows,
                       const std::function<Coordinates(const Index& batch, const Index& row)>& row_at) {
  const TensorType& left = writer.type(anchor.inputs[0]);
  const TensorType& right = writer.type(anchor.inputs[1]);
  const std::vector<int64_t> left_strides = writer.stored_type(anchor.inputs[0]).strides();

  Product product = product_of_operands(writer, anchor);
  product.shape.batches = batches;
  product.shape.rows = rows;
  product.shape.columns = right.shape.back();
  product.shape.depth = left.shape.back();
  product.shape.panel = panel_along(right, right.rank() - 1);
  product.shape.row_stride = left_strides.end()[-2];
  const auto result = [row_at](const Index& batch, const Index& row, const Index& column) {
    Coordinates at = row_at(batch, row);
    at.back() = column;
    return at;
  };
  product.left = [&writer, &anchor, &left, result](const Index& batch, const Index& row, const Index&) {
    const Coordinates at = result(batch, row, 0);
    return RowStart{writer.offset(anchor.inputs[0], in_matrix(left, at, at.end()[-2], 0)),
                    writer.builder().truth(true)};
  };
  product.depth_stride = left_strides.back();
  product.right = [&writer, &anchor, &right, result](const Index& batch, const Index&, const Index& step,
                                                     const Index& column) {
    return writer.offset(anchor.inputs[1], in_matrix(right, result(batch, 0, 0), step, column));
  };
  product.finish = [&writer, &anchor, result](const Index& batch, const Index& row, const Index& column,
                                              Expr mask, Expr sum) {
    writer.finish_element(anchor, {result(batch, row, column), mask}, sum);
  };
  if (anchor.is("packed_matmul")) unpack_right(writer, anchor, product);
  return product;
}

Product convolution_product(KernelWriter& writer, const Node& anchor) {
  const Shape& shape = anchor.type().shape;
  const Shape pixels{shape[0], shape[2], shape[3]};
  return convolution_product(writer, anchor, element_count(pixels),
                             [=](const Index& row) { return unflatten(row, pixels); });
}

Product convolution_product(KernelWriter& writer, const Node& anchor, int64_t rows,
                            const std::function<Coordinates(const Index& row)>& pixel_at) {
  ProgramBuilder& builder = writer.builder();
  const TensorType& input = writer.stored_type(anchor.inputs[0]);
  const TensorType& weight = writer.type(anchor.inputs[1]);
  const auto window = window_of({writer.body().types(anchor.inputs), anchor.attributes});
  const WindowAxis& height = window[0];
  const WindowAxis& width = window[1];
  const int64_t groups = anchor.attributes["groups"].integer();
  const int64_t in_group = weight.shape[0] / groups;
  const int64_t stored_panel = panel_along(weight, 0);
  const int64_t panel = groups == 1 || (stored_panel > 0 && in_group % stored_panel == 0) ? stored_panel : 0;
  // Only a product's last vector can be partly idle, so a panel that may end within one is a product of its
  // own.
  const bool goes_by_panels = groups > 1 && panel % kMostLanes != 0;
  const int64_t filters = goes_by_panels ? panel : in_group;
  const int64_t parts = goes_by_panels ? in_group / panel : 1;
  const int64_t channels = weight.shape[1];
  const bool is_padded = height.before + height.after + width.before + width.after > 0;
  const bool is_pointwise = height.is_pointwise() && width.is_pointwise();

  Product product = product_of_operands(writer, anchor);
  product.shape.batches = groups * parts;
  product.shape.rows = rows;
  product.shape.columns = filters;
  product.shape.taps = height.taps * width.taps;
  product.shape.depth = channels;
  product.shape.panel = panel;
  product.shape.row_stride = is_pointwise ? input.strides()[3] : 0;
  if (const Attribute* padding = anchor.attributes.find("padding_value"))
    product.padding = padding->integer();
  product.left = [=, &writer, &builder, &anchor](const Index& batch, const Index& row, const Index& tap) {
    const Coordinates pixel = pixel_at(row);
    const Index y = input_position(height, pixel[1], tap / width.taps);
    const Index x = input_position(width, pixel[2], tap % width.taps);
    const Index start = writer.offset(anchor.inputs[0], {pixel[0], batch / parts * channels, y, x});
    if (!is_padded) return RowStart{start, builder.truth(true)};
    const Expr is_row_inside = builder.inside(y, height.input);
    return RowStart{start, is_row_inside & builder.inside(x, width.input)};
  };
  product.taps_in_line = width.taps;
  product.depth_stride = input.strides()[1];
  product.right = [=](const Index& batch, const Index& tap, const Index& channel, const Index& filter) {
    const auto place = [&](const Index& number) {
      return offset_of(weight, {number, channel, tap / width.taps, tap % width.taps});
    };
    // The idle lanes must not count on into the next panel, or a vector would be gathered.
    return goes_by_panels ? place(batch * filters) + (filter * weight.layout.interleave)
                          : place((batch * filters) + filter);
  };
  product.finish = [=, &writer, &anchor](const Index& batch, const Index& row, const Index& filter, Expr mask,
                                         Expr sum) {
    const Coordinates pixel = pixel_at(row);
    finish_convolution(writer, anchor, {{pixel[0], (batch * filters) + filter, pixel[1], pixel[2]}, mask},
                       sum);
  };
  return product;
}

}  // namespace spanlight::codegen
