#include "codegen/schedule/common/window_tile.h"

#include "codegen/loops/operations.h"
#include "codegen/schedule/common/formula_lowering.h"
#include "core/ops/conv3d.h"
#include "core/ops/window.h"

namespace spanlight::codegen {
namespace {

constexpr int64_t kMostUnrolledTaps = 11;
constexpr int64_t kMostUnbranchedTaps = 49;

/// One weight of a filter.
struct Tap {
  /// Its channel within the group.
  Index member;
  Index y;
  Index x;
  /// Only a conv3d has several planes.
  Index z;
};

/// The taps [first, end) of one output.
struct Taps {
  Index first;
  Index end;
};

/// The taps of output `output` that read within [low, high).
Taps taps_within(ProgramBuilder& builder, const WindowAxis& axis, const Index& output, int64_t low,
                 int64_t high) {
  const Index origin = input_position(axis, output, 0);
  const auto first_from = [&](int64_t limit) {
    return (Index(limit + axis.dilation - 1) - origin) / axis.dilation;
  };
  return {builder.maximum(first_from(low), 0), builder.minimum(first_from(high), axis.taps)};
}

int64_t pixels_in_vector(const Point& first, int64_t lanes) { return first.at[3].varies() ? lanes : 1; }

class WindowTile {
 public:
  WindowTile(KernelWriter& writer, const Node& anchor, const Signature& use)
      : writer_(&writer),
        builder_(&writer.builder()),
        anchor_(&anchor),
        dtype_(compute_type(anchor.type().dtype)),
        channels_(anchor.type().shape[1]),
        group_(anchor.inputs.size() > 1 ? use.operands[0].shape[1] / anchor.attributes["groups"].integer()
                                        : 1),
        depth_(depth_of(use)),
        height_(window_of(use)[0]),
        width_(window_of(use)[1]) {}

  void write(const Point& first, int64_t pixels, int64_t lanes) const {
    std::vector<Variable> totals;
    for (int64_t pixel = 0; pixel < pixels; ++pixel) totals.emplace_back(initial(first), lanes);
    if (is_unbranched()) {
      add_all_taps(first, totals.front());
    } else {
      add_planes(first, lanes, totals);
    }
    Point point = first;
    for (const Variable& total : totals) {
      const Expr exists = builder_->less(point.at[3], width_.output);
      if (point.at[3].varies()) point.mask = exists;
      builder_->branch(any(exists), [&] {
        writer_->finish_element(*anchor_, point,
                                anchor_->is("avg_pool2d") ? total.get() / divisor(point) : total.get());
      });
      point.at[3] += pixels_in_vector(first, lanes);
    }
  }

 private:
  /// A GPU waits long for a load, and only those without a branch between them are on their way together.
  bool is_unbranched() const {
    return builder_->is_in_launch() && group_ == 1 && !anchor_->is(kConv3d) &&
           height_.taps * width_.taps <= kMostUnbranchedTaps;
  }

  /// A tap in the padding reads the nearest pixel instead, and drops it.
  void add_all_taps(const Point& point, const Variable& total) const {
    const auto nearest = [&](const WindowAxis& axis, const Index& at) {
      return builder_->maximum(builder_->minimum(at, axis.input - 1), 0);
    };
    const Index channel = point.at[1] / (channels_ / writer_->type(anchor_->inputs[0]).shape[1]);
    for (int64_t tap_y = 0; tap_y < height_.taps; ++tap_y) {
      for (int64_t tap_x = 0; tap_x < width_.taps; ++tap_x) {
        const Index y = input_position(height_, point.at[2], tap_y);
        const Index x = input_position(width_, point.at[3], tap_x);
        const Point source{{point.at[0], channel, nearest(height_, y), nearest(width_, x)}, point.mask};
        const Expr is_inside = builder_->inside(y, height_.input) & builder_->inside(x, width_.input);
        const Expr old = total.get();
        total.set(select(
            is_inside,
            added(old, cast(writer_->element(anchor_->inputs[0], source), dtype_), point, {0, tap_y, tap_x}),
            old));
      }
    }
  }

  Expr added(Expr total, Expr x, const Point& point, const Tap& tap) const {
    return anchor_->inputs.size() > 1 ? multiply_add(x, weight_of(point, tap), total)
                                      : combine(reduction(), total, x);
  }

  void add_planes(const Point& first, int64_t lanes, const std::vector<Variable>& totals) const {
    const Index plane = first.at[0] % depth_.output;
    const Taps planes = taps_within(*builder_, depth_, plane, 0, depth_.input);
    builder_->loop(planes.first, planes.end, [&](const Index& tap_z) {
      Point source = first;
      source.at[0] = (first.at[0] / depth_.output * depth_.input) + input_position(depth_, plane, tap_z);
      add_lines(source, tap_z, lanes, totals);
    });
    if (!multiplies_padding()) return;
    const auto add_padded_plane = [&](const Index& tap_z) {
      add_padded_lines(first, tap_z, {0, height_.taps}, totals);
    };
    builder_->loop(0, builder_->minimum(planes.first, depth_.taps), add_padded_plane);
    builder_->loop(builder_->maximum(planes.end, 0), depth_.taps, add_padded_plane);
  }

