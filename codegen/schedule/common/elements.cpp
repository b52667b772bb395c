#include "codegen/schedule/common/elements.h"

#include "codegen/loops/operations.h"
#include "codegen/schedule/common/formula_lowering.h"

namespace spanlight::codegen {
namespace {

Expr merged(const std::string& how, Expr old, Expr update) {
  if (how == "add") return combine(Primitive::Add, old, update);
  if (how == "mul") return combine(Primitive::Multiply, old, update);
  if (how == "min") return minimum(old, update);
  return how == "max" ? maximum(old, update) : update;
}

}  // namespace

void write_map_element(KernelWriter& writer, Value value, const Point& point) {
  const TensorType& output = writer.output_type();
  const int64_t axis = output.layout.panel > 0 ? output.layout.order.back() : -1;
  if (axis < 0 || point.at[axis].range().high < output.shape[axis]) {
    return writer.store_output(point, writer.element(value, point));
  }
  ProgramBuilder& builder = writer.builder();
  const Index& place = point.at[axis];
  const int64_t size = output.shape[axis];
  // `known` equals `place` wherever that is no padding, and its narrower range lets reshapes simplify.
  const auto write = [&](const Index& known, Expr is_data) {
    Point source{point.at, point.mask & is_data};
    source.at[axis] = known;
    const Expr element = writer.element(value, source);
    writer.store_output(point, select(is_data, element, element.like(0)));
  };
  const auto write_masked = [&] {
    // A scalar whose range lies within its buffer is loaded without its mask.
    const Index known =
        place.varies() ? as_index(builder.value(place), {0, size - 1}) : builder.minimum(place, size - 1);
    write(known, builder.less(place, size));
  };
  const Index lane = place.varying_part();
  const int64_t lanes = lane.range().high + 1;
  if (lanes == 1 || size < lanes || !((place - lane) % lanes == 0)) return write_masked();
  // Only the last vectors need masks, which make a gather many times slower.
  const Index vector = (place - lane) / lanes;
  builder.branch(
      builder.less(vector, size / lanes),
      [&] {
        write((as_index(builder.value(vector), {0, (size / lanes) - 1}) * lanes) + lane, builder.truth(true));
      },
      write_masked);
}

Shape updates_shape(const Graph& body, const Node& scatter) {
  const Shape& whole = scatter.type().shape;
  const auto first = whole.begin() + scatter.attributes["axis"].integer();
  Shape shape;
  for (size_t index = 2; index < scatter.inputs.size(); ++index) {
    shape = broadcast_shapes(shape, body.type(scatter.inputs[index]).shape);
  }
  shape.insert(shape.begin(), whole.begin(), first);
  shape.insert(shape.end(), first + (std::ssize(scatter.inputs) - 2), whole.end());
  return shape;
}

void write_update(KernelWriter& writer, const Node& scatter, const Point& point) {
  const Value updates = scatter.inputs[1];
  const Point place = writer.indexed(scatter, 2, point);
  const Expr update = writer.element(updates, broadcast_source(point, writer.type(updates).shape));
  writer.store_output(place, merged(scatter.attributes["combine"].text(), writer.load_output(place), update));
}

}  // namespace spanlight::codegen
