// The GPU schedule of attention. A work-group keeps a block of one head's queries, and goes through the keys
// block by block, so the scores never reach global memory. Its softmax is *online*: the weights are taken
// against the largest score so far, and whenever that grows, what has been summed is scaled down to match.
// Their total divides last.
#include <limits>

#include "codegen/loops/math.h"
#include "codegen/loops/warps.h"
#include "codegen/schedule/common/attention_mask.h"
#include "codegen/schedule/common/ranking.h"
#include "codegen/schedule/common/storage.h"
#include "codegen/schedule/gpu/register_tile.h"
#include "codegen/schedule/gpu/schedules.h"

namespace spanlight::codegen::gpu {
namespace {

constexpr double kMasked = -std::numeric_limits<double>::infinity();
/// The registers of one item that its sums may take, and the keys or values on their way.
constexpr int64_t kMostSumsPerItem = 64;
/// A block of queries that holds fewer is mostly padding.
constexpr int64_t kFewestQueries = 8;
constexpr int64_t kApart = 0;

int64_t rounded_up(int64_t count, int64_t multiple) { return ceil_divide(count, multiple) * multiple; }

/// The three anchors, and their sizes.
struct Attention {
  Attention(const KernelWriter& writer, const Target& target) {
    const std::vector<const Node*> anchors = anchors_of(writer.body());
    scoring = anchors[0];
    softmax = anchors[1];
    weighting = anchors[2];
    const Shape& scores = scoring->type().shape;
    heads.assign(scores.begin(), scores.end() - 2);
    queries = scores.end()[-2];
    keys = scores.back();
    width = weighting->type().shape.back();
    of_scores = arithmetic_for(writer.body(), *scoring, target);
    of_results = arithmetic_for(writer.body(), *weighting, target);
    query_units = rounded_up(
        ceil_divide(writer.type(scoring->inputs[0]).shape.back(), of_scores.terms_in_unit()), kChunk);
  }

  const Node* scoring;
  const Node* softmax;
  const Node* weighting;
  Shape heads;
  int64_t queries;
  int64_t keys;
  /// Of a value.
  int64_t width;
  Arithmetic of_scores;
  Arithmetic of_results;
  /// In a line of the slabs of queries and keys.
  int64_t query_units;
};

/// A work-group's tiles, and where its slabs start in local memory.
struct Blocks {
  /// The choice holds the numbers of queries, keys and items.
  Blocks(const Attention& attention, const ScheduleChoice& choice)
      : group_size(choice[2]),
        rows{choice[0] / 2, 2},
        keys{group_size / rows.items, choice[1] * rows.items / group_size},
        width{keys.items, rounded_up(attention.width, std::max(2 * keys.items, kWarp)) / keys.items},
        weight_units(keys.size() / attention.of_results.terms_in_unit()),
        keys_start(rows.size() * attention.query_units),
        values_start(keys_start + (keys.size() * attention.query_units)),
        weights_start(values_start + (width.size() * weight_units)),
        // The results pass through the same memory, half of them at a time at least.
        slab_units(std::max(weights_start + (rows.size() * weight_units),
                            rows.items * pitch_of(width, attention.of_results))),
        score_elements(rows.size() * pitch_of(keys, attention.of_scores)) {}

  /// With a factor for each row, a flag, and two exchanges among the items.
  int64_t local_bytes() const {
    return (slab_units + score_elements + rows.size() + 1 + (2 * group_size)) * size_of(DType::Float32);
  }

