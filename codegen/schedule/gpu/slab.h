// How the operands of a product get from global memory into a work-group's local memory.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "codegen/schedule/gpu/teams.h"
#include "core/ir/graph.h"

namespace spanlight::codegen::gpu {

/// How a product multiplies. Local memory holds its operands as *units*: words of narrow terms for tensor
/// cores, and otherwise single terms in the dtype of the sums.
struct Arithmetic {
  DType sums = DType::Float32;
  /// The left operand's dtype, where tensor cores take it.
  std::optional<DType> mma_left;
  bool is_tf32 = false;

  /// A unit as it is multiplied.
  Expr rounded(Expr unit) const;
  DType unit() const { return mma_left ? DType::Int32 : sums; }
  int64_t terms_in_unit() const { return mma_left ? size_of(DType::Int32) / size_of(*mma_left) : 1; }
};

/// Tensor cores where the target has them for the product's operands.
Arithmetic arithmetic_for(const Graph& body, const Node& product, const Target& target);

/// One operand as lines of terms. The lines are rows of the left operand, and columns of the right one.
struct Operand {
  template <typename Result>
  using AtTerm = std::function<Result(const Index& line, const Index& step)>;

  DType dtype = DType::Float32;
  int64_t lines = 1;
  int64_t depth = 1;
  /// The terms in each tap of a convolution, and otherwise the depth.
  int64_t tap_length = 1;
  /// Whether neighbours along the depth are neighbours in memory.
  bool is_along_depth = true;
  /// In the dtype of the sums.
  std::function<Expr(const Index& line, const Index& step, Expr mask)> term;
  /// False for a tap in a convolution's padding. Absent where there is none.
  AtTerm<Expr> is_inside;
  /// What stands there, and beyond the depth. For one operand of a product it is zero.
  int64_t padding = 0;
  /// Where a term is stored. Absent where it is computed.
  std::function<Expr()> data;
  AtTerm<Index> offset;
};

/// Whether its runs are stored as local memory holds them, and so can be copied there as they are.
bool has_plain_runs(const Operand& operand, const Arithmetic& arithmetic);

/// `count` units of a line, from the term `step` on, which is a multiple of all their terms. A line beyond
/// the last reads as the last.
std::vector<Expr> read_units(ProgramBuilder& builder, const Operand& operand, const Arithmetic& arithmetic,
                             const Index& line, const Index& step, int64_t count);
/// Units from terms that are in the dtype of the sums, and that `dtype` holds exactly.
std::vector<Expr> units_of(const std::vector<Expr>& terms, DType dtype, const Arithmetic& arithmetic);

/// Local memory that holds values of any one size by turns.
class LocalMemory {
 public:
  LocalMemory(ProgramBuilder& builder, DType dtype, int64_t elements);
  int64_t elements() const { return elements_; }
  Expr get(const Index& index, DType dtype) const;
  void set(const Index& index, Expr value) const;
  Expr address(const Index& index) const { return scratch_.address(index); }

 private:
  DType dtype_;
  int64_t elements_;
  Scratch scratch_;
};

/// One item of a work-group that fills slabs.
struct Fetcher {
  ProgramBuilder* builder = nullptr;
  Index item;
  int64_t group_size = 1;
  bool has_async_copies = false;

  /// These two do nothing where the target has no such copies.
  void end_copies() const;
  void await_copies(int64_t pending) const;
};

/// The units in a line of a chunk.
inline constexpr int64_t kChunk = 16;

/// Some lines of an operand in local memory, in chunks along the depth.
///
/// A GPU serves the wide accesses of 8 neighbouring items at once, if those cover all 32 banks. Two lines of
/// a chunk fill the banks, and each pair of lines has its 4 runs rotated one place further than the pair
/// before. So the items may take 4 runs of 2 lines, as tensor cores want, or one run of 8 lines, as the
/// others do:
///
///     lines 0 and 1     a b c d  a b c d
///     lines 2 and 3     d a b c  d a b c
///
/// In every other chunk the two lines of a pair change places. So the items may also take 8 runs of one line,
/// as they do when they fetch it.
class Slab {
 public:
  /// What one item has read from global memory.
  struct Fetched {
    Index line;
    Index run;
    Expr is_own;
    std::vector<Expr> units;
  };

  /// `depth` counts units, in whole chunks.
  Slab(const LocalMemory& memory, Index start, const Arithmetic& arithmetic, int64_t lines, int64_t depth)
      : memory_(&memory), start_(std::move(start)), arithmetic_(arithmetic), lines_(lines), depth_(depth) {}

  int64_t depth() const { return depth_; }
  std::vector<Expr> get_run(const Index& line, const Index& run) const;
  void set_unit(const Index& line, const Index& unit, Expr value) const;

  /// Starts on the item's share of the slab that begins at a line and a term of the operand. That is there
  /// once the result is stored, and where the target has them, the copies are awaited.
  std::vector<Fetched> fetch(const Fetcher& fetcher, const Operand& operand, const Index& first_line,
                             const Index& first_step) const;
  void store(const std::vector<Fetched>& fetched) const;

 private:
  Index place_of(const Index& line, const Index& run) const;
  /// False where the run turns out not to lie in one aligned piece.
  bool copy_run(const Operand& operand, const Index& line, const Index& step, const Index& place,
                Expr is_own) const;

  const LocalMemory* memory_;
  Index start_;
  Arithmetic arithmetic_;
  int64_t lines_;
  int64_t depth_;
};

}  // namespace spanlight::codegen::gpu
