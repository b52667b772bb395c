// The schedule of attention in a decoding step. So few queries use a key too seldom to repay packing it, so
// keys and values are read where they lie, once for all the heads that share them.
//
// The live keys are cut into pieces, each a task with a running softmax of its own. A last phase merges
// those. The pieces depend on the shapes and the mask, and not on the threads.
#include <algorithm>
#include <numeric>

#include "codegen/loops/operations.h"
#include "codegen/schedule/common/sweep.h"
#include "codegen/schedule/cpu/live_keys.h"
#include "codegen/schedule/cpu/running_softmax.h"
#include "codegen/schedule/cpu/schedules.h"

namespace spanlight::codegen {
namespace {

/// Heads times queries in one task.
constexpr int64_t kMostRows = 8;
/// Keys, and then their values, are streamed so many at a time.
constexpr int64_t kKeysInBlock = 256;
constexpr int64_t kShortestPiece = 64;
constexpr int64_t kTasksWanted = 64;

/// Lane `i` of the result is the sum of the lanes of `vectors[i]`.
Expr sum_each(std::vector<Expr> vectors) {
  const int64_t middle = vectors.front().lanes() / 2;
  for (size_t half = vectors.size() / 2; half > 0; half /= 2) {
    for (size_t index = 0; index < half; ++index) {
      const Expr low = zip(vectors[index], vectors[index + half], 0);
      vectors[index] = low + zip(vectors[index], vectors[index + half], middle);
    }
  }
  return vectors.front();
}

/// How many neighbouring heads get the same elements of `value`, by a broadcast.
int64_t repeats_in(const Graph& body, Value value) {
  const Node& node = body.producer(value);
  if (node.inputs.empty()) return 1;
  const int64_t before = std::max<int64_t>(1, body.type(node.inputs[0]).elements());
  return (node.is("broadcast") ? node.type().elements() / before : 1) * repeats_in(body, node.inputs[0]);
}

class FewQueriesWriter {
 public:
  FewQueriesWriter(KernelWriter& writer, const Target& target)
      : writer_(&writer),
        builder_(&writer.builder()),
        anchors_(anchors_of(writer.body())),
        scores_(softmax().type().shape),
        heads_(scores_.begin(), scores_.end() - 2),
        queries_(scores_.end()[-2]),
        keys_(scores_.back()),
        depth_(writer.type(scoring().inputs[0]).shape.back()),
        width_(weighting().type().shape.back()),
        lanes_(target.lanes(DType::Float32)),
        registers_(target.vector_registers),
        live_(writer, scoring(), softmax(), 1, lanes_),
        rows_(heads_that_share() * queries_),
        groups_(element_count(heads_) * queries_ / rows_),
        pieces_(std::min(ceil_divide(keys_, kKeysInBlock), ceil_divide(kTasksWanted, groups_))) {}

  void write() {
    builder_->describe("Schedule: attention of few queries, which reads keys and values where they lie");
    builder_->describe(cat("Tasks: ", groups_ * pieces_, ", from ", pieces_, " pieces of the keys, each for ",
                           rows_, " queries"));
    size_t saved = 0;
    const auto place = [&](const RunningSoftmax& running, const Index& task, const Index& row) {
      return offset(builder_->address(saved), ((task * rows_) + row) * running.pitch());
    };
    builder_->phase(groups_ * pieces_, [&](const Index& task) {
      const RunningSoftmax running(*builder_, rows_, width_, lanes_);
      write_piece(running, task / pieces_, task % pieces_);
      if (pieces_ == 1) return finish(running, task);
      saved = builder_->add_buffer(
          {"pieces", AddressSpace::Temporary, DType::Float32, groups_ * pieces_ * rows_ * running.pitch()});
      builder_->loop(0, rows_, [&](const Index& row) { running.save(row, place(running, task, row)); });
    });
    if (pieces_ == 1) return;
    builder_->phase(groups_, [&](const Index& group) {
      const RunningSoftmax running(*builder_, rows_, width_, lanes_);
      builder_->loop(0, pieces_, [&](const Index& piece) {
        builder_->loop(0, rows_, [&](const Index& row) {
          running.merge(row, place(running, (group * pieces_) + piece, row));
        });
      });
      finish(running, group);
    });
  }

 private:
  /// A run of keys for one group of rows.
  struct Block {
    Index group;
    Index first;
    Index end;
    /// By row: the scores, and then the weights.
    Expr scores;
  };

  const Node& scoring() const { return *anchors_[0]; }
  const Node& softmax() const { return *anchors_[1]; }
  const Node& weighting() const { return *anchors_[2]; }