  int64_t group_size;
  TileSide rows;
  TileSide keys;
  TileSide width;
  /// In a line of the slabs of weights and values.
  int64_t weight_units;
  int64_t keys_start;
  int64_t values_start;
  int64_t weights_start;
  int64_t slab_units;
  int64_t score_elements;
};

/// Writes what one item does. Beside its share of the products, it weighs a few neighbouring keys for one
/// query.
class BlockWriter {
 public:
  BlockWriter(KernelWriter& writer, const Attention& attention, const Blocks& blocks, const Target& target,
              const Index& group, const Index& item)
      : writer_(&writer),
        builder_(&writer.builder()),
        attention_(&attention),
        blocks_(blocks),
        mask_(writer, *attention.scoring, *attention.softmax),
        fetcher_{builder_, item, blocks.group_size, target.has_async_copies},
        head_(unflatten(group / ceil_divide(attention.queries, blocks.rows.size()), attention.heads)),
        first_query_(group % ceil_divide(attention.queries, blocks.rows.size()) * blocks.rows.size()),
        member_(*builder_,
                {.rows = blocks.rows.size(),
                 .size = blocks.group_size / blocks.rows.size(),
                 .per_group = blocks.rows.size(),
                 .shuffles = target.has_warps},
                0, item),
        own_keys_(blocks.keys.size() * blocks.rows.size() / blocks.group_size),
        slabs_(*builder_, DType::Float32, blocks.slab_units),
        scores_(*builder_, DType::Float32, blocks.score_elements),
        factors_(*builder_, DType::Float32, blocks.rows.size()),
        last_needed_(*builder_, DType::Int32, 1),
        queries_(slabs_, 0, attention.of_scores, blocks.rows.size(), attention.query_units),
        keys_(slabs_, blocks.keys_start, attention.of_scores, blocks.keys.size(), attention.query_units),
        values_(slabs_, blocks.values_start, attention.of_results, blocks.width.size(), blocks.weight_units),
        weights_(slabs_, blocks.weights_start, attention.of_results, blocks.rows.size(), blocks.weight_units),
        results_(*builder_, attention.of_results, blocks.rows, blocks.width, item),
        peak_(number(kMasked), 1),
        total_(number(0), 1) {}

  void write() const {
    queries_.store(queries_.fetch(fetcher_, operand(attention_->scoring->inputs[0], true), first_query_, 0));
    if (mask_.exists()) {
      builder_->branch(builder_->less(fetcher_.item, 1),
                       [&] { last_needed_.set(0, builder_->integer(-1, DType::Int32)); });
      builder_->barrier();
    }
    builder_->loop(0, ceil_divide(attention_->keys, blocks_.keys.size()), [&](const Index& block) {
      builder_->branch(is_needed(block), [&] { add_block(block * blocks_.keys.size()); });
    });
    finish();
  }

 private:
  Expr number(double value) const { return builder_->real(value, DType::Float32); }

  Point at(const Index& row, const Index& column, Expr mask) const {
    Point point{head_, mask};
    point.at.insert(point.at.end(), {row, column});
    return point;
  }

  Operand operand(Value value, bool is_left) const {
    const TensorType& type = writer_->type(value);
    const int64_t depth_axis = type.rank() - (is_left ? 1 : 2);
    const auto source = [=, this](const Index& line, const Index& step, Expr mask) {
      return broadcast_source(is_left ? at(line, step, mask) : at(step, line, mask), type.shape);
    };
    Operand operand{.dtype = type.dtype,
                    .lines = type.shape.end()[is_left ? -2 : -1],
                    .depth = type.shape[depth_axis],
                    .tap_length = type.shape[depth_axis],
                    .is_along_depth = type.strides()[depth_axis] == 1,
                    .term = [=, this](const Index& line, const Index& step, Expr mask) {
                      return cast(writer_->element(value, source(line, step, mask)), DType::Float32);
                    }};
    if (!writer_->is_in_memory(value)) return operand;
    operand.data = [=, this] { return writer_->address(value); };
    operand.offset = [=, this](const Index& line, const Index& step) {
      return writer_->offset(value, source(line, step, builder_->truth(true)).at);
    };
    return operand;
  }

  /// One of the item's own scores. Those of the last query stand in beyond it.
  Point own_score(const Index& first_key, int64_t own) const {
    const Index key = first_key + (member_.place() * own_keys_) + own;
    return at(builder_->minimum(first_query_ + member_.row(), attention_->queries - 1), key,
              builder_->less(key, attention_->keys));
  }

  /// Whether the masks leave any score of the block, as all items of the group agree.
  Expr is_needed(const Index& block) const {
    if (!mask_.exists()) return builder_->truth(true);
    Expr has_score = builder_->truth(false);
    for (int64_t own = 0; own < own_keys_; ++own) {
      const Point point = own_score(block * blocks_.keys.size(), own);
      has_score = has_score | (point.mask & !mask_.hides(point, peak_.get()));
    }
    const Expr number = cast(builder_->value(block), DType::Int32);
    builder_->branch(has_score, [&] { last_needed_.set(0, number); });
    builder_->barrier();
    const Expr answer = equal(last_needed_.get(0, DType::Int32), number);
    builder_->barrier();
    return answer;
  }

