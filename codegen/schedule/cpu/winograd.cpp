// The schedule of Winograd's convolution. A task transforms the input of a block of tiles, multiplies it at
// each point by some panels of the transformed filters, and transforms the sums back, all in its own memory.
// It finds the input transformed already where its thread's previous task had the same tiles.
#include "core/ops/winograd.h"

#include <algorithm>
#include <limits>

#include "codegen/loops/operations.h"
#include "codegen/schedule/common/contraction.h"
#include "codegen/schedule/common/formula_lowering.h"
#include "codegen/schedule/common/ranking.h"
#include "codegen/schedule/common/storage.h"
#include "codegen/schedule/cpu/schedules.h"
#include "codegen/schedule/cpu/tiled_product.h"
#include "codegen/schedule/cpu/winograd_completion.h"
#include "codegen/schedule/cpu/winograd_direct.h"
#include "codegen/schedule/cpu/winograd_transforms.h"
#include "core/ops/window.h"
#include "core/target/winograd_cost.h"

namespace spanlight::codegen {
namespace {

constexpr int64_t kElementBytes = sizeof(float);
/// Keeps the points of a tile out of one another's cache sets.
constexpr int64_t kPointPadding = 16;
/// For each thread.
constexpr int64_t kMostScratchBytes = int64_t{2} << 20U;
/// A tile's rounding error drowns its least pixel where all of it is so many times as large.
constexpr double kWidestRange = 1 << 14;
/// The large tile's output transform magnifies the rounding of the sums, so those go in short parts.
constexpr int64_t kChannelsInPart = 16;

/// Threads never run quite in step. So one waits at the end, or takes over tasks whose input it
/// must transform too.
constexpr double kIdleShareOfTask = 0.8;

/// How the tiles and the panels are shared among tasks.
struct Cut {
  int64_t row_blocks = 1;
  int64_t column_blocks = 1;
};

/// `whole` is all of a layer, with whole panels of filters.
double estimate_cycles(const WinogradWork& whole, int64_t tile, int64_t panel, const Cut& cut,
                       const Target& target) {
  WinogradWork task = whole;
  task.tiles = ceil_divide(whole.tiles, cut.row_blocks);
  task.filters = ceil_divide(whole.filters / panel, cut.column_blocks) * panel;
  if (task.scratch_elements() * kElementBytes > kMostScratchBytes && task.tiles > 1)
    return std::numeric_limits<double>::infinity();
  const int64_t turns = ceil_divide(cut.row_blocks * cut.column_blocks, target.threads);
  // Neighbouring kernels give each thread a band of lines. Where threads share tiles instead, about half of
  // the pixels move between cores.
  const bool shares_tiles = cut.column_blocks > 1 && cut.row_blocks % target.threads != 0;
  const int64_t crossing_bytes =
      shares_tiles ? task.tiles * tile * tile * (task.channels + task.filters) * kElementBytes / 2 : 0;
  const double row_block =
      input_cycles(task, target) + (static_cast<double>(crossing_bytes) / kCrossingBytesPerCycle);
  return (task_cycles(task, target) * (static_cast<double>(turns) + kIdleShareOfTask)) +
         (row_block * static_cast<double>(ceil_divide(turns, cut.column_blocks)));
}

Cut choose_cut(ProgramBuilder& builder, const WinogradWork& whole, int64_t tile, int64_t panel,
               const Target& target) {
  Ranking ranking;
  for (const int64_t row_blocks : block_counts(whole.tiles)) {
    for (const int64_t column_blocks : block_counts(whole.filters / panel))
      ranking.add({row_blocks, column_blocks},
                  estimate_cycles(whole, tile, panel, {row_blocks, column_blocks}, target));
  }
  const ScheduleChoice blocks = builder.choose("blocks", std::move(ranking).best());
  return {blocks[0], blocks[1]};
}

/// Scratch memory with one row of `width` elements for each tile of a block, at each point.
struct Points {
  Expr data;
  int64_t rows = 0;
  int64_t width = 0;

