// The schedule of argsort. Each element becomes an integer key of the same order, and a task sorts keys.
//
// A task that gives only some places of a row, as in topk and kthvalue, sorts only the keys that may belong
// there. A sorted sample of the row gives two bounds, with a margin around the places:
//
//     the sample, sorted    . . . . . low . . [ the places ] . . high . . . . .
//     the row               counted   |<------- kept and sorted ---->|  dropped
//
// The counts show whether the bounds held, and in the rare case that they did not, all keys are kept. Threads
// share a long row in the same way: each takes a part of its places.
//
// For the first few places, the sample is the least key in each lane of a few vectors. Its k-th is never
// before the row's k-th, and seldom far behind it.
#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <optional>

#include "codegen/schedule/common/rows.h"
#include "codegen/schedule/common/sweep.h"
#include "codegen/schedule/cpu/key_list.h"
#include "codegen/schedule/cpu/product_block.h"
#include "codegen/schedule/cpu/schedules.h"
#include "core/ops/sorting.h"

namespace spanlight::codegen {
namespace {

/// Enough work to outweigh the start of a task.
constexpr int64_t kElementsPerTask = 2048;
/// Each part reads the whole row, so it needs enough places to pay for that.
constexpr int64_t kFewestPlacesInPart = 8192;
constexpr int64_t kSmallestSample = 16;
/// In standard deviations of a bound's place in the sample, and in places more for where that is small.
constexpr double kMarginDeviations = 3.5;
constexpr double kLeastMargin = 1;
/// What it takes to test one element against the bounds, where sorting it takes 1.
constexpr double kCostOfTest = 0.2;
/// Lanes' minima stay in registers, and there are two for each place.
constexpr int64_t kMostVectorsOfMinima = 8;

/// How a task finds the keys that it sorts.
struct Selection {
  /// 0 where it sorts the whole row.
  int64_t sample = 0;
  int64_t margin = 0;
  int64_t likely_keys = 0;
  bool samples_minima = false;
};

/// Minima take a second pass over the row, which should find it in the cache.
std::optional<Selection> selection_by_minima(int64_t length, const SortedPlaces& places, int64_t lanes,
                                             const Target& target) {
  const int64_t end = places.start + places.count;
  const int64_t vectors = ceil_divide(2 * end, lanes);
  const bool stays_cached = length / lanes * target.vector_bytes <= target.l2_bytes / 2;
  if (vectors > kMostVectorsOfMinima || 4 * vectors * lanes > length || !stays_cached) return {};
  return Selection{.sample = vectors * lanes, .likely_keys = end + (end / 2), .samples_minima = true};
}

/// A larger sample gives closer bounds. This takes the one with which the fewest keys are sorted in all.
Selection selection_by_sample(int64_t length, const SortedPlaces& places, int64_t parts) {
  const auto variance_at = [&](int64_t place) {
    const double share = static_cast<double>(place) / static_cast<double>(length);
    return share * (1 - share);
  };
  const int64_t end = places.start + places.count;
  const double variance =
      parts > 1 ? variance_at(length / 2) : std::max(variance_at(places.start), variance_at(end));
  const int64_t bounds = parts > 1 || (places.start > 0 && end < length) ? 2 : 1;
  Selection best{.likely_keys = length};
  auto least_cost = static_cast<int64_t>(static_cast<double>(length) * (1 - kCostOfTest));
  for (int64_t sample = kSmallestSample; sample < least_cost; sample *= 2) {
    const auto margin = static_cast<int64_t>(
        std::ceil((kMarginDeviations * std::sqrt(static_cast<double>(sample) * variance)) + kLeastMargin));
    const int64_t keys = ceil_divide(places.count, parts) + (bounds * (margin + 1) * length / sample);
    if (sample + keys >= least_cost) continue;
    least_cost = sample + keys;
    best = {sample, margin, keys};
  }
  return best;
}

DType key_dtype(DType dtype) { return size_of(dtype) > size_of(DType::Int32) ? DType::Int64 : DType::Int32; }

int64_t greatest_key(DType keys) {
  return keys == DType::Int64 ? std::numeric_limits<int64_t>::max() : std::numeric_limits<int32_t>::max();
}

/// The bits at the end of a float32 that are zero where it was widened from `dtype`.
int unused_bits(DType dtype) {
  constexpr int kOfBFloat16 = 16;
  constexpr int kOfFloat16 = 13;
  if (dtype == DType::BFloat16) return kOfBFloat16;
  return dtype == DType::Float16 ? kOfFloat16 : 0;
}

/// Both zeros get one key, and every NaN the greatest.
Expr ascending_key(Expr x, DType dtype) {
  const DType keys = key_dtype(dtype);
  if (!is_float(dtype)) return cast(x, keys);
  ProgramBuilder& builder = x.builder();
  const Expr bits = bitcast(x, keys);
  const Expr negated_magnitude = builder.integer(-greatest_key(keys) - 1, keys) - bits;
  const Expr key = select(bits < bits.like(0), negated_magnitude, bits);
  return select(is_nan(x), builder.integer(greatest_key(keys), keys), key) >> unused_bits(dtype);
}

class RowSorter {
 public:
  RowSorter(KernelWriter& writer, const Node& anchor, Point row, const Selection& selection, int64_t lanes)
      : writer_(&writer),
        builder_(&writer.builder()),
        anchor_(&anchor),
        row_(std::move(row)),
        selection_(selection),
        lanes_(lanes),
        axis_(anchor.attributes["axis"].integer()),
        length_(writer.type(anchor.inputs[0]).shape[axis_]),
        dtype_(writer.type(anchor.inputs[0]).dtype),
        list_(*builder_, key_dtype(dtype_), length_, lanes) {}