  void add_block(const Index& first_key) const {
    const auto keys = keys_.fetch(fetcher_, operand(attention_->scoring->inputs[1], false), first_key, 0);
    const auto values =
        values_.fetch(fetcher_, operand(attention_->weighting->inputs[1], false), 0, first_key);
    keys_.store(keys);
    fetcher_.end_copies();
    fetcher_.await_copies(0);
    builder_->barrier();
    const RegisterTile scores(*builder_, attention_->of_scores, blocks_.rows, blocks_.keys, fetcher_.item);
    scores.multiply(queries_, keys_);
    scores.store(scores_);
    values_.store(values);
    builder_->barrier();
    weigh(first_key);
    builder_->barrier();
    scale_results();
    results_.multiply(weights_, values_);
    builder_->barrier();
  }

  std::vector<Expr> own_scores(const Index& first_key) const {
    const Index first =
        (member_.row() * pitch_of(blocks_.keys, attention_->of_scores)) + (member_.place() * own_keys_);
    std::vector<Expr> scores;
    for (int64_t own = 0; own < own_keys_; ++own) {
      const Point point = own_score(first_key, own);
      const Expr sum = scores_.get(first + own, DType::Float32);
      const Expr score =
          writer_->element_after(*attention_->scoring, point, sum, attention_->softmax->inputs[0]);
      scores.push_back(select(point.mask, score, number(kMasked)));
    }
    return scores;
  }

  /// Leaves the block's weights, and for each row the factor of what came before, in local memory.
  void weigh(const Index& first_key) const {
    std::vector<Expr> scores = own_scores(first_key);
    Expr peak = peak_.get();
    for (const Expr score : scores) peak = maximum(peak, score);
    peak = member_.reduce(Primitive::Max, peak);
    const Expr level = select(equal(peak, number(kMasked)), number(0), peak);
    const Expr factor = softmax_weight(peak_.get() - level);
    peak_.set(peak);
    member_.once([&] { factors_.set(member_.row(), factor); });

    const DType dtype = writer_->type(attention_->weighting->inputs[0]).dtype;
    Expr total = total_.get() * factor;
    for (Expr& score : scores) {
      const Expr weight = softmax_weight(score - level);
      total = total + weight;
      score = round_to(weight, dtype);
    }
    total_.set(total);
    const std::vector<Expr> units = units_of(scores, dtype, attention_->of_results);
    for (int64_t unit = 0; unit < std::ssize(units); ++unit)
      weights_.set_unit(member_.row(), (member_.place() * std::ssize(units)) + unit, units[unit]);
  }

  void scale_results() const {
    results_.scale_rows([&](const Index& row) { return factors_.get(row, DType::Float32); });
  }

  void finish() const {
    // Where every block was skipped, the queries may still be on their way.
    fetcher_.end_copies();
    fetcher_.await_copies(0);
    const Expr total = member_.reduce(Primitive::Add, total_.get());
    const Expr gives_zeros =
        builder_->truth(attention_->softmax->attributes["safe"].flag()) & equal(total, number(0));
    member_.once([&] { factors_.set(member_.row(), select(gives_zeros, number(0), number(1) / total)); });
    builder_->barrier();
    scale_results();
    results_.finish(slabs_, {first_query_, 0}, {attention_->queries, attention_->width},
                    [&](const Index& row, const Index& column, Expr sum) {
                      writer_->finish_element(*attention_->weighting, at(row, column, builder_->truth(true)),
                                              sum);
                    });
  }

