#include "codegen/schedule/cpu/transposition.h"

#include "codegen/loops/operations.h"
#include "codegen/schedule/common/storage.h"

namespace spanlight::codegen {
namespace {

constexpr int64_t kWordBytes = 4;

class SquareWriter {
 public:
  SquareWriter(KernelWriter& writer, Value value, const Transposition& way)
      : writer_(&writer),
        builder_(&writer.builder()),
        value_(value),
        way_(&way),
        width_(way.lanes * way.interleave),
        square_(builder_->allocate(buffer_for(cat("square", builder_->program().buffers.size()),
                                              AddressSpace::Private,
                                              {writer.output_type().dtype, {way.lanes, width_}, {}}))) {}

  /// `read` and `written` count blocks along the two runs.
  void write(const Point& corner, const Index& read, const Index& written) const {
    with_block(way_->reading, read, [&](const Index& block, int64_t words) {
      const Point first = moved(corner, elements_read(), (block * width_) + lanes_of(words));
      compute_rows({first.at, builder_->less(builder_->lane(width_), words * way_->interleave)}, written);
    });
    std::vector<Expr> rows;
    for (int64_t row = 0; row < way_->lanes; ++row)
      rows.push_back(load_words(square_, row * width_, way_->lanes));
    rows = transposed(std::move(rows));
    for (int64_t row = 0; row < way_->lanes; ++row) store_words(square_, row * width_, rows[row]);
    with_block(way_->writing, written, [&](const Index& block, int64_t words) {
      const Point first = moved(corner, elements_written(), (block * width_) + lanes_of(words));
      store_rows({first.at, builder_->less(builder_->lane(width_), words * way_->interleave)}, read);
    });
  }

 private:
  Index lanes_of(int64_t words) const { return builder_->lane(width_, words * way_->interleave); }

  /// The runs, with the elements of a word as a last dimension.
  Dimensions elements_read() const {
    if (way_->interleave == 1) return way_->reading;
    return {{way_->reading.back().axis, count_of(way_->reading) * way_->interleave}};
  }
  Dimensions elements_written() const {
    Dimensions elements = way_->writing;
    if (way_->interleave > 1) elements.push_back({way_->reading.back().axis, way_->interleave});
    return elements;
  }

  /// A short last block gets code of its own, so that the others need no mask.
  void with_block(const Dimensions& run, const Index& block,
                  const std::function<void(const Index& block, int64_t words)>& body) const {
    const int64_t whole = count_of(run) / way_->lanes;
    builder_->branch(
        builder_->less(block, whole),
        [&] { body(as_index(builder_->value(block), {0, whole - 1}), way_->lanes); },
        [&] { body(whole, count_of(run) % way_->lanes); });
  }

  /// Visits the places along a run that lie in a block and below `end`, each with its row of the square.
  void for_each_row(const Index& block, int64_t end,
                    const std::function<void(const Index& place, const Index& slots)>& body) const {
    const Index first = block * way_->lanes;
    builder_->loop(
        first, builder_->minimum(first + way_->lanes, end),
        [&](const Index& place) { body(place, ((place - first) * width_) + builder_->lane(width_)); },
        std::min(way_->lanes, end));
  }

  void compute_rows(const Point& first, const Index& written) const {
    const TensorType& output = writer_->output_type();
    const auto compute = [&](const Point& point, const Index& slots) {
      store(square_, slots, narrow(writer_->element(value_, point), output.dtype));
    };
    for_each_row(written, count_of(way_->writing), [&](const Index& place, const Index& slots) {
      Point point = moved(first, way_->writing, place);
      if (output.layout.panel == 0) return compute(point, slots);
      // The last panel is padded with zeros.
      Index& column = point.at[output.layout.order.back()];
      const int64_t columns = output.shape[output.layout.order.back()];
      builder_->branch(
          builder_->less(column, columns),
          [&] {
            if (column.range().high >= columns) column = as_index(builder_->value(column), {0, columns - 1});
            compute(point, slots);
          },
          [&] { store(square_, slots, square_.like(0)); });
    });
  }

  void store_rows(const Point& first, const Index& read) const {
    const Value output = writer_->output();
    for_each_row(read, count_of(way_->reading), [&](const Index& place, const Index& slots) {
      store(writer_->address(output), writer_->offset(output, moved(first, way_->reading, place).at),
            load(square_, slots), first.mask);
    });
  }

  KernelWriter* writer_;
  ProgramBuilder* builder_;
  Value value_;
  const Transposition* way_;
  /// The elements in a row of the square.
  int64_t width_;
  Expr square_;
};

}  // namespace

std::vector<Transposition> transpositions_in_registers(const TensorType& output, int64_t lanes) {
  const Layout& layout = output.layout;
  if (size_of(output.dtype) * layout.interleave != kWordBytes) return {};
  std::vector<Transposition> ways = transpositions_of(output, lanes);
  // A vector may hold neither several panels, nor only a part of each word.
  std::erase_if(ways, [&](const Transposition& way) {
    const int64_t axis = way.reading.back().axis;
    return (layout.panel > 0 && axis == layout.order.back()) ||
           (layout.interleave > 1 && axis != layout.order.end()[-2]);
  });
  return ways;
}

void write_square(KernelWriter& writer, Value value, const Transposition& way, const Point& origin,
                  const Index& square) {
  const Coordinates digits = way.place_of(square);
  SquareWriter(writer, value, way).write(moved(origin, way.outer, digits[0]), digits[1], digits[2]);
}

void write_paired_rows(KernelWriter& writer, Value value, const Point& origin, int64_t lanes) {
  constexpr int kHalfWord = 16;
  ProgramBuilder& builder = writer.builder();
  const TensorType& type = writer.type(value);
  const int64_t columns = type.shape.back();
  const auto point_at = [&](const Index& row, const Index& column) {
    Point point{origin.at, builder.less(column, columns)};
    point.at.end()[-2] = row;
    point.at.back() = column;
    return point;
  };
  const auto bits_at = [&](const Point& point) {
    const Expr bits = cast(narrow(writer.element(value, point), type.dtype), DType::Int32);
    return select(point.mask, bits, bits.like(0));
  };
  builder.loop(0, type.shape.end()[-2] / 2, [&](const Index& pair) {
    builder.loop(
        0, ceil_divide(columns, type.layout.panel) * type.layout.panel / lanes, [&](const Index& vector) {
          const Index column = (vector * lanes) + builder.lane(lanes);
          const Expr low = bits_at(point_at(pair * 2, column));
          const Expr high = bits_at(point_at((pair * 2) + 1, column));
          store_words(writer.address(value), writer.offset(value, point_at(pair * 2, vector * lanes).at),
                      splat((low & low.like(0xffff)) | (high << kHalfWord), lanes));
        });
  });
}

}  // namespace spanlight::codegen