  /// Writes the results [results.begin, results.end), of which number 0 is the place `start`.
  void write(int64_t start, const Portion& results) const {
    const Index slot_of_first_place =
        selection_.sample > 0 ? sort_some(results.begin + start, results.end + start) : sort_all();
    builder_->loop(results.begin, results.end, [&](const Index& result) {
      writer_->finish_element(*anchor_, at(result),
                              cast(list_.position(slot_of_first_place + start + result), DType::Int64));
    });
  }

 private:
  /// Both are included.
  struct Bounds {
    Variable low;
    Variable high;
  };

  Point at(const Index& position) const {
    Point point = row_;
    point.at[axis_] = position;
    return point;
  }

  Expr highest() const { return builder_->integer(greatest_key(key_dtype(dtype_)), key_dtype(dtype_)); }
  Expr lowest() const { return builder_->integer(-greatest_key(key_dtype(dtype_)) - 1, key_dtype(dtype_)); }
  Index as_count(Expr count) const { return as_index(count, {0, length_}); }

  Expr key_at(const Point& point) const {
    const Expr key = ascending_key(writer_->element(anchor_->inputs[0], point), dtype_);
    return anchor_->attributes["descending"].flag() ? apply(Opcode::Xor, {key, key.like(-1)}) : key;
  }

  void for_each_vector(const Visit& visit) const {
    sweep_in_order(*builder_, {{}, {{axis_, length_}}, lanes_}, row_, visit);
  }

  Index sort_all() const {
    for_each_vector([&](const Point& point, const Index& vector) {
      const Index slot = (vector * lanes_) + builder_->lane(lanes_);
      list_.set(slot, key_at(point), builder_->value(slot));
    });
    return list_.sort(length_);
  }

  /// Sorts at least the places [begin, end). Gives the slot where place 0 would lie.
  Index sort_some(const Index& begin, const Index& end) const {
    const Bounds bounds = selection_.samples_minima ? bounds_from_minima(end) : bounds_around(begin, end);
    const Variable below(builder_->integer(0), 1);
    const Variable kept(builder_->integer(0), 1);
    builder_->loop(0, 2, [&](const Index& /*attempt*/) {
      const Index first = as_count(below.get());
      const Expr misses_start = builder_->less(begin, first);
      const Expr misses_end = builder_->less(first + as_count(kept.get()), end);
      builder_->branch(misses_start | misses_end, [&] {
        keep_within(bounds, end, below, kept);
        bounds.low.set(lowest());
        bounds.high.set(highest());
      });
    });
    return list_.sort(as_count(kept.get())) - as_count(below.get());
  }

  Bounds bounds_from_minima(const Index& end) const {
    const int64_t size = selection_.sample;
    const Index lane = builder_->lane(lanes_);
    std::vector<Variable> minima;
    for (int64_t first = 0; first < size; first += lanes_) minima.emplace_back(highest(), lanes_);
    builder_->loop(0, length_ / size, [&](const Index& step) {
      for (int64_t first = 0; first < size; first += lanes_) {
        const Variable& least = minima[first / lanes_];
        least.set(minimum(least.get(), key_at(at((step * size) + first + lane))));
      }
    });
    for (int64_t first = 0; first < size; first += lanes_)
      list_.set(first + lane, minima[first / lanes_].get(), builder_->integer(0));
    const Expr high = list_.key(list_.sort(size) + end - 1);
    return {Variable(lowest(), 1), Variable(high, 1)};
  }

