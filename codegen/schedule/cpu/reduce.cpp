// The schedules of row programs: reductions and scans. A vector holds either a piece of one row, or one
// element of each of several rows.
//
// A long row is reduced in parts, whose totals are then combined in order. Only the row's shape decides the
// parts. Either one task takes them all, or each part is a task. Both do the same arithmetic, so the number
// of threads changes no result.
#include <algorithm>
#include <optional>

#include "codegen/loops/operations.h"
#include "codegen/schedule/common/rows.h"
#include "codegen/schedule/common/storage.h"
#include "codegen/schedule/cpu/schedules.h"
#include "core/ops/op.h"

namespace spanlight::codegen {
namespace {

/// A float32 sum of more terms in one lane is kept in float64, since its error grows with their number.
constexpr int64_t kLongestFloatSum = 256;
/// Saved terms should stay in the cache.
constexpr int64_t kLongestSavedRow = 1 << 16;
/// The vectors in a part of a long row, unless that would make too many parts.
constexpr int64_t kStepsInPart = 128;
constexpr int64_t kMostParts = 512;
/// Whole rows stay in one core's cache from pass to pass, which is worth a few idle threads.
constexpr double kLeastBusyShare = 0.75;
/// Each row has a total for each part, so this keeps their table under 16 MB.
constexpr int64_t kMostRowsInBands = 4096;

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

/// Absent for a row that is reduced in one go.
std::optional<SweepParts> parts_of(const Sweep& along) {
  if (along.steps() <= kLongestFloatSum) return {};
  return SweepParts(along, std::max(kStepsInPart, ceil_divide(along.steps(), kMostParts)));
}

/// The dtype in which a reduction of so many steps keeps its running value.
DType running_dtype(const Reduction& reduction, int64_t steps) {
  const DType dtype = reduction.term->dtype;
  const bool is_long =
      dtype == DType::Float32 && reduction.combine == Primitive::Add && steps > kLongestFloatSum;
  return is_long ? DType::Float64 : dtype;
}

/// The running values of the reductions of one pass, each over `steps` steps.
class Totals {
 public:
  Totals(ProgramBuilder& builder, RowPass pass, int64_t steps, int64_t lanes) : pass_(pass) {
    for (const Reduction& reduction : pass) {
      identities_.push_back(identity_of(builder, reduction.combine, running_dtype(reduction, steps)));
      totals_.emplace_back(identities_.back(), lanes);
    }
  }

  void add(size_t index, Expr term, Expr mask) const {
    const Expr identity = identities_[index];
    const Expr wide = cast(term, identity.dtype());
    totals_[index].set(combine(pass_[index].combine, totals_[index].get(),
                               mask.always() ? wide : select(mask, wide, identity)));
  }

  Expr get(size_t index) const { return totals_[index].get(); }

 private:
  RowPass pass_;
  std::vector<Expr> identities_;
  std::vector<Variable> totals_;
};

/// Writes the passes over one row, or over the rows in one vector.
class RowWriter {
 public:
  RowWriter(KernelWriter& writer, const Node& anchor, const RowSweeps& sweeps)
      : writer_(&writer),
        builder_(&writer.builder()),
        anchor_(&anchor),
        formulas_(writer, anchor),
        along_(sweeps.along),
        parts_(parts_of(along_)),
        rows_(sweeps.across.lanes),
        lanes_(along_.lanes * rows_),
        may_save_(along_.steps() * lanes_ <= kLongestSavedRow) {}

  /// Gives the total of each reduction of a pass over the part with that number.
  using PartTotals = std::function<std::vector<Expr>(const Index& part)>;

  void write(const Point& row) {
    for (const RowPass pass : passes_of(formulas_.program())) write_pass(pass, row);
    if (formulas_.program().per_element) {
      sweep_in_order(*builder_, along_, row, finishing());
    } else {
      finish_row(row);
    }
  }

  // The same in steps, for a row whose parts are tasks.
  void add_reduced(Expr value) { formulas_.add_reduced(value); }
  void finish_row(const Point& row) const { formulas_.finish_row(row); }
  void finish_part(const Point& row, const Index& part) {
    sweep_part(*builder_, along_, *parts_, part, row, finishing());
  }
  std::vector<Expr> reduce_part(RowPass pass, const Point& row, const Index& part) {
    return reduce(pass, row, part, {});
  }

  std::vector<Expr> combine_parts(RowPass pass, const PartTotals& totals_of) const {
    const Totals totals(*builder_, pass, along_.steps(), rows_);
    builder_->loop(0, parts_->count(), [&](const Index& part) {
      const std::vector<Expr> terms = totals_of(part);
      for (size_t index = 0; index < pass.size(); ++index)
        totals.add(index, terms[index], builder_->truth(true));
    });
    std::vector<Expr> results;
    for (size_t index = 0; index < pass.size(); ++index)
      results.push_back(cast(totals.get(index), pass[index].term->dtype));
    return results;
  }

