// With few channels, finding the rows of each tap would take as long as multiplying them. So a line of such a
// convolution first copies the input that it reads, with its padding.
#include <algorithm>

#include "codegen/loops/operations.h"
#include "codegen/schedule/common/contraction.h"
#include "codegen/schedule/common/storage.h"
#include "codegen/schedule/common/sweep.h"
#include "codegen/schedule/cpu/lines.h"
#include "codegen/schedule/cpu/tiled_product.h"
#include "core/ops/window.h"

namespace spanlight::codegen {
namespace {

constexpr int64_t kFewChannels = 16;
/// A tile lies within one line, and short lines would leave many of them half empty.
constexpr int64_t kShortestLine = 16;
/// Enough work for a task, and little enough to copy.
constexpr int64_t kLongestPiece = 256;

using Window = std::array<WindowAxis, 2>;

/// What `pixels` neighbours in a line read. It keeps the input's order where that has its channels innermost.
TensorType band_of(const TensorType& input, const Window& window, int64_t pixels) {
  return {input.dtype,
          {1, input.shape[1], window[0].taps, ((pixels - 1) * window[1].stride) + window[1].reach()},
          input.strides()[1] < input.strides()[3] ? Layout::permuted({0, 2, 3, 1}) : Layout{}};
}

/// Has `product` read its left operand from a copy. `line` is the image, the line and the first pixel.
void copy_band(KernelWriter& writer, Value input, const Window& window, const Coordinates& line,
               int64_t lanes, Product& product) {
  ProgramBuilder& builder = writer.builder();
  const TensorType band = band_of(writer.type(input), window, product.shape.rows);
  const WindowAxis& width = window[1];
  const Expr copy = builder.allocate(buffer_for("band", AddressSpace::Private, band));
  const Dimensions dimensions = dimensions_of(band);
  const Sweep sweep = vector_sweeps(dimensions, lanes).at(dimensions.back().axis == 1 ? 1 : 0);
  sweep_in_order(builder, sweep, writer.point(Coordinates(4)), [&](const Point& point, const Index&) {
    const Index y = (line[1] * window[0].stride) + (point.at[2] * window[0].dilation) - window[0].before;
    const Index x = (line[2] * width.stride) + point.at[3] - width.before;
    const Expr has_line = point.mask & builder.inside(y, window[0].input);
    const Expr is_inside = has_line & builder.inside(x, width.input);
    const Expr stored =
        load(writer.address(input), writer.offset(input, {line[0], point.at[1], y, x}), is_inside);
    store(copy, offset_of(band, point.at),
          select(is_inside, stored, stored.like(static_cast<double>(product.padding))), point.mask);
  });
  product.left_data = [copy] { return copy; };
  product.shape.row_stride = band.strides()[3] * width.stride;
  product.depth_stride = band.strides()[1];
  product.left = [&builder, band, width](const Index&, const Index& pixel, const Index& tap) {
    const Index x = (pixel * width.stride) + (tap % width.taps * width.dilation);
    return RowStart{offset_of(band, {0, 0, tap / width.taps, x}), builder.truth(true)};
  };
}

void write_piece(KernelWriter& writer, const Node& anchor, const Target& target, const Index& image,
                 const Index& line, const Portion& pixels) {
  Product product = convolution_product(writer, anchor, pixels.most, [&](const Index& pixel) {
    return Coordinates{image, line, pixels.begin + pixel};
  });
  if (is_thin_convolution(writer.body(), anchor, target)) {
    copy_band(writer, anchor.inputs[0], window_of({writer.body().types(anchor.inputs), anchor.attributes}),
              {image, line, pixels.begin}, target.lanes(DType::Float32), product);
  }
  drop_extra_row(writer.builder(), pixels, product);
  write_product_in_task(writer.builder(), product, target);
}

}  // namespace

bool is_thin_convolution(const Graph& body, const Node& anchor, const Target& target) {
  const TensorType& input = body.type(anchor.inputs[0]);
  const Window window = window_of({body.types(anchor.inputs), anchor.attributes});
  return anchor.attributes["groups"].integer() == 1 && input.elements() > 0 &&
         input.shape[1] < kFewChannels && window[0].taps * window[1].taps > 1 &&
         window[1].output >= kShortestLine &&
         body.type(anchor.inputs[1]).bytes() +
                 band_of(input, window, std::min(window[1].output, kLongestPiece)).bytes() <=
             target.l2_bytes / 2;
}

WriteLine convolution_lines(KernelWriter& writer, const Node& anchor, const Strip& strip,
                            const Target& target) {
  Portion pixels(strip.width, 1, 0);
  pixels.begin += strip.first;
  pixels.end += strip.first;
  return [&writer, &anchor, pixels, target](const Index& image, const Index& line) {
    write_piece(writer, anchor, target, image, line, pixels);
  };
}

void write_thin_convolution(KernelWriter& writer, const Node& anchor, const Target& target) {
  const Shape& shape = anchor.type().shape;
  const Shape tasks{shape[0], shape[2], ceil_divide(shape[3], kLongestPiece)};
  writer.builder().describe(
      "Schedule: a matrix product for each line of the output, from a padded copy of the input");
  writer.builder().describe(
      cat("Tasks: ", element_count(tasks), ", each of ", ceil_divide(shape[3], tasks[2]), " pixels"));
  writer.builder().phase(element_count(tasks), [&](const Index& task) {
    const Coordinates digits = unflatten(task, tasks);
    write_piece(writer, anchor, target, digits[0], digits[1], {shape[3], tasks[2], digits[2]});
  });
}

}  // namespace spanlight::codegen
