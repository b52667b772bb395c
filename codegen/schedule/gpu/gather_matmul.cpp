// Batches are equally long, so a matrix's last one has spare places. Matrix number m starts at the batch
// `m + rows before it / places`, which leaves room for those before it, and which its item finds by itself.
#include "codegen/schedule/gpu/gather_matmul.h"

#include <algorithm>
#include <bit>
#include <memory>

#include "codegen/loops/operations.h"
#include "codegen/schedule/gpu/teams.h"

namespace spanlight::codegen::gpu {
namespace {

/// With fewer rows for each matrix, tiles would be mostly spare places.
constexpr int64_t kFewestSharingRows = 4;
/// The heights of the smallest and the largest tile.
constexpr int64_t kFewestPlaces = 16;
constexpr int64_t kMostPlaces = 128;
constexpr int64_t kSpare = -1;

struct BatchTables {
  int64_t batches = 0;
  int64_t places = 0;
  /// By batch, and by place of all batches.
  Scratch matrices;
  Scratch rows;
};

void collect_rows(KernelWriter& writer, const Node& anchor, const BatchTables& tables, const Index& matrix) {
  ProgramBuilder& builder = writer.builder();
  const int64_t rows = anchor.type().shape[0];
  const auto as_entry = [&](const Index& index) { return cast(builder.value(index), DType::Int32); };
  const Variable before(as_entry(0), 1);
  const Variable through(as_entry(0), 1);
  builder.loop(0, rows, [&](const Index& row) {
    const Index pick = pick_of(writer, anchor, row);
    before.set(before.get() + cast(builder.less(pick, matrix), DType::Int32));
    through.set(through.get() + cast(builder.less(pick, matrix + 1), DType::Int32));
  });
  const Index first = matrix + (as_index(before.get(), {0, rows}) / tables.places);
  const Index end = matrix + 1 + (as_index(through.get(), {0, rows}) / tables.places);
  builder.loop(first, end, [&](const Index& batch) { tables.matrices.set(batch, as_entry(matrix)); });
  const Variable next(as_entry(first * tables.places), 1);
  const auto next_place = [&] { return as_index(next.get(), {0, tables.batches * tables.places}); };
  builder.loop(0, rows, [&](const Index& row) {
    builder.branch(equal(as_entry(pick_of(writer, anchor, row)), as_entry(matrix)), [&] {
      tables.rows.set(next_place(), as_entry(row));
      next.set(as_entry(next_place() + 1));
    });
  });
  builder.loop(next_place(), end * tables.places,
               [&](const Index& place) { tables.rows.set(place, as_entry(kSpare)); });
}

/// Reads a table that an earlier launch has written, and each entry only once, so that index arithmetic sees
/// which terms of a row lie together. Outside a launch, where only strides are asked for, every entry is 0.
class TableReader {
 public:
  TableReader(ProgramBuilder& builder, const Scratch& table, Range range)
      : builder_(&builder), table_(table), range_(range) {}

  Index operator[](const Index& index) {
    if (!builder_->is_in_launch()) return 0;
    const auto is_same = [&](const auto& known) {
      return builder_->sees(known.second) && known.first == index;
    };
    const auto found = std::ranges::find_if(read_, is_same);
    return as_index((found != read_.end() ? *found : read_.emplace_back(index, table_.get(index))).second,
                    range_);
  }

 private:
  ProgramBuilder* builder_;
  Scratch table_;
  Range range_;
  std::vector<std::pair<Index, Expr>> read_;
};

Product product_by_row(KernelWriter& writer, const Node& anchor) {
  ProgramBuilder& builder = writer.builder();
  const auto matrix = [&](const Index& row) {
    return builder.is_in_launch() ? pick_of(writer, anchor, row) : 0;
  };
  return picked_product(writer, anchor, anchor.type().shape[0], 1,
                        {.matrix = matrix,
                         .row = [](const Index& batch, const Index&) { return batch; },
                         .has_row = [&](const Index&, const Index&) { return builder.truth(true); }});
}

}  // namespace

Product gather_matmul_product(KernelWriter& writer, const Node& anchor, const Target& target) {
  ProgramBuilder& builder = writer.builder();
  const int64_t rows = anchor.type().shape[0];
  const int64_t matrices = writer.type(anchor.inputs[1]).shape[0];
  if (rows < kFewestSharingRows * matrices) return product_by_row(writer, anchor);
  const auto half_of_likely =
      static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(rows / matrices / 2)));
  const int64_t places = std::clamp(half_of_likely, kFewestPlaces, kMostPlaces);
  const int64_t batches = matrices + (rows / places);
  const BatchTables tables{batches, places, Scratch(builder, AddressSpace::Temporary, DType::Int32, batches),
                           Scratch(builder, AddressSpace::Temporary, DType::Int32, batches * places)};
  builder.describe(cat("Rows that pick the same matrix are collected in batches of ", places));
  launch_over(builder, matrices, target,
              [&](const Index& matrix) { collect_rows(writer, anchor, tables, matrix); });
  const auto matrix_of = std::make_shared<TableReader>(builder, tables.matrices, Range{0, matrices - 1});
  const auto row_at = std::make_shared<TableReader>(builder, tables.rows, Range{kSpare, rows - 1});
  const auto entry = [=](const Index& batch, const Index& place) {
    return (*row_at)[(batch * places) + place];
  };
  return picked_product(
      writer, anchor, batches, places,
      {.matrix = [=](const Index& batch) { return (*matrix_of)[batch]; },
       .row = [=, &builder](const Index& batch,
                            const Index& place) { return builder.maximum(entry(batch, place), 0); },
       .has_row = [=, &builder](const Index& batch,
                                const Index& place) { return builder.less(kSpare, entry(batch, place)); }});
}

}  // namespace spanlight::codegen::gpu