 private:
  /// A costly term that one pass leaves in scratch memory for the later ones.
  struct Saved {
    Formula term;
    Expr scratch;
  };

  Visit finishing() {
    return [this](const Point& point, const Index& step) {
      writer_->finish_element(*anchor_, point, lowering_with_saved(point, step)(formulas_.program().result));
    };
  }

  void write_pass(RowPass pass, const Point& row) {
    std::vector<Saved> saving;
    for (const Reduction& reduction : pass) {
      if (may_save_) find_worth_saving(reduction.term, pass, saving);
    }
    const PartTotals totals_of = [&](const Index& part) { return reduce(pass, row, part, saving); };
    for (const Expr total : parts_ ? combine_parts(pass, totals_of) : totals_of(0)) add_reduced(total);
    saved_.insert(saved_.end(), saving.begin(), saving.end());
  }

  /// The totals over one part, or over all of a row that has none.
  std::vector<Expr> reduce(RowPass pass, const Point& row, const Index& part,
                           const std::vector<Saved>& saving) {
    const Totals totals(*builder_, pass, parts_ ? parts_->steps() : along_.steps(), lanes_);
    const Visit add_terms = [&](const Point& point, const Index& step) {
      FormulaLowering lower = lowering_with_saved(point, step);
      const Expr mask = along_.lanes > 1 ? point.mask : builder_->truth(true);
      for (size_t index = 0; index < pass.size(); ++index) totals.add(index, lower(pass[index].term), mask);
      for (const Saved& saved : saving) store(saved.scratch, slot(step), lower(saved.term));
    };
    if (parts_) {
      sweep_part(*builder_, along_, *parts_, part, row, add_terms);
    } else {
      sweep_in_order(*builder_, along_, row, add_terms);
    }
    std::vector<Expr> results;
    for (size_t index = 0; index < pass.size(); ++index) {
      const Expr total =
          along_.lanes > 1 ? combine_lanes(pass[index].combine, totals.get(index)) : totals.get(index);
      results.push_back(parts_ ? total : cast(total, pass[index].term->dtype));
    }
    return results;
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
  std::optional<SweepParts> parts_;
  /// In one vector.
  int64_t rows_;
  int64_t lanes_;
  bool may_save_;
  std::vector<Saved> saved_;
};

/// Writes rows whose parts are tasks. Each pass takes two phases: one reduces the parts, and one combines
/// them.
class SplitRowsWriter {
 public:
  SplitRowsWriter(KernelWriter& writer, const Node& anchor, const RowSweeps& sweeps, const SweepParts& parts)
      : writer_(&writer),
        builder_(&writer.builder()),
        anchor_(&anchor),
        sweeps_(sweeps),
        parts_(parts),
        program_(row_program_of(writer.body(), anchor)) {}

  void write() {
    builder_->describe(cat("Schedule: passes over rows of ", sweeps_.along.elements(), ", each in ",
                           parts_.count(), " parts"));
    builder_->describe(cat("Tasks: ", sweeps_.across.steps() * parts_.count(), ", each one part"));
    for (const RowPass pass : passes_of(program_)) combine_parts(pass, reduce_parts(pass));
    if (program_.per_element) {
      for_each_part([](RowWriter& rows, const Point& row, const Index&, const Index& part) {
        rows.finish_part(row, part);
      });
    }
  }

 private:
  /// Memory that all tasks share, with `count` totals for each row.
  struct Table {
    size_t buffer = 0;
    DType dtype = DType::Float32;
    int64_t count = 1;
  };

  using VisitPart =
      std::function<void(RowWriter& rows, const Point& row, const Index& step, const Index& part)>;

  Table add_table(DType dtype, int64_t count) const {
    const TensorType type{dtype, {sweeps_.across.steps(), count, sweeps_.across.lanes}, {}};
    const std::string name = cat("totals", builder_->program().buffers.size());
    return {builder_->add_buffer(buffer_for(name, AddressSpace::Temporary, type)), dtype, count};
  }

  Index slot(const Table& table, const Index& step, const Index& part) const {
    return (((step * table.count) + part) * sweeps_.across.lanes) + builder_->lane(sweeps_.across.lanes);
  }

  void put(const Table& table, const Index& step, const Index& part, Expr total) const {
    store(builder_->address(table.buffer), slot(table, step, part), narrow(total, table.dtype));
  }

  Expr get(const Table& table, const Index& step, const Index& part) const {
    return widen(load(builder_->address(table.buffer), slot(table, step, part)), table.dtype);
  }