  int64_t point_stride() const { return (rows * width) + kPointPadding; }
  Index at(const Index& point, const Index& row, const Index& column) const {
    return (point * point_stride()) + (row * width) + column;
  }
};

/// What a task knows of its plain filters, which it reads only once a tile calls for that.
struct FilterSurvey {
  Variable is_done;
  Variable found_short;
};

class WinogradWriter {
 public:
  WinogradWriter(KernelWriter& writer, const Node& anchor, const Target& target)
      : writer_(&writer),
        builder_(&writer.builder()),
        anchor_(&anchor),
        target_(&target),
        tile_(winograd_tile(anchor.attributes)),
        side_(winograd_side(tile_)),
        lanes_(target.lanes(DType::Float32)),
        window_(window_of({writer.body().types(anchor.inputs), anchor.attributes})),
        grid_{anchor.type().shape[0], winograd_tiles(window_[0].output, tile_),
              winograd_tiles(window_[1].output, tile_)},
        channels_(transformed_type().shape[1]),
        filters_(transformed_type().shape[2]),
        direct_(writer, anchor, lanes_) {
    const int64_t panel = transformed_type().layout.panel;
    require(panel > 0 && panel % lanes_ == 0, "The transformed filters of ", builder_->program().name,
            " are not in panels");
    shape_ = {.batches = side_ * side_,
              .rows = element_count(grid_),
              .columns = ceil_divide(filters_, panel) * panel,
              .depth = channels_,
              .panel = panel,
              .row_stride = ceil_divide(channels_, lanes_) * lanes_};
    cut_ = choose_cut(*builder_, {shape_.batches, shape_.rows, channels_, shape_.columns, missing_points()},
                      tile_, panel, target);
    shape_.rows = ceil_divide(shape_.rows, cut_.row_blocks);
    blocking_ = choose_tiles(shape_, target);
    blocking_.streams = transformed_type().bytes() > target.l1_bytes;
    if (tile_ > 2) blocking_.sum_parts = ceil_divide(channels_, kChannelsInPart);
  }

  void write() {
    builder_->describe(cat("Schedule: Winograd F(", tile_, "×", tile_, ", 3×3), over ", element_count(grid_),
                           " tiles of the output"));
    builder_->describe(cat("Tasks: ", cut_.row_blocks * cut_.column_blocks, ", each of ", shape_.rows,
                           " tiles by ", ceil_divide(blocking_.panels, cut_.column_blocks) * shape_.panel,
                           " filters"));
    builder_->phase(cut_.row_blocks * cut_.column_blocks, [&](const Index& task) {
      const Index row_block = task / cut_.column_blocks;
      write_task({element_count(grid_), cut_.row_blocks, row_block},
                 {blocking_.panels, cut_.column_blocks, task % cut_.column_blocks},
                 builder_->inside(previous_task(*builder_, task) - (row_block * cut_.column_blocks),
                                  cut_.column_blocks));
    });
  }

 private:
  const TensorType& transformed_type() const { return writer_->type(anchor_->inputs.back()); }
  int64_t missing_points() const { return shape_.batches - transformed_type().shape[0]; }
  Index lanes_of(const Index& vector) const { return (vector * lanes_) + builder_->lane(lanes_); }

  Points allocate(const std::string& name, AddressSpace space, int64_t width) const {
    Points points{.rows = shape_.rows, .width = width};
    points.data = builder_->allocate({name, space, DType::Float32, shape_.batches * points.point_stride()});
    return points;
  }

  /// The image, and the first row and column of the output, of one tile.
  Coordinates corner_of(const Index& tile) const {
    const Coordinates place = unflatten(tile, grid_);
    return {place[0], place[1] * tile_, place[2] * tile_};
  }

  void write_task(const Portion& tiles, const Portion& panels, Expr has_inputs) {
    inputs_ = allocate("inputs", AddressSpace::Kept, shape_.row_stride);
    sums_ = allocate("products", AddressSpace::Private, panels.most * shape_.panel);
    // A short block also takes the first tile of the next, so that no row of a product is left unset.
    builder_->branch(!has_inputs, [&] {
      builder_->loop(0, shape_.rows,
                     [&](const Index& row) { transform_input(corner_of(tiles.begin + row), row); });
    });
    missing_points() > 0 ? complete_and_multiply(panels) : multiply(panels);
    const FilterSurvey survey{Variable(builder_->truth(false), 1), Variable(builder_->truth(false), 1)};
    const auto finish_tile = [&](const Index& tile) {
      const Coordinates corner = corner_of(tile);
      const Expr is_sound = transform_output(corner, tile - tiles.begin, panels);
      const Expr is_exact = has_exact_sums(corner, panels, survey);
      builder_->branch(is_exact | !is_sound, [&] {
        for_each_vector(panels, [&](const Index& filter, const Index&) { direct_.convolve(corner, filter); });
      });
    };
    builder_->loop(tiles.begin, tiles.end, finish_tile, tiles.most);
  }

