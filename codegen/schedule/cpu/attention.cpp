// The schedule of attention: a product, a softmax of its rows, and a product of those. A task packs the keys
// and values of one head, and takes its queries through all three in blocks whose scores stay in the cache.
// Many keys go in blocks too, with a running softmax, and a block that the mask hides is skipped.
#include <algorithm>

#include <optional>
#include "codegen/loops/operations.h"
#include "codegen/schedule/common/contraction.h"
#include "codegen/schedule/common/elements.h"
#include "codegen/schedule/common/sweep.h"
#include "codegen/schedule/cpu/attention_softmax.h"
#include "codegen/schedule/cpu/live_keys.h"
#include "codegen/schedule/cpu/running_softmax.h"
#include "codegen/schedule/cpu/schedules.h"
#include "codegen/schedule/cpu/tiled_product.h"
#include "codegen/schedule/cpu/transposition.h"
#include "core/ops/attention_forms.h"

namespace spanlight::codegen {
namespace {

constexpr int64_t kTasksPerThread = 4;
/// With fewer queries, a task would spend much of its time packing, and a block fetching the keys.
constexpr int64_t kFewestRows = 24;
/// Larger blocks would compute more of what a causal mask hides.
constexpr int64_t kKeysInBlock = 128;
constexpr int64_t kMostRowsForKeyBlocks = 96;
/// From so many queries on, packing the keys twice costs less than an idle thread.
constexpr int64_t kQueriesThatHidePacking = 512;

/// The part of a product that gives `count` columns, from the start of a panel on.
Product with_columns(Product product, const Index& first, int64_t count) {
  product.shape.columns = count;
  product.right = [first, right = product.right](const Index& batch, const Index& tap, const Index& step,
                                                 const Index& column) {
    return right(batch, tap, step, first + column);
  };
  product.finish = [first, finish = product.finish](const Index& batch, const Index& row, const Index& column,
                                                    Expr mask, Expr sum) {
    finish(batch, row, first + column, mask, sum);
  };
  return product;
}

/// The part that sums `count` of the terms.
Product with_terms(Product product, const Index& first, int64_t count) {
  product.shape.depth = count;
  product.left = [skipped = first * product.depth_stride, left = product.left](
                     const Index& batch, const Index& row, const Index& tap) {
    RowStart start = left(batch, row, tap);
    start.offset += skipped;
    return start;
  };
  product.right = [first, right = product.right](const Index& batch, const Index& tap, const Index& step,
                                                 const Index& column) {
    return right(batch, tap, first + step, column);
  };
  return product;
}

class AttentionWriter {
 public:
  AttentionWriter(KernelWriter& writer, const Target& target, bool has_key_blocks)
      : writer_(&writer), builder_(&writer.builder()), target_(&target), anchors_(anchors_of(writer.body())) {
    const TensorType& scores = anchors_[0]->type();
    heads_.assign(scores.shape.begin(), scores.shape.end() - 2);
    queries_ = scores.shape.end()[-2];
    const int64_t row_bytes = scores.shape.back() * size_of(scores.dtype);
    const int64_t fitting =
        has_key_blocks ? kMostRowsForKeyBlocks : std::max(kFewestRows, target.l2_bytes / 8 / row_bytes);
    const int64_t heads = element_count(heads_);
    shares_ = ceil_divide(target.threads * kTasksPerThread, heads);
    if (queries_ >= kQueriesThatHidePacking && heads * shares_ % target.threads != 0) shares_ *= 2;
    shares_ = std::min(shares_, std::max<int64_t>(1, queries_ / kFewestRows));
    blocks_ = shares_ * ceil_divide(queries_, shares_ * fitting);
    rows_ = ceil_divide(queries_, blocks_);
    if (has_key_blocks) live_.emplace(writer, *anchors_[0], *anchors_[1], blocks_, lanes());
  }

