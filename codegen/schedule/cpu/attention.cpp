// The schedule of attention: a product, a softmax of its rows, and a product of those. A task packs the keys
// and values of one head, and takes its queries through all three in blocks whose scores stay in the cache.
#include <algorithm>

#include "codegen/schedule/common/contraction.h"
#include "codegen/schedule/common/elements.h"
#include "codegen/schedule/common/sweep.h"
#include "codegen/schedule/cpu/attention_softmax.h"
#include "codegen/schedule/cpu/schedules.h"
#include "codegen/schedule/cpu/tiled_product.h"
#include "codegen/schedule/cpu/transposition.h"

namespace spanlight::codegen {
namespace {

constexpr int64_t kTasksPerThread = 4;
/// With fewer queries, a task would spend much of its time packing, and a block fetching the keys.
constexpr int64_t kFewestRows = 24;

class AttentionWriter {
 public:
  AttentionWriter(KernelWriter& writer, const Target& target)
      : writer_(&writer), builder_(&writer.builder()), target_(&target), anchors_(anchors_of(writer.body())) {
    const TensorType& scores = anchors_[0]->type();
    heads_.assign(scores.shape.begin(), scores.shape.end() - 2);
    queries_ = scores.shape.end()[-2];
    const int64_t fitting =
        std::max(kFewestRows, target.l2_bytes / 8 / (scores.shape.back() * size_of(scores.dtype)));
    shares_ = std::clamp<int64_t>(ceil_divide(target.threads * kTasksPerThread, element_count(heads_)), 1,
                                  std::max<int64_t>(1, queries_ / kFewestRows));
    blocks_ = std::min(queries_, shares_ * ceil_divide(queries_, shares_ * fitting));
    rows_ = ceil_divide(queries_, blocks_);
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
      const Portion blocks(blocks_, shares_, task % shares_);
      builder_->loop(
          blocks.begin, blocks.end,
          [&](const Index& block) { write_block(head, {queries_, blocks_, block}); }, blocks.most);
    });
  }

 private:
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
    const Dimensions dimensions = dimensions_of(part);
    const Sweep sweep = dimensions.empty() ? scalar_sweep(dimensions)
                                           : vector_sweeps(dimensions, target_->lanes(DType::Float32))
                                                 .at(writer_->type(value).layout.interleave > 1 ? 1 : 0);
    sweep_in_order(*builder_, sweep, origin,
                   [&](const Point& point, const Index&) { write_map_element(*writer_, value, point); });
  }

  void write_block(const Index& head, const Portion& queries) const {
    copy_if_computed(anchors_[0]->inputs[0], head, queries.begin, rows_);
    hold(anchors_[1]->inputs[0], queries.begin, rows_);
    write_product_in_task(*builder_, product_of(*anchors_[0], head, queries.begin), *target_);

    hold(anchors_[2]->inputs[0], queries.begin, rows_);
    write_attention_softmax(*writer_, *anchors_[1], corner(head, queries.begin), rows_, *target_);

    writer_->aim_at(writer_->body().outputs().front());
    Product weighted = product_of(*anchors_[2], head, queries.begin);
    drop_extra_row(*builder_, queries, weighted);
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
};

}  // namespace

LoopProgram schedule_attention(const KernelSource& source, const Target& target) {
  return cheapest_of(
      source, 2, [&](KernelWriter& writer, size_t way) { AttentionWriter(writer, target).write(way == 1); });
}

}  // namespace spanlight::codegen