  void multiply(const Portion& panels) const {
    builder_->describe(describe_tile(blocking_));
    builder_->loop(0, shape_.batches, [&](const Index& point) {
      write_product_block(
          *builder_, product_from(panels.begin), blocking_,
          {point, {blocking_.tiles, 1, 0}, panels, (point + 1) % shape_.batches, panels.begin});
    });
  }

  /// Each block of channels adds to the sums, so they start at zero.
  void complete_and_multiply(const Portion& panels) const {
    builder_->loop(0, ceil_divide(shape_.batches * sums_.point_stride(), lanes_), [&](const Index& vector) {
      store(sums_.data, lanes_of(vector), builder_->real(0, DType::Float32));
    });
    write_completed_products(*builder_, product_from(panels.begin), *target_, panels);
  }

  Product product_from(const Index& first_panel) const {
    return {
        .shape = shape_,
        .left_data = [this] { return inputs_.data; },
        .right_data = [this] { return writer_->address(anchor_->inputs.back()); },
        .left = [this](const Index& point, const Index& row,
                       const Index&) { return RowStart{inputs_.at(point, row, 0), builder_->truth(true)}; },
        .right = [this](
                     const Index& point, const Index&, const Index& channel,
                     const Index& filter) { return offset_of(transformed_type(), {point, channel, filter}); },
        .finish =
            [this, first_panel](const Index& point, const Index& row, const Index& filter, Expr, Expr sum) {
              const Index place = sums_.at(point, row, filter - (first_panel * shape_.panel));
              store(sums_.data, place, missing_points() > 0 ? load(sums_.data, place) + sum : sum);
            },
        .has_short_finish = true};
  }

  void transform_input(const Coordinates& corner, const Index& row) const {
    const int64_t stride = writer_->type(anchor_->inputs[0]).strides()[1];
    const int64_t vectors = ceil_divide(channels_, lanes_);
    builder_->loop(0, side_, [&](const Index& y) {
      std::vector<Expr> pixels;
      for (int64_t x = 0; x < side_; ++x) pixels.push_back(direct_.input_pixel(corner, y, x));
      builder_->loop(0, vectors, [&](const Index& vector) {
        const Index channel = lanes_of(vector);
        std::vector<Expr> line;
        for (const Expr pixel : pixels)
          line.push_back(load(pixel, channel * stride, builder_->less(channel, channels_)));
        store_line(inputs_, inputs_.at(y * side_, row, channel), 1, winograd_points(line));
      });
    });
    builder_->loop(0, side_, [&](const Index& x) {
      builder_->loop(0, vectors, [&](const Index& vector) {
        const Index first = inputs_.at(x, row, lanes_of(vector));
        store_line(inputs_, first, side_, winograd_points(load_line(inputs_, first, side_)));
      });
    });
  }

  /// One row or column of a tile's points, which are `step` points apart.
  std::vector<Expr> load_line(const Points& points, const Index& first, int64_t step) const {
    std::vector<Expr> line;
    for (int64_t index = 0; index < side_; ++index)
      line.push_back(load(points.data, first + (index * step * points.point_stride())));
    return line;
  }

  static void store_line(const Points& points, const Index& first, int64_t step,
                         const std::vector<Expr>& line) {
    for (int64_t index = 0; index < std::ssize(line); ++index)
      store(points.data, first + (index * step * points.point_stride()), line[index]);
  }

  using FilterBody = std::function<void(const Index& filter, const Index& in_block)>;