  KernelWriter* writer_;
  ProgramBuilder* builder_;
  const Attention* attention_;
  Blocks blocks_;
  AttentionMask mask_;
  Fetcher fetcher_;
  Coordinates head_;
  Index first_query_;
  /// In the team that weighs one query's keys.
  Member member_;
  int64_t own_keys_;
  LocalMemory slabs_;
  LocalMemory scores_;
  LocalMemory factors_;
  /// The latest block of keys in which some item has found a score that counts.
  LocalMemory last_needed_;
  Slab queries_;
  Slab keys_;
  Slab values_;
  Slab weights_;
  RegisterTile results_;
  /// The query's largest score so far, and the sum of the weights of this item's keys.
  Variable peak_;
  Variable total_;
};

/// Dividing last is right only where nothing but a rounding lies between the softmax and the second product.
bool can_go_online(const Graph& body, const Attention& attention) {
  const Node* weights = &body.producer(attention.weighting->inputs[0]);
  if (weights->is("cast") && is_float(weights->type().dtype)) weights = &body.producer(weights->inputs[0]);
  return weights == attention.softmax && attention.of_scores.sums == DType::Float32 &&
         attention.of_results.sums == DType::Float32 &&
         compute_type(attention.softmax->type().dtype) == DType::Float32;
}

bool fits(const Blocks& blocks, const Target& target) {
  const int64_t most_sums = 2 * std::max(blocks.width.per_item, blocks.keys.per_item);
  const int64_t fetched =
      (blocks.weights_start - (target.has_async_copies ? blocks.values_start : blocks.keys_start)) /
      blocks.group_size;
  return blocks.group_size <= target.group_size && blocks.keys.per_item >= 2 &&
         blocks.local_bytes() <= target.local_bytes && std::max(most_sums, fetched) <= kMostSumsPerItem;
}

int64_t groups_of(const Attention& attention, const Blocks& blocks) {
  return element_count(attention.heads) * ceil_divide(attention.queries, blocks.rows.size());
}

/// In cycles of one multiprocessor.
double estimate_cycles(const Attention& attention, const Blocks& blocks, const Target& target) {
  constexpr double kLatencyCycles = 1200;
  constexpr double kCyclesPerScore = 0.4;
  constexpr double kCyclesPerFetchedUnit = 0.15;
  const double units_per_cycle = attention.of_scores.mma_left ? 512 : 64;
  const auto per_unit = static_cast<double>(ceil_divide(groups_of(attention, blocks), target.compute_units));
  const int64_t room = std::max<int64_t>(1, target.unit_local_bytes / blocks.local_bytes());
  const double resident = std::min(per_unit, static_cast<double>(room));
  const auto fetched = static_cast<double>(blocks.weights_start - blocks.keys_start);
  const double work = (fetched * (kCyclesPerFetchedUnit + (blocks.rows.size() / units_per_cycle))) +
                      (blocks.rows.size() * blocks.keys.size() * kCyclesPerScore);
  const double busy_share = std::min(1.0, 0.5 + (resident * blocks.group_size / 512));
  return per_unit * ceil_divide(attention.keys, blocks.keys.size()) *
         ((kLatencyCycles / resident) + (work / busy_share));
}

/// The best first. `kApart` is a launch for each anchor.
std::vector<ScheduleChoice> block_candidates(const Graph& body, const Attention& attention,
                                             const Target& target) {
  if (!can_go_online(body, attention) || attention.queries < kFewestQueries) return {{kApart}};
  Ranking ranking;
  int64_t most_groups = 0;
  for (const int64_t queries : {16, 32, 64}) {
    for (const int64_t keys : {32, 64, 128}) {
      for (const int64_t items : {128, 256}) {
        const Blocks blocks(attention, {queries, keys, items});
        if (!fits(blocks, target)) continue;
        ranking.add({queries, keys, items}, estimate_cycles(attention, blocks, target));
        most_groups = std::max(most_groups, groups_of(attention, blocks));
      }
    }
  }
  // Apart, the scores take memory, so that is offered only where there are few of them, or no blocks fit.
  if (2 * most_groups < target.compute_units) ranking.add({kApart}, 0);
  return std::move(ranking).best();
}

void launch_apart(KernelWriter& writer, const Attention& attention, const Target& target) {
  const Value output = writer.output();
  const auto compute = [&](Value value, const std::function<void()>& launch) {
    writer.hold_whole(value);
    writer.aim_at(value);
    launch();
    writer.aim_at(output);
  };
  for (const Value value :
       {attention.scoring->inputs[0], attention.scoring->inputs[1], attention.weighting->inputs[1]}) {
    if (!writer.is_in_memory(value)) compute(value, [&] { launch_copy(writer, value, target); });
  }
  compute(attention.softmax->inputs[0],
          [&] { launch_product(writer, *attention.scoring, target, "scores_tile"); });
  compute(attention.weighting->inputs[0], [&] { launch_reduce(writer, *attention.softmax, target); });
  launch_product(writer, *attention.weighting, target);
}

}  // namespace

void launch_attention(KernelWriter& writer, const Target& target) {
  ProgramBuilder& builder = writer.builder();
  const Attention attention(writer, target);
  const ScheduleChoice choice = builder.choose("block", block_candidates(writer.body(), attention, target));
  if (choice[0] == kApart) {
    builder.describe("Schedule: attention, with launches of their own for the products and the softmax");
    return launch_apart(writer, attention, target);
  }
  const Blocks blocks(attention, choice);
  builder.describe(cat("Schedule: attention with an online softmax, in blocks of ", blocks.rows.size(),
                       " queries by ", blocks.keys.size(), " keys"));
  builder.launch(groups_of(attention, blocks), blocks.group_size, [&](const Index& group, const Index& item) {
    BlockWriter(writer, attention, blocks, target, group, item).write();
  });
}

}  // namespace spanlight::codegen::gpu
