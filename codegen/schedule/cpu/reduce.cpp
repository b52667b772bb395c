// The schedules of row programs: reductions and scans. A vector holds either a piece of one row, or one
// element of each of several rows.
#include <algorithm>

#include "codegen/loops/operations.h"
#include "codegen/schedule/common/rows.h"
#include "codegen/schedule/cpu/schedules.h"
#include "core/ops/op.h"

namespace spanlight::codegen {
namespace {

/// A float32 sum of more terms in one lane is kept in float64, since its error grows with their number.
constexpr int64_t kLongestFloatSum = 256;
/// Saved terms should stay in the cache.
constexpr int64_t kLongestSavedRow = 1 << 16;

struct RowSweeps {
  Sweep across;
  Sweep along;
};

bool contains(const Formula& formula, const Formula& part) {
  return &*formula == &*part ||
         std::any_of(formula->arguments.begin(), formula->arguments.end(),
                     [&](const Formula& argument) { return contains(argument, part); });
}

/// Several registers to a step, where the run is long enough, make as many independent chains of
/// instructions.
Sweep widened(Sweep sweep, int64_t factor, int64_t fewest_steps) {
  if (count_of(sweep.inner) >= sweep.lanes * factor * fewest_steps) sweep.lanes *= factor;
  return sweep;
}

std::vector<RowSweeps> ways_over(const TensorType& rows, const Axes& axes, const Target& target,
                                 bool may_split_rows) {
  const auto [across, along] = split_rows(rows, axes);
  std::vector<RowSweeps> ways{{scalar_sweep(across), scalar_sweep(along)}};
  if (rows.elements() <= kFewElements) return ways;
  const int64_t lanes = target.lanes(DType::Float32);
  for (const Sweep& sweep : vector_sweeps(across, lanes))
    ways.push_back({widened(sweep, 2, 2), scalar_sweep(along)});
  if (!may_split_rows) return ways;
  for (const Sweep& sweep : vector_sweeps(along, lanes))
    ways.push_back({scalar_sweep(across), widened(sweep, 4, 4)});
  return ways;
}

/// Writes the passes over one row, or over the rows in one vector.
class RowWriter {
 public:
  RowWriter(KernelWriter& writer, const Node& anchor, const RowSweeps& sweeps)
      : writer_(&writer),
        builder_(&writer.builder()),
        anchor_(&anchor),
        formulas_(writer, anchor),
        along_(sweeps.along),
        lanes_(sweeps.along.lanes * sweeps.across.lanes),
        may_save_(along_.steps() * lanes_ <= kLongestSavedRow) {}

  void write(const Point& row) {
    for (const RowPass pass : passes_of(formulas_.program())) write_pass(pass, row);
    if (!formulas_.program().per_element) {
      formulas_.finish_row(row);
      return;
    }
    sweep_in_order(*builder_, along_, row, [&](const Point& point, const Index& step) {
      writer_->finish_element(*anchor_, point, lowering_with_saved(point, step)(formulas_.program().result));
    });
  }

 private:
  /// A costly term that one pass leaves in scratch memory for the later ones.
  struct Saved {
    Formula term;
    Expr scratch;
  };

  Expr identity_for(const Reduction& reduction) const {
    const DType dtype = reduction.term->dtype;
    const bool is_long =
        dtype == DType::Float32 && reduction.combine == Primitive::Add && along_.steps() > kLongestFloatSum;
    return identity_of(*builder_, reduction.combine, is_long ? DType::Float64 : dtype);
  }

  void write_pass(RowPass pass, const Point& row) {
    std::vector<Variable> totals;
    std::vector<Saved> saving;
    for (const Reduction& reduction : pass) {
      totals.emplace_back(identity_for(reduction), lanes_);
      if (may_save_) find_worth_saving(reduction.term, pass, saving);
    }
    sweep_in_order(*builder_, along_, row, [&](const Point& point, const Index& step) {
      FormulaLowering lower = lowering_with_saved(point, step);
      for (size_t index = 0; index < pass.size(); ++index) {
        const Expr identity = identity_for(pass[index]);
        const Expr term = cast(lower(pass[index].term), identity.dtype());
        totals[index].set(combine(pass[index].combine, totals[index].get(),
                                  along_.lanes > 1 ? select(point.mask, term, identity) : term));
      }
      for (const Saved& saved : saving) store(saved.scratch, slot(step), lower(saved.term));
    });
    saved_.insert(saved_.end(), saving.begin(), saving.end());
    for (size_t index = 0; index < pass.size(); ++index) {
      const Expr total = totals[index].get();
      formulas_.add_reduced(cast(along_.lanes > 1 ? combine_lanes(pass[index].combine, total) : total,
                                 pass[index].term->dtype));
    }
  }