  /// Adds a phase with `count` tasks for each vector of rows. Their writer knows the totals of the earlier
  /// passes.
  void add_phase(int64_t count, const VisitPart& visit) const {
    const Sweep& across = sweeps_.across;
    builder_->phase(across.steps() * count, [&](const Index& task) {
      // Neighbouring tasks read neighbouring memory. Rows that share a vector lie innermost.
      const bool parts_lead = across.lanes > 1;
      const Index part = parts_lead ? task / across.steps() : task % count;
      const Index vector = parts_lead ? task % across.steps() : task / count;
      const Point origin = writer_->point(Coordinates(writer_->type(anchor_->inputs[0]).rank()));
      sweep_part(*builder_, across, {across, 1}, vector, origin, [&](const Point& row, const Index& step) {
        RowWriter rows(*writer_, *anchor_, sweeps_);
        for (const Table& table : totals_) rows.add_reduced(get(table, step, 0));
        visit(rows, row, step, part);
      });
    });
  }

  void for_each_part(const VisitPart& visit) const { add_phase(parts_.count(), visit); }

  std::vector<Table> reduce_parts(RowPass pass) const {
    std::vector<Table> tables;
    for (const Reduction& reduction : pass)
      tables.push_back(add_table(running_dtype(reduction, parts_.steps()), parts_.count()));
    for_each_part([&](RowWriter& rows, const Point& row, const Index& step, const Index& part) {
      const std::vector<Expr> totals = rows.reduce_part(pass, row, part);
      for (size_t index = 0; index < pass.size(); ++index) put(tables[index], step, part, totals[index]);
    });
    return tables;
  }

  void combine_parts(RowPass pass, const std::vector<Table>& of_parts) {
    const bool ends_row = !program_.per_element && totals_.size() + pass.size() == program_.reductions.size();
    std::vector<Table> tables;
    for (const Reduction& reduction : pass) tables.push_back(add_table(reduction.term->dtype, 1));
    add_phase(1, [&](RowWriter& rows, const Point& row, const Index& step, const Index&) {
      const std::vector<Expr> totals = rows.combine_parts(pass, [&](const Index& part) {
        std::vector<Expr> terms;
        terms.reserve(of_parts.size());
        for (const Table& table : of_parts) terms.push_back(get(table, step, part));
        return terms;
      });
      for (size_t index = 0; index < pass.size(); ++index) {
        put(tables[index], step, 0, totals[index]);
        rows.add_reduced(totals[index]);
      }
      if (ends_row) rows.finish_row(row);
    });
    totals_.insert(totals_.end(), tables.begin(), tables.end());
  }

  KernelWriter* writer_;
  ProgramBuilder* builder_;
  const Node* anchor_;
  RowSweeps sweeps_;
  SweepParts parts_;
  RowProgram program_;
  /// Of the reductions that are done.
  std::vector<Table> totals_;
};

/// Whether tasks of whole rows would leave many of the threads idle.
bool has_few_rows(const Sweep& across, int64_t threads) {
  const int64_t places = ceil_divide(across.steps(), threads) * threads;
  return static_cast<double>(across.steps()) < kLeastBusyShare * static_cast<double>(places);
}

/// Whether each task of whole rows would read from all over the operand, as a mean over an image's pixels
/// does. The kernel before has left a band of that with each core, and a part lies within one band.
bool crosses_bands(const Sweep& across, const RowProgram& program, int64_t threads) {
  const bool reads_once = !program.per_element && passes_of(program).size() == 1;
  const bool rows_lie_innermost = across.lanes > 1 && across.outer.empty();
  return threads > 1 && reads_once && rows_lie_innermost && across.elements() <= kMostRowsInBands;
}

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

LoopProgram schedule_reduce(const KernelSource& source, const Node& anchor, const Target& target) {
  const TensorType rows = rows_in_memory(source.body, anchor);
  const std::vector<RowSweeps> ways = ways_over(rows, anchor.attributes["axes"].integers(), target, true);
  // The way decides the order of a sum. So it is chosen for whole rows, whose cost knows no threads.
  LoopProgram whole = schedule_rows(source, rows.rank(), ways,
                                    [&](KernelWriter& writer, const RowSweeps& sweeps, const Point& row) {
                                      RowWriter(writer, anchor, sweeps).write(row);
                                    });
  const RowSweeps& way = ways[whole.choices.at(kSweepChoice)[0]];
  const std::optional<SweepParts> parts = parts_of(way.along);
  const bool gains_by_parts = has_few_rows(way.across, target.threads) ||
                              crosses_bands(way.across, row_program_of(source.body, anchor), target.threads);
  if (!parts || !gains_by_parts) return whole;
  KernelWriter writer(source);
  SplitRowsWriter(writer, anchor, way, *parts).write();
  LoopProgram split = writer.builder().finish();
  split.choices = std::move(whole.choices);
  split.candidates = std::move(whole.candidates);
  return split;
}

void write_rows_in_task(KernelWriter& writer, const Node& anchor, const Target& target) {
  const TensorType rows = rows_in_memory(writer.body(), anchor);
  const RowSweeps sweeps = ways_over(rows, anchor.attributes["axes"].integers(), target, true).back();
  sweep_in_order(writer.builder(), sweeps.across, writer.point(Coordinates(rows.rank())),
                 [&](const Point& row, const Index&) { RowWriter(writer, anchor, sweeps).write(row); });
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