  /// Keys mostly lie with their depth innermost, and are packed the other way round.
  void write(bool transposes_keys) {
    builder_->describe("Schedule: attention, with the scores of a block of queries in the cache");
    builder_->describe(cat("Tasks: ", element_count(heads_) * shares_,
                           ", each within one head, in blocks of ", rows_, " queries"));
    builder_->phase(element_count(heads_) * shares_, [&](const Index& task) {
      const Index head = task / shares_;
      const Value keys = anchors_[0]->inputs[1];
      const Value values = anchors_[2]->inputs[1];
      copy_if_computed(keys, head, 0, writer_->type(keys).shape.end()[-2], transposes_keys);
      copy_if_computed(values, head, 0, writer_->type(values).shape.end()[-2]);
      // A causal mask leaves later blocks more work, so the tasks of a head take them in turn.
      builder_->loop(0, blocks_ / shares_,
                     [&](const Index& turn) { write_block(head, (turn * shares_) + (task % shares_)); });
    });
  }

 private:
  int64_t lanes() const { return target_->lanes(DType::Float32); }

  Point corner(const Index& head, const Index& row) const {
    Coordinates at = unflatten(head, heads_);
    at.insert(at.end(), {row, 0});
    return writer_->point(std::move(at));
  }

  /// Keeps `rows` rows of one head's matrix, from `first` on, and has them written next.
  TensorType hold(Value value, const Index& first, int64_t rows) const {
    TensorType part = writer_->type(value);
    std::fill(part.shape.begin(), part.shape.end() - 2, 1);
    part.shape.end()[-2] = rows;
    writer_->hold(value, part, [first](Coordinates at) {
      std::fill(at.begin(), at.end() - 2, 0);
      at.end()[-2] = at.end()[-2] - first;
      return at;
    });
    writer_->aim_at(value);
    return part;
  }

  void copy_if_computed(Value value, const Index& head, const Index& first, int64_t rows,
                        bool transposes = false) const {
    if (writer_->body().producer(value).is("input")) return;
    const TensorType part = hold(value, first, rows);
    const Point origin = broadcast_source(corner(head, first), writer_->type(value).shape);
    if (const auto ways = transpositions_in_registers(part, target_->lanes(DType::Float32));
        transposes && !ways.empty()) {
      return builder_->loop(0, ways.front().squares(), [&](const Index& square) {
        write_square(*writer_, value, ways.front(), origin, square);
      });
    }
    if (part.layout.interleave == 2 && value == anchors_[2]->inputs[1])
      return write_paired_rows(*writer_, value, origin, lanes());
    const Dimensions dimensions = dimensions_of(part);
    const Sweep sweep = dimensions.empty() ? scalar_sweep(dimensions)
                                           : vector_sweeps(dimensions, target_->lanes(DType::Float32))
                                                 .at(writer_->type(value).layout.interleave > 1 ? 1 : 0);
    sweep_in_order(*builder_, sweep, origin,
                   [&](const Point& point, const Index&) { write_map_element(*writer_, value, point); });
  }

  void write_block(const Index& head, const Index& block) const {
    const Portion queries(queries_, blocks_, block);
    copy_if_computed(anchors_[0]->inputs[0], head, queries.begin, rows_);
    if (live_) return write_key_blocks(head, queries, live_->of(unflatten(head, heads_), block));
    hold(anchors_[1]->inputs[0], queries.begin, rows_);
    write_product_in_task(*builder_, product_of(*anchors_[0], head, queries.begin), *target_);

    hold(anchors_[2]->inputs[0], queries.begin, rows_);
    write_attention_softmax(*writer_, *anchors_[1], corner(head, queries.begin), rows_, *target_);

    writer_->aim_at(writer_->body().outputs().front());
    Product weighted = product_of(*anchors_[2], head, queries.begin);
    drop_extra_row(*builder_, queries, weighted);
    write_product_in_task(*builder_, weighted, *target_);
  }