  bool is_needed_after(RowPass pass, const Formula& term) const {
    const auto later =
        formulas_.program().reductions.begin() + formulas_.reductions_done() + std::ssize(pass);
    return contains(formulas_.program().result, term) ||
           std::any_of(later, formulas_.program().reductions.end(),
                       [&](const Reduction& next) { return contains(next.term, term); });
  }

  void find_worth_saving(const Formula& term, RowPass pass, std::vector<Saved>& found) {
    const auto is_term = [&](const Saved& saved) { return &*saved.term == &*term; };
    if (std::any_of(saved_.begin(), saved_.end(), is_term) ||
        std::any_of(found.begin(), found.end(), is_term))
      return;
    const bool is_computed_operand = term->primitive == Primitive::Operand && is_float(term->dtype) &&
                                     !writer_->is_in_memory(anchor_->inputs[term->index]);
    if ((is_computed_operand || term->primitive == Primitive::Exp) && is_needed_after(pass, term)) {
      const std::string name = cat("row", saved_.size() + found.size());
      found.push_back(
          {term, builder_->allocate({name, AddressSpace::Private, term->dtype, along_.steps() * lanes_})});
      return;
    }
    for (const Formula& argument : term->arguments) find_worth_saving(argument, pass, found);
  }

  Index slot(const Index& step) const { return (step * lanes_) + builder_->lane(lanes_); }

  FormulaLowering lowering_with_saved(const Point& point, const Index& step) {
    FormulaLowering lower = formulas_.at(point);
    for (const Saved& saved : saved_) lower.assume(saved.term, load(saved.scratch, slot(step)));
    return lower;
  }

  KernelWriter* writer_;
  ProgramBuilder* builder_;
  const Node* anchor_;
  RowFormulas formulas_;
  Sweep along_;
  int64_t lanes_;
  bool may_save_;
  std::vector<Saved> saved_;
};

void write_scan(KernelWriter& writer, const Node& anchor, const RowSweeps& sweeps, const Point& row) {
  ProgramBuilder& builder = writer.builder();
  const Reduction reduction = row_program_of(writer.body(), anchor).reductions.front();
  const DType dtype = reduction.term->dtype;
  // As in PyTorch, the running value of float32 is float64.
  const DType wide = anchor.type().dtype == DType::Float32 ? DType::Float64 : dtype;
  const Variable total(identity_of(builder, reduction.combine, wide), sweeps.across.lanes);
  sweep_in_order(builder, sweeps.along, row, [&](const Point& point, const Index&) {
    FormulaLowering lower(
        builder, [&](const Formula::Term& leaf) { return writer.element(anchor.inputs[leaf.index], point); });
    const Expr term = cast(lower(reduction.term), wide);
    total.set(combine(reduction.combine, total.get(), term));
    writer.finish_element(anchor, point, cast(total.get(), dtype));
  });
}

using WriteRow = std::function<void(KernelWriter&, const RowSweeps&, const Point& row)>;

LoopProgram schedule_rows(const KernelSource& source, int64_t rank, const std::vector<RowSweeps>& ways,
                          const WriteRow& write) {
  return cheapest_of(source, ways.size(), [&](KernelWriter& writer, size_t way) {
    const Sweep& along = ways[way].along;
    writer.builder().describe(cat("Schedule: passes over rows of ", along.elements(),
                                  along.lanes > 1 ? cat(", in vectors of ", along.lanes) : ""));
    sweep_in_parallel(writer.builder(), ways[way].across, rank, ways[way].along.elements(),
                      [&](const Point& row, const Index&) { write(writer, ways[way], row); });
  });
}

}  // namespace

void write_row(KernelWriter& writer, const Node& anchor, const Point& row, const Target& target) {
  const TensorType& rows = writer.type(anchor.inputs[0]);
  const Sweep along{.inner = {{rows.rank() - 1, rows.shape.back()}}, .lanes = target.lanes(DType::Float32)};
  RowWriter(writer, anchor, {{}, widened(along, 4, 4)}).write(row);
}

LoopProgram schedule_reduce(const KernelSource& source, const Node& anchor, const Target& target) {
  const TensorType rows = rows_in_memory(source.body, anchor);
  return schedule_rows(source, rows.rank(),
                       ways_over(rows, anchor.attributes["axes"].integers(), target, true),
                       [&](KernelWriter& writer, const RowSweeps& sweeps, const Point& row) {
                         RowWriter(writer, anchor, sweeps).write(row);
                       });
}

LoopProgram schedule_scan(const KernelSource& source, const Node& anchor, const Target& target) {
  const TensorType rows = rows_in_memory(source.body, anchor);
  return schedule_rows(source, rows.rank(),
                       ways_over(rows, {anchor.attributes["axis"].integer()}, target, false),
                       [&](KernelWriter& writer, const RowSweeps& sweeps, const Point& row) {
                         write_scan(writer, anchor, sweeps, row);
                       });
}

}  // namespace spanlight::codegen