  void for_each_vector(const Portion& panels, const FilterBody& body) const {
    const Index first = panels.begin * blocking_.tile_vectors;
    builder_->loop(
        first, builder_->minimum(panels.end * blocking_.tile_vectors, ceil_divide(filters_, lanes_)),
        [&](const Index& vector) { body(lanes_of(vector), lanes_of(vector - first)); },
        panels.most * blocking_.tile_vectors);
  }

  /// Tells whether the results can stand. The transforms spread a NaN, an infinity and rounding error over a
  /// tile, and so over pixels that should be zero or far smaller than the others.
  Expr transform_output(const Coordinates& corner, const Index& row, const Portion& panels) const {
    builder_->loop(0, side_, [&](const Index& x) {
      for_each_vector(panels, [&](const Index&, const Index& in_block) {
        const Index first = sums_.at(x, row, in_block);
        store_line(sums_, first, side_, winograd_outputs(load_line(sums_, first, side_)));
      });
    });
    const Expr zero = builder_->real(0, DType::Float32);
    const Expr infinity = zero.like(std::numeric_limits<double>::infinity());
    // A pixel's size is the sum of its magnitudes.
    const Variable total(zero, 1);
    const Variable least(infinity, 1);
    builder_->loop(0, direct_.outputs_along(0, corner), [&](const Index& y) {
      const std::vector<Variable> sizes = finish_line(corner, row, panels, y);
      for (int64_t x = 0; x < tile_; ++x) {
        const Expr size = combine_lanes(Primitive::Add, sizes[x].get());
        total.set(total.get() + size);
        const Expr is_least = builder_->less(corner[2] + x, window_[1].output) & (size < least.get());
        least.set(select(is_least, size, least.get()));
      }
    });
    return equal(total.get(), zero) | (total.get() < least.get() * zero.like(kWidestRange));
  }

  /// Gives the sum of each pixel's magnitudes.
  std::vector<Variable> finish_line(const Coordinates& corner, const Index& row, const Portion& panels,
                                    const Index& y) const {
    std::vector<Variable> sizes;
    for (int64_t x = 0; x < tile_; ++x) sizes.emplace_back(builder_->real(0, DType::Float32), lanes_);
    for_each_vector(panels, [&](const Index& filter, const Index& in_block) {
      const std::vector<Expr> outputs =
          winograd_outputs(load_line(sums_, sums_.at(y * side_, row, in_block), 1));
      for (int64_t x = 0; x < tile_; ++x) {
        sizes[x].set(sizes[x].get() + apply(Opcode::Abs, {outputs[x]}));
        const Point point{{corner[0], filter, corner[1] + y, corner[2] + x},
                          builder_->less(filter, filters_)};
        builder_->branch(builder_->less(point.at[3], window_[1].output),
                         [&] { finish_convolution(*writer_, *anchor_, point, outputs[x]); });
      }
    });
    return sizes;
  }

  /// Whether the direct way may round nothing in this tile, as with whole numbers.
  Expr has_exact_sums(const Coordinates& corner, const Portion& panels, const FilterSurvey& survey) const {
    const Expr has_short_inputs = direct_.has_short_inputs(corner);
    builder_->branch(has_short_inputs & !survey.is_done.get(), [&] {
      for_each_vector(panels, [&](const Index& filter, const Index&) {
        const Expr is_short = direct_.has_short_filter(filter);
        survey.found_short.set(survey.found_short.get() | is_short);
      });
      survey.is_done.set(builder_->truth(true));
    });
    return has_short_inputs & survey.found_short.get();
  }

  KernelWriter* writer_;
  ProgramBuilder* builder_;
  const Node* anchor_;
  const Target* target_;
  int64_t tile_;
  int64_t side_;
  int64_t lanes_;
  std::array<WindowAxis, 2> window_;
  /// Images, and tiles down and across.
  Shape grid_;
  int64_t channels_;
  int64_t filters_;
  DirectTiles direct_;
  /// The products of one block of tiles, with whole panels.
  ProductShape shape_;
  Cut cut_;
  Blocking blocking_;
  Points inputs_;
  Points sums_;
};

}  // namespace

LoopProgram schedule_winograd(const KernelSource& source, const Node& anchor, const Target& target) {
  KernelWriter writer(source);
  WinogradWriter(writer, anchor, target).write();
  return writer.builder().finish();
}

}  // namespace spanlight::codegen
