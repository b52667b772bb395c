// Pooling over one to three axes, with fixed and adaptive windows.
#include <algorithm>

#include "importer/aten/converter.h"
#include "importer/aten/layers.h"

namespace spanlight::aten {
namespace {

/// Each list has one number a pooled axis.
struct Pool {
  Shape kernel;
  Shape stride;
  Shape padding;
  Shape dilation;
  bool ceil_mode = false;

  int64_t axes() const { return std::ssize(kernel); }
};

Pool read_pool(OpCall& call, int64_t axes) {
  const Shape kernel = call.per_axis("kernel_size", axes);
  return {kernel, call.per_axis("stride", axes, kernel), call.per_axis("padding", axes, {0}),
          call.per_axis("dilation", axes, {1}), call.flag("ceil_mode")};
}

/// One of the IR's pools over the last one or two axes.
Term pool_images(OpName name, const Term& x, const Pool& pool, Attributes attributes = {}) {
  const int64_t axes = pool.axes();
  const auto in_2d = [&](const Shape& list, int64_t neutral) {
    return joined(Shape(2 - axes, neutral), list);
  };
  attributes.set("kernel", in_2d(pool.kernel, 1));
  attributes.set("stride", in_2d(pool.stride, 1));
  attributes.set("padding", joined(in_2d(pool.padding, 0), in_2d(pool.padding, 0)));
  attributes.set("dilation", in_2d(pool.dilation, 1));
  attributes.set("ceil_mode", pool.ceil_mode);
  const Shape lead = part_of(x.shape(), 0, std::max<int64_t>(x.rank() - axes, 0));
  const Shape images = joined(lead.size() == 2 ? lead : Shape{1, element_count(lead)},
                              in_2d(part_of(x.shape(), x.rank() - axes), 1));
  const Term pooled = op(name, {x.reshape(images)}, std::move(attributes));
  return pooled.reshape(joined(lead, part_of(pooled.shape(), 4 - axes)));
}

/// The windows along one axis, each as [windows, taps].
struct AxisWindows {
  Term position;
  /// Whether a tap belongs to its window, and whether it counts towards an average.
  Term is_inside;
  Term is_counted;
};

AxisWindows fixed_windows(const Term& x, const Pool& pool, int64_t axis, bool counts_padding) {
  const int64_t size = x.size(axis - pool.axes());
  const int64_t stride = pool.stride[axis];
  const int64_t padding = pool.padding[axis];
  const int64_t room = size + (2 * padding) - (pool.dilation[axis] * (pool.kernel[axis] - 1)) - 1 +
                       (pool.ceil_mode ? stride - 1 : 0);
  require(stride > 0 && room >= 0, "its window does not fit ", x.shape());
  int64_t count = (room / stride) + 1;
  if (pool.ceil_mode && (count - 1) * stride >= size + padding) --count;
  const Term position = window_positions(x.builder(), count, stride, pool.kernel[axis], pool.dilation[axis]) -
                        static_cast<double>(padding);
  const Term is_inside = op("and", {position > -1, position < static_cast<double>(size)});
  return {position, is_inside, counts_padding ? position < static_cast<double>(size + padding) : is_inside};
}

AxisWindows adaptive_windows(Builder& builder, int64_t size, int64_t count) {
  require(count > 0, "its result is empty");
  const Term scaled = iota(builder, count).unsqueeze(1) * static_cast<double>(size);
  const Term start = scaled / static_cast<double>(count);
  const Term end = (scaled + static_cast<double>(size + count - 1)) / static_cast<double>(count);
  const Term position = start + iota(builder, std::min(size, (size / count) + 2));
  const Term is_inside = position < end;
  return {position, is_inside, is_inside};
}

/// Pools by gathering every window: the last axes of its tensors are [windows..., taps...].
class Windows {
 public:
  Windows(const Term& x, std::vector<AxisWindows> axes)
      : x_(x), axes_(std::move(axes)), count_(std::ssize(axes_)) {
    for (int64_t axis = 0; axis < count_; ++axis) {
      const auto last = static_cast<double>(x.size(axis - count_) - 1);
      positions_.push_back(spread(clamp(axes_[axis].position, 0, last), axis));
    }
  }

  Term average(std::optional<int64_t> divisor) const {
    const Term total = taps(x_.widened(), 0).reduce("sum", tap_axes());
    if (divisor) return (total / static_cast<double>(*divisor)).to(x_.dtype());
    return (total / all_of(&AxisWindows::is_counted).to(total.dtype()).reduce("sum", tap_axes()))
        .to(x_.dtype());
  }

  /// The maxima, and their positions counted over the pooled axes.
  Results maximum() const {
    decline_if(!is_float(x_.dtype()), "it pools integers");
    const Term values = taps(x_, -kInfinity);
    const Term peak = values.reduce("max", tap_axes(), true);
    const Term is_peak =
        op("and", {op("or", {op("eq", {values, peak}), is_nan(values)}), all_of(&AxisWindows::is_inside)});
    Term flat = positions_[0];
    for (int64_t axis = 1; axis < count_; ++axis)
      flat = flat * static_cast<double>(x_.size(axis - count_)) + positions_[axis];
    const Term first = where(is_peak, flat, static_cast<double>(x_.elements())).reduce("min", tap_axes());
    return {peak.reshape(first.shape()), first};
  }

 private:
  Term spread(const Term& along_one, int64_t axis) const {
    Shape shape(2 * count_, 1);
    shape[axis] = along_one.size(0);
    shape[count_ + axis] = along_one.size(1);
    return along_one.reshape(shape);
  }