  /// It is only a guess at what saves loads. Each row reads its own keys, and equal loads are made once.
  int64_t heads_that_share() const {
    if (heads_.empty() || live_.varies_along(std::ssize(heads_) - 1)) return 1;
    const Value keys = scoring().inputs[1];
    const Shape& shape = writer_->type(keys).shape;
    const bool has_one_head = shape.size() < 3 || shape.end()[-3] == 1;
    const int64_t sharing =
        has_one_head ? heads_.back() : std::gcd(heads_.back(), repeats_in(writer_->body(), keys));
    int64_t heads = std::min(sharing, std::max<int64_t>(1, kMostRows / queries_));
    while (sharing % heads != 0) --heads;
    return heads;
  }

  /// A point of the scores or of the result.
  Point point_of(const Index& group, const Index& row, const Index& column, Expr mask) const {
    Coordinates at = unflatten((group * (rows_ / queries_)) + (row / queries_), heads_);
    at.insert(at.end(), {row % queries_, column});
    return {std::move(at), mask};
  }

  /// An element of the right operand of a product, in the matrix that the row takes.
  Expr right_element(const Node& product, const Index& group, int64_t row, const Index& step,
                     const Index& column, Expr mask) const {
    Point point = point_of(group, row, column, mask);
    point.at.end()[-2] = step;
    const Value right = product.inputs[1];
    return cast(writer_->element(right, broadcast_source(point, writer_->type(right).shape)), DType::Float32);
  }

  Index lane_of(const Index& vector) const { return (vector * lanes_) + builder_->lane(lanes_); }
  int64_t depth_vectors() const { return ceil_divide(depth_, lanes_); }
  Index within_keys(const Index& key) const { return as_index(builder_->value(key), {0, keys_ - 1}); }

  /// With zeros up to whole vectors.
  Expr copy_queries(const Index& group) const {
    const Value queries = scoring().inputs[0];
    const Expr copy = builder_->allocate(
        {"queries", AddressSpace::Private, DType::Float32, rows_ * depth_vectors() * lanes_});
    builder_->loop(0, rows_, [&](const Index& row) {
      for (int64_t vector = 0; vector < depth_vectors(); ++vector) {
        const Point point = point_of(group, row, lane_of(vector), builder_->less(lane_of(vector), depth_));
        const Expr query = writer_->element(queries, broadcast_source(point, writer_->type(queries).shape));
        store(copy, lane_of((row * depth_vectors()) + vector), select(point.mask, query, copy.like(0)));
      }
    });
    return copy;
  }

  void write_piece(const RunningSoftmax& running, const Index& group, const Index& piece) const {
    const KeyRange live = live_.of(unflatten(group * (rows_ / queries_), heads_), 0);
    const Index even_share = (live.end - live.begin + ((pieces_ * lanes_) - 1)) / (pieces_ * lanes_) * lanes_;
    const Expr length = builder_->value(builder_->maximum(even_share, kShortestPiece));
    const Index first =
        live.begin + as_index(length * builder_->value(piece), {0, pieces_ * (keys_ + kShortestPiece)});
    const Index end = builder_->minimum(first + as_index(length, {1, keys_ + kShortestPiece}), live.end);
    builder_->branch(builder_->less(first, end), [&] {
      const Expr queries = copy_queries(group);
      const Expr scores =
          builder_->allocate({"scores", AddressSpace::Private, DType::Float32, rows_ * kKeysInBlock});
      const auto write_block = [&](const Index& number) {
        const Index start = within_keys(first + (number * kKeysInBlock));
        const Block block{group, start, builder_->minimum(start + kKeysInBlock, end), scores};
        write_scores(block, queries);
        write_weights(block, running);
        add_values(block, running);
      };
      builder_->loop(0, (end - first + (kKeysInBlock - 1)) / kKeysInBlock, write_block,
                     ceil_divide(keys_, pieces_ * kKeysInBlock));
    });
  }

  Index steps_of(const Block& block) const { return (block.end - block.first + (lanes_ - 1)) / lanes_; }
  int64_t usual_keys() const { return std::min(keys_, kKeysInBlock); }
  int64_t usual_steps() const { return ceil_divide(usual_keys(), lanes_); }