  /// The sample has one element from each stretch of the row, at a place that no period of the data follows.
  Bounds bounds_around(const Index& begin, const Index& end) const {
    constexpr int64_t kGoldenRatio = 0x9e3779b1;
    constexpr int kFractionBits = 32;
    const int64_t size = selection_.sample;
    const int64_t stretch = length_ / size;
    builder_->loop(0, size, [&](const Index& slot) {
      const Expr fraction = builder_->value(slot * kGoldenRatio) & builder_->integer(UINT32_MAX);
      const Index within =
          as_index((fraction * builder_->integer(stretch)) >> kFractionBits, {0, stretch - 1});
      list_.set(slot, key_at(at((slot * length_ / size) + within)), builder_->integer(0));
    });
    const Index sorted = list_.sort(size);
    const auto bound = [&](const Index& rank, Expr none) {
      const Index nearest = builder_->maximum(builder_->minimum(rank, size - 1), 0);
      return Variable(select(builder_->inside(rank, size), list_.key(sorted + nearest), none), 1);
    };
    return {bound((begin * size / length_) - selection_.margin, lowest()),
            bound((end * size / length_) + selection_.margin, highest())};
  }

  /// Fills the list with the keys within the bounds, in the row's order, and counts those below them.
  void keep_within(const Bounds& bounds, const Index& end, const Variable& below,
                   const Variable& kept) const {
    const DType dtype = key_dtype(dtype_);
    const Expr tested = builder_->allocate({"tested", AddressSpace::Private, dtype, 2 * lanes_});
    const Expr low = bounds.low.get();
    const Expr first_high = bounds.high.get();
    const Expr below_high = select(lowest() < first_high, first_high - low.like(1), first_high);
    const Variable below_in_lane(low.like(0), lanes_);
    kept.set(builder_->integer(0));
    for_each_vector([&](const Point& point, const Index& vector) {
      const Expr keys = splat(key_at(point), lanes_);
      const Expr high = bounds.high.get();
      const Expr is_below = keys < low;
      const Expr is_kept = point.mask & !is_below & (keys <= high);
      below_in_lane.set(below_in_lane.get() + cast(point.mask & is_below, dtype));
      builder_->branch(any(is_kept), [&] {
        store(tested, builder_->lane(lanes_), keys);
        store(tested, builder_->lane(lanes_) + lanes_, cast(is_kept, dtype));
        // Every lane is written, and the next one overwrites one that is not kept.
        builder_->unrolled_loop(lanes_, [&](const Index& lane) {
          list_.set(as_count(kept.get()), load(tested, lane), builder_->value((vector * lanes_) + lane));
          kept.set(kept.get() + cast(load(tested, lane + lanes_), DType::Int64));
        });
        // Once the places are filled, a later tie with the upper bound lies beyond them. So a row that is
        // mostly one value, such as a mask's, is not kept whole.
        const Expr is_filled = builder_->value(end) <= kept.get();
        bounds.high.set(select(is_filled, below_high, high));
      });
    });
    below.set(combine_lanes(Primitive::Add, cast(below_in_lane.get(), DType::Int64)));
  }

  KernelWriter* writer_;
  ProgramBuilder* builder_;
  const Node* anchor_;
  Point row_;
  Selection selection_;
  int64_t lanes_;
  int64_t axis_;
  int64_t length_;
  DType dtype_;
  KeyList list_;
};

}  // namespace

LoopProgram schedule_sort(const KernelSource& source, const Node& anchor, const Target& target) {
  KernelWriter writer(source);
  ProgramBuilder& builder = writer.builder();
  if (anchor.type().elements() == 0) return builder.finish();
  const TensorType& type = writer.type(anchor.inputs[0]);
  const int64_t axis = anchor.attributes["axis"].integer();
  const int64_t length = type.shape[axis];
  const SortedPlaces places = sorted_places(anchor.attributes, length);
  const Dimensions across = split_rows(type, {axis}).across;
  const int64_t rows = count_of(across);
  const int64_t rows_in_task = ceil_divide(kElementsPerTask, length);
  const int64_t parts =
      std::min(ceil_divide(target.threads, rows), std::max<int64_t>(1, places.count / kFewestPlacesInPart));
  const int64_t lanes = std::min(target.lanes(key_dtype(type.dtype)),
                                 static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(length))));
  const Selection selection =
      selection_by_minima(length, places, lanes, target).value_or(selection_by_sample(length, places, parts));
  const int64_t tasks = ceil_divide(rows, rows_in_task) * parts;

  builder.describe(selection.sample == 0
                       ? std::string("Schedule: a sort of each row's keys")
                       : cat("Schedule: a sort of about ", selection.likely_keys, " of a row's ", length,
                             " keys, between bounds from a sample of ", selection.sample));
  builder.describe(
      cat("Tasks: ", tasks, ", over ", rows, " rows", parts > 1 ? cat(" in ", parts, " parts") : ""));
  builder.phase(tasks, [&](const Index& task) {
    const Index first = task / parts * rows_in_task;
    const auto sort_row = [&](const Index& row) {
      RowSorter(writer, anchor, moved(writer.point(Coordinates(type.rank())), across, row), selection, lanes)
          .write(places.start, {places.count, parts, task % parts});
    };
    builder.loop(first, builder.minimum(first + rows_in_task, rows), sort_row, rows_in_task);
  });
  return builder.finish();
}

}  // namespace spanlight::codegen