  Term all_of(Term AxisWindows::* test) const {
    Term result = spread(axes_[0].*test, 0);
    for (int64_t axis = 1; axis < count_; ++axis) result = result & spread(axes_[axis].*test, axis);
    return result;
  }

  Term taps(const Term& x, double outside) const {
    const Term is_inside = all_of(&AxisWindows::is_inside);
    return where(is_inside, x.gather(positions_, -count_), outside);
  }

  Axes tap_axes() const {
    Axes axes;
    for (int64_t axis = -count_; axis < 0; ++axis) axes.push_back(axis);
    return axes;
  }

  Term x_;
  std::vector<AxisWindows> axes_;
  int64_t count_;
  std::vector<Term> positions_;
};

Windows windows_of(const Term& x, const Pool& pool, bool counts_padding = false) {
  std::vector<AxisWindows> axes;
  for (int64_t axis = 0; axis < pool.axes(); ++axis)
    axes.push_back(fixed_windows(x, pool, axis, counts_padding));
  return {x, axes};
}

Windows windows_of(const Term& x, const Shape& counts) {
  std::vector<AxisWindows> axes;
  for (int64_t back = std::ssize(counts); back > 0; --back)
    axes.push_back(adaptive_windows(x.builder(), x.size(-back), counts.end()[-back]));
  return {x, axes};
}

/// The fixed windows that adaptive ones are, where the sizes divide.
std::optional<Pool> even_pool(const Term& x, const Shape& counts) {
  Shape kernel = part_of(x.shape(), x.rank() - std::ssize(counts));
  for (size_t axis = 0; axis < counts.size(); ++axis) {
    if (counts.size() > 2 || counts[axis] <= 0 || kernel[axis] % counts[axis] != 0) return std::nullopt;
    kernel[axis] /= counts[axis];
  }
  return Pool{kernel, kernel, Shape(counts.size(), 0), Shape(counts.size(), 1)};
}

Results max_pool(OpCall& call, int64_t axes) {
  const Pool pool = read_pool(call, axes);
  if (axes < 3 && !call.wants(1)) return pool_images("max_pool2d", call.self(), pool);
  return windows_of(call.self(), pool).maximum();
}

Results average_pool(OpCall& call, int64_t axes) {
  const Pool pool = read_pool(call, axes);
  const bool counts_padding = call.flag("count_include_pad", true);
  const auto divisor =
      call.has("divisor_override") ? std::optional(call.integer("divisor_override")) : std::nullopt;
  if (axes == 3) return windows_of(call.self(), pool, counts_padding).average(divisor);
  Attributes attributes{{"count_padding", counts_padding}};
  if (divisor) attributes.set("divisor", *divisor);
  return pool_images("avg_pool2d", call.self(), pool, attributes);
}

Results adaptive_average(OpCall& call, int64_t axes) {
  const Term x = call.self();
  const Shape counts = call.per_axis("output_size", axes);
  if (counts == part_of(x.shape(), x.rank() - axes)) return x;
  if (counts == Shape(axes, 1)) return x.reduce("mean", axes_between(x.rank() - axes, x.rank()), true);
  const std::optional<Pool> pool = even_pool(x, counts);
  return pool ? pool_images("avg_pool2d", x, *pool, {{"count_padding", true}})
              : windows_of(x, counts).average({});
}

Results adaptive_maximum(OpCall& call, int64_t axes) {
  const Term x = call.self();
  const Shape counts = call.per_axis("output_size", axes);
  if (call.wants(1)) return windows_of(x, counts).maximum();
  if (counts == Shape(axes, 1)) return x.reduce("max", axes_between(x.rank() - axes, x.rank()), true);
  const std::optional<Pool> pool = even_pool(x, counts);
  return pool ? pool_images("max_pool2d", x, *pool) : windows_of(x, counts).maximum();
}

Results unpool(OpCall& call, int64_t axes) {
  const Term x = call.self();
  const Shape size = call.per_axis("output_size", axes);
  const Shape lead = part_of(x.shape(), 0, std::max<int64_t>(x.rank() - axes, 0));
  const Shape planes{element_count(lead), element_count(part_of(x.shape(), x.rank() - axes))};
  const Term indices = call.tensor("indices").reshape(planes);
  const Term empty = x.filled(0, {planes[0], element_count(size)});
  return scatter(empty, x.reshape(planes), {{indices.positions(0), indices}}, "replace")
      .reshape(joined(lead, size));
}

Converter over(int64_t axes, const char* names, Results (*pool)(OpCall&, int64_t)) {
  return Converter::of(names, [=](OpCall& call) { return pool(call, axes); });
}

}  // namespace

void add_pooling(ConverterTable& table) {
  table.add(Gives::CopyInOrder, {
                                    over(1, "max_pool1d max_pool1d_with_indices", max_pool),
                                    over(2, "max_pool2d max_pool2d_with_indices", max_pool),
                                    over(3, "max_pool3d max_pool3d_with_indices", max_pool),
                                    over(2, "max_unpool2d", unpool),
                                    over(3, "max_unpool3d", unpool),
                                    over(1, "avg_pool1d", average_pool),
                                    over(2, "avg_pool2d", average_pool),
                                    over(3, "avg_pool3d", average_pool),
                                    over(1, "adaptive_avg_pool1d", adaptive_average),
                                    over(2, "adaptive_avg_pool2d _adaptive_avg_pool2d", adaptive_average),
                                    over(3, "adaptive_avg_pool3d _adaptive_avg_pool3d", adaptive_average),
                                    over(1, "adaptive_max_pool1d", adaptive_maximum),
                                    over(2, "adaptive_max_pool2d", adaptive_maximum),
                                    over(3, "adaptive_max_pool3d", adaptive_maximum),
                                });
}

}  // namespace spanlight::aten