  void write_key_blocks(const Index& head, const Portion& queries, const KeyRange& live) const {
    const int64_t keys = anchors_[0]->type().shape.back();
    const int64_t panel = std::max(lanes(), writer_->stored_type(anchors_[0]->inputs[1]).layout.panel);
    const int64_t length = ceil_divide(kKeysInBlock, panel) * panel;
    const int64_t whole_blocks = keys / length;
    const RunningSoftmax running(*builder_, rows_, anchors_[2]->type().shape.back(), lanes());
    const auto add_whole_block = [&](const Index& block) {
      add_keys(running, head, queries.begin, as_index(builder_->value(block), {0, whole_blocks - 1}) * length,
               length);
    };
    builder_->loop(live.begin / length, builder_->minimum((live.end + (length - 1)) / length, whole_blocks),
                   add_whole_block, whole_blocks);
    if (keys % length > 0) {
      builder_->branch(builder_->less(whole_blocks * length, live.end),
                       [&] { add_keys(running, head, queries.begin, whole_blocks * length, keys % length); });
    }
    writer_->aim_at(writer_->body().outputs().front());
    const auto finish_row = [&](const Index& query) {
      running.finish(query - queries.begin, anchors_[1]->attributes["safe"].flag(),
                     [&](const Index& column, Expr mask, Expr result) {
                       Point point{corner(head, query).at, mask};
                       point.at.back() = column;
                       writer_->finish_element(*anchors_[2], point, result);
                     });
    };
    builder_->loop(queries.begin, queries.end, finish_row, rows_);
  }

  /// Keeps the scores or weights of a block of queries and `count` keys, and has them written next.
  void hold_block(Value value, const Index& first_query, const Index& first_key, int64_t count) const {
    const TensorType part{writer_->type(value).dtype, {rows_, ceil_divide(count, lanes()) * lanes()}, {}};
    writer_->hold(value, part, [=](const Coordinates& at) {
      return Coordinates{at.end()[-2] - first_query, at.back() - first_key};
    });
    writer_->aim_at(value);
  }

  void add_keys(const RunningSoftmax& running, const Index& head, const Index& first_query,
                const Index& first_key, int64_t count) const {
    const Value scores = anchors_[1]->inputs[0];
    hold_block(scores, first_query, first_key, count);
    write_product_in_task(
        *builder_, with_columns(product_of(*anchors_[0], head, first_query), first_key, count), *target_);

    hold_block(anchors_[2]->inputs[0], first_query, first_key, count);
    const int64_t steps = ceil_divide(count, lanes());
    builder_->loop(0, rows_, [&](const Index& row) {
      const auto point_at = [&](const Index& step) {
        const Index key = (step * lanes()) + builder_->lane(lanes());
        Point point{corner(head, first_query + row).at, builder_->less(key, count)};
        point.at.back() = first_key + key;
        return point;
      };
      const auto score = [&](const Index& step) {
        const Point point = point_at(step);
        return select(point.mask, writer_->element(scores, point), no_score(*builder_));
      };
      running.weigh(row, steps, steps, score, [&](const Index& step, Expr weights) {
        finish_weights(*writer_, *anchors_[1], point_at(step), weights, *target_);
      });
    });

    Product weighted = with_terms(product_of(*anchors_[2], head, first_query), first_key, count);
    weighted.has_short_finish = true;
    weighted.finish = [&](const Index&, const Index& row, const Index& column, Expr mask, Expr sum) {
      store(running.sums(row), column, load(running.sums(row), column, mask) + sum, mask);
    };
    write_product_in_task(*builder_, weighted, *target_);
  }

  Product product_of(const Node& anchor, const Index& head, const Index& first) const {
    return matmul_product(*writer_, anchor, 1, rows_, [this, head, first](const Index&, const Index& row) {
      return corner(head, first + row).at;
    });
  }

  KernelWriter* writer_;
  ProgramBuilder* builder_;
  const Target* target_;
  std::vector<const Node*> anchors_;
  /// The leading axes of the scores.
  Shape heads_;
  int64_t queries_ = 0;
  /// Tasks and blocks of one head, and the queries in a block.
  int64_t shares_ = 1;
  int64_t blocks_ = 1;
  int64_t rows_ = 1;
  /// Only where the keys go in blocks.
  std::optional<LiveKeys> live_;
};

}  // namespace

LoopProgram schedule_attention(const KernelSource& source, const Target& target) {
  const AttentionForm form = attention_form(source.plan);
  if (form == AttentionForm::FewQueries) return schedule_few_queries(source, target);
  return cheapest_of(source, 2, [&](KernelWriter& writer, size_t way) {
    AttentionWriter(writer, target, form == AttentionForm::KeyBlocks).write(way == 1);
  });
}

}  // namespace spanlight::codegen