  /// A vector runs along the depth of one key. Those of as many keys as it has lanes are then summed
  /// together.
  void write_scores(const Block& block, Expr queries) const {
    const Expr products =
        builder_->allocate({"products", AddressSpace::Private, DType::Float32, rows_ * lanes_ * lanes_});
    const auto write_step = [&](const Index& step) {
      const Index first = block.first + (step * lanes_);
      builder_->loop(0, lanes_, [&](const Index& lane) {
        const Index key = within_keys(builder_->minimum(first + lane, block.end - 1));
        for (int64_t row = 0; row < rows_; ++row)
          store(products, lane_of(lane + (row * lanes_)), product_with(block.group, row, key, queries));
      });
      builder_->loop(0, rows_, [&](const Index& row) {
        std::vector<Expr> vectors;
        for (int64_t lane = 0; lane < lanes_; ++lane)
          vectors.push_back(load(products, lane_of((row * lanes_) + lane)));
        const Index key = within_keys(first) + builder_->lane(lanes_);
        const Point point = point_of(block.group, row, key, builder_->less(key, block.end));
        const Expr score =
            writer_->element_after(scoring(), point, sum_each(std::move(vectors)), softmax().inputs[0]);
        store(block.scores, (row * kKeysInBlock) + lane_of(step),
              select(point.mask, score, no_score(*builder_)));
      });
    };
    builder_->loop(0, steps_of(block), write_step, usual_steps());
  }

  Expr product_with(const Index& group, int64_t row, const Index& key, Expr queries) const {
    Expr sum;
    for (int64_t vector = 0; vector < depth_vectors(); ++vector) {
      const Expr mask = builder_->less(lane_of(vector), depth_);
      const Expr part =
          select(mask, right_element(scoring(), group, row, lane_of(vector), key, mask), queries.like(0));
      const Expr query = load(queries, lane_of((row * depth_vectors()) + vector));
      sum = vector == 0 ? query * part : multiply_add(query, part, sum);
    }
    return sum;
  }

  void write_weights(const Block& block, const RunningSoftmax& running) const {
    builder_->loop(0, rows_, [&](const Index& row) {
      const Expr scores = offset(block.scores, row * kKeysInBlock);
      running.weigh(
          row, steps_of(block), usual_steps(), [&](const Index& step) { return load(scores, lane_of(step)); },
          [&](const Index& step, Expr weights) { store(scores, lane_of(step), weights); });
    });
  }

  /// In strips of the width, whose sums for all rows fit the registers.
  void add_values(const Block& block, const RunningSoftmax& running) const {
    const int64_t vectors = ceil_divide(width_, lanes_);
    const int64_t strip = std::max<int64_t>(1, (registers_ - 2) / (rows_ + 1));
    for (int64_t first = 0; first < vectors; first += strip) {
      const int64_t count = std::min(strip, vectors - first);
      std::vector<Variable> sums;
      for (int64_t index = 0; index < rows_ * count; ++index) sums.emplace_back(block.scores.like(0), lanes_);
      const auto add_key = [&](const Index& place) {
        const Index key = within_keys(block.first + place);
        for (int64_t index = 0; index < rows_ * count; ++index) {
          const int64_t row = index / count;
          const Index column = lane_of(first + (index % count));
          const Expr value =
              right_element(weighting(), block.group, row, key, column, builder_->less(column, width_));
          sums[index].set(
              multiply_add(load(block.scores, place + (row * kKeysInBlock)), value, sums[index].get()));
        }
      };
      builder_->loop(0, block.end - block.first, add_key, usual_keys());
      for (int64_t index = 0; index < rows_ * count; ++index) {
        const Expr own = running.sums(index / count);
        const Index column = lane_of(first + (index % count));
        store(own, column, load(own, column) + sums[index].get());
      }
    }
  }

  void finish(const RunningSoftmax& running, const Index& group) const {
    builder_->loop(0, rows_, [&](const Index& row) {
      running.finish(row, softmax().attributes["safe"].flag(),
                     [&](const Index& column, Expr mask, Expr result) {
                       writer_->finish_element(weighting(), point_of(group, row, column, mask), result);
                     });
    });
  }

  KernelWriter* writer_;
  ProgramBuilder* builder_;
  std::vector<const Node*> anchors_;
  Shape scores_;
  /// Their leading axes.
  Shape heads_;
  int64_t queries_;
  int64_t keys_;
  /// Of a key, and of a value.
  int64_t depth_;
  int64_t width_;
  int64_t lanes_;
  int64_t registers_;
  LiveKeys live_;
  /// A group is the queries of the heads that share their keys. Each of those is a row.
  int64_t rows_;
  int64_t groups_;
  int64_t pieces_;
};

}  // namespace

LoopProgram schedule_few_queries(const KernelSource& source, const Target& target) {
  KernelWriter writer(source);
  FewQueriesWriter(writer, target).write();
  return writer.builder().finish();
}

}  // namespace spanlight::codegen