  /// `first` lies in the plane of the input that `tap_z` reads.
  void add_lines(const Point& first, const Index& tap_z, int64_t lanes,
                 const std::vector<Variable>& totals) const {
    const Taps rows = taps_within(*builder_, height_, first.at[2], 0, height_.input);
    builder_->loop(rows.first, rows.end, [&](const Index& tap_y) {
      const auto add_line = [&](const Index& member) {
        const auto add_column = [&](const Index& tap_x) {
          add_tap(first, {member, tap_y, tap_x, tap_z}, lanes, totals);
        };
        if (width_.taps > kMostUnrolledTaps) return builder_->loop(0, width_.taps, add_column);
        for (int64_t tap_x = 0; tap_x < width_.taps; ++tap_x) add_column(tap_x);
      };
      if (group_ > 1 && group_ >= lanes) return builder_->loop(0, group_, add_line);
      for (int64_t member = 0; member < group_; ++member) add_line(member);
    });
    if (multiplies_padding()) {
      add_padded_lines(first, tap_z, {0, builder_->minimum(rows.first, height_.taps)}, totals);
      add_padded_lines(first, tap_z, {builder_->maximum(rows.end, 0), height_.taps}, totals);
    }
  }

  Primitive reduction() const { return anchor_->is("max_pool2d") ? Primitive::Max : Primitive::Add; }

  Expr initial(const Point& point) const {
    if (anchor_->inputs.size() < 3) return identity_of(*builder_, reduction(), dtype_);
    return writer_->element(anchor_->inputs[2], {{point.at[1]}, point.mask});
  }

  /// In PyTorch, groups and 3-D convolutions do, which makes a NaN of a weight that is not finite.
  bool multiplies_padding() const { return group_ > 1 || anchor_->is(kConv3d); }

  void add_padded_lines(const Point& first, const Index& tap_z, const Taps& lines,
                        const std::vector<Variable>& totals) const {
    builder_->loop(lines.first, lines.end, [&](const Index& tap_y) {
      const Expr total = totals.front().get();
      const Variable zero_or_nan(total.like(0), total.lanes());
      builder_->loop(0, width_.taps, [&](const Index& tap_x) {
        builder_->loop(0, group_, [&](const Index& member) {
          const Expr weight = weight_of(first, {member, tap_y, tap_x, tap_z});
          zero_or_nan.set(multiply_add(weight.like(0), weight, zero_or_nan.get()));
        });
      });
      for (const Variable& each : totals) each.set(each.get() + zero_or_nan.get());
    });
  }

  Expr weight_of(const Point& point, const Tap& tap) const {
    const Coordinates at = anchor_->is(kConv3d)
                               ? Coordinates{(tap.z * group_) + tap.member, point.at[1], tap.y, tap.x}
                               : Coordinates{point.at[1], tap.member, tap.y, tap.x};
    return cast(writer_->element(anchor_->inputs[1], {at, point.mask}), dtype_);
  }

  /// A vector that holds several groups loads all their channels, and gives each group its own member.
  void add_tap(const Point& first, const Tap& tap, int64_t lanes, const std::vector<Variable>& totals) const {
    const bool spreads = group_ > 1 && group_ < lanes;
    const bool has_weight = anchor_->inputs.size() > 1;
    const Expr weight = has_weight ? weight_of(first, tap) : Expr();
    Coordinates at = first.at;
    // A depthwise convolution may have several filters for each channel.
    const int64_t filters_in_group = channels_ / (writer_->type(anchor_->inputs[0]).shape[1] / group_);
    if (!spreads) at[1] = (at[1] / filters_in_group * group_) + tap.member;
    at[2] = input_position(height_, at[2], tap.y);
    at[3] = input_position(width_, at[3], tap.x);
    for (const Variable& total : totals) {
      const Expr is_inside = builder_->inside(at[3], width_.input);
      // A group that fills the vector is never cut off by the last channel.
      const Expr mask = lanes > 1 && group_ >= lanes ? is_inside : first.mask & is_inside;
      const Expr loaded = cast(writer_->element(anchor_->inputs[0], {at, mask}), dtype_);
      const Expr x = spreads ? spread(loaded, group_, tap.member.constant()) : loaded;
      const Expr old = total.get();
      if (multiplies_padding()) {
        total.set(multiply_add(select(is_inside, x, x.like(0)), weight, old));
      } else {
        total.set(
            select(is_inside, has_weight ? multiply_add(x, weight, old) : combine(reduction(), old, x), old));
      }
      at[3] += width_.stride * pixels_in_vector(first, lanes);
    }
  }

  Expr divisor(const Point& point) const {
    const Attribute* given = anchor_->attributes.find("divisor");
    if (given != nullptr && !given->is_none()) return builder_->real(given->number(), dtype_);
    const bool counts_padding = anchor_->attributes["count_padding"].flag();
    const auto count = [&](const WindowAxis& axis, const Index& output) {
      const Taps taps = counts_padding
                            ? taps_within(*builder_, axis, output, -axis.before, axis.input + axis.after)
                            : taps_within(*builder_, axis, output, 0, axis.input);
      return builder_->value(taps.end - taps.first);
    };
    const Expr rows = count(height_, point.at[2]);
    return cast(rows * count(width_, point.at[3]), dtype_);
  }

  KernelWriter* writer_;
  ProgramBuilder* builder_;
  const Node* anchor_;
  DType dtype_;
  int64_t channels_;
  /// The channels that each result reads.
  int64_t group_;
  WindowAxis depth_;
  WindowAxis height_;
  WindowAxis width_;
};

}  // namespace

void write_window_tile(KernelWriter& writer, const Node& anchor, const Point& first, int64_t pixels,
                       int64_t lanes) {
  WindowTile(writer, anchor, {writer.body().types(anchor.inputs), anchor.attributes})
      .write(first, pixels, lanes);
}

}  // namespace spanlight::codegen
