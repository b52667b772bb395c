// The GPU schedules of reductions and scans, in which a team of work-items shares each row.
#include <algorithm>
#include <numeric>

#include "codegen/loops/operations.h"
#include "codegen/schedule/common/rows.h"
#include "codegen/schedule/gpu/schedules.h"
#include "codegen/schedule/gpu/teams.h"
#include "core/ops/op.h"

namespace spanlight::codegen::gpu {
namespace {

/// A row is cut into pieces only while each member keeps this many steps, which pays for more launches.
constexpr int64_t kStepsPerPiece = 4;
constexpr int64_t kGroupsPerComputeUnit = 4;

/// The rows of an anchor's operand, and the teams that work on them.
class Rows {
 public:
  Rows(KernelWriter& writer, const Node& anchor, const Axes& axes)
      : writer_(&writer),
        type_(rows_in_memory(writer.body(), anchor)),
        dimensions_(split_rows(type_, axes)) {}

  int64_t count() const { return count_of(dimensions_.across); }
  int64_t length() const { return count_of(dimensions_.along); }

  bool is_contiguous() const {
    return !dimensions_.along.empty() && dimensions_.along.back().axis == dimensions_of(type_).back().axis;
  }

  /// How many neighbours a member takes at a time.
  int64_t run() const { return is_contiguous() ? std::gcd(dimensions_.along.back().extent, kRun) : 1; }

  Point at(const Member& member, const Index& position) const {
    const Point row = moved(writer_->point(Coordinates(type_.rank())), dimensions_.across, member.row());
    return moved(row, dimensions_.along, position);
  }

 private:
  KernelWriter* writer_;
  TensorType type_;
  RowDimensions dimensions_;
};

class ReduceWriter {
 public:
  ReduceWriter(KernelWriter& writer, const Node& anchor, const Target& target)
      : writer_(&writer),
        builder_(&writer.builder()),
        anchor_(&anchor),
        program_(row_program_of(writer.body(), anchor)),
        rows_(writer, anchor, anchor.attributes["axes"].integers()),
        run_(rows_.run()),
        teams_(form_teams(rows_.count(), rows_.length() / run_, rows_.is_contiguous(), target)) {
    if (2 * teams_.groups() > target.compute_units) return;
    const int64_t wanted = ceil_divide(kGroupsPerComputeUnit * target.compute_units, teams_.groups());
    teams_.pieces = std::clamp<int64_t>(teams_.length / (teams_.size * kStepsPerPiece), 1, wanted);
  }

  void write() {
    // Work-groups cannot wait for each other, so with pieces each pass takes a launch of its own.
    if (teams_.pieces > 1) {
      for (const RowPass pass : passes_of(program_)) launch_pieces(pass);
    }
    Teams finishing = teams_;
    if (!program_.per_element) finishing.pieces = 1;
    launch_teams(*builder_, finishing, [&](const Member& member) {
      RowFormulas formulas = with_pieces_joined(member);
      if (teams_.pieces == 1) {
        for (const Reduction& reduction : program_.reductions)
          formulas.add_reduced(reduce(member, formulas, reduction));
      }
      finish(member, formulas);
    });
  }

 private:
  Expr reduce(const Member& member, const RowFormulas& formulas, const Reduction& reduction) const {
    return member.reduce(reduction.combine, reduction.term->dtype, [&](const Index& position) {
      const auto term = [&](int64_t within) {
        return formulas.at(rows_.at(member, (position * run_) + within))(reduction.term);
      };
      Expr total = term(0);
      for (int64_t within = 1; within < run_; ++within)
        total = combine(reduction.combine, total, term(within));
      return total;
    });
  }

  void launch_pieces(RowPass pass) {
    std::vector<Scratch> results;
    for (const Reduction& reduction : pass)
      results.emplace_back(*builder_, AddressSpace::Temporary, reduction.term->dtype,
                           teams_.rows * teams_.pieces);
    launch_teams(*builder_, teams_, [&](const Member& member) {
      const RowFormulas formulas = with_pieces_joined(member);
      for (size_t index = 0; index < pass.size(); ++index) {
        const Expr result = reduce(member, formulas, pass[index]);
        member.once([&] { results[index].set((member.row() * teams_.pieces) + member.piece(), result); });
      }
    });
    piece_results_.insert(piece_results_.end(), results.begin(), results.end());
  }

  /// Formulas that know the reductions of earlier launches.
  RowFormulas with_pieces_joined(const Member& member) const {
    RowFormulas formulas(*writer_, *anchor_);
    for (size_t index = 0; index < piece_results_.size(); ++index) {
      const Reduction& reduction = program_.reductions[index];
      const Variable result(identity_of(*builder_, reduction.combine, reduction.term->dtype), 1);
      builder_->loop(0, ceil_divide(teams_.pieces, teams_.size), [&](const Index& turn) {
        if_below(*builder_, (turn * teams_.size) + member.place(), teams_.pieces, [&](const Index& piece) {
          const Expr of_piece = piece_results_[index].get((member.row() * teams_.pieces) + piece);
          result.set(combine(reduction.combine, result.get(), of_piece));
        });
      });
      formulas.add_reduced(member.reduce(reduction.combine, result.get()));
    }
    return formulas;
  }

  void finish(const Member& member, const RowFormulas& formulas) const {
    if (!program_.per_element) return member.once([&] { formulas.finish_row(rows_.at(member, 0)); });
    member.for_each([&](const Index& position) {
      for (int64_t within = 0; within < run_; ++within) {
        const Point point = rows_.at(member, (position * run_) + within);
        writer_->finish_element(*anchor_, point, formulas.at(point)(program_.result));
      }
    });
  }

  KernelWriter* writer_;
  ProgramBuilder* builder_;
  const Node* anchor_;
  RowProgram program_;
  Rows rows_;
  int64_t run_;
  /// Their positions count runs.
  Teams teams_;
  std::vector<Scratch> piece_results_;
};

}  // namespace

void launch_reduce(KernelWriter& writer, const Node& anchor, const Target& target) {
  ReduceWriter(writer, anchor, target).write();
}

/// Each member sums a stretch of the row, learns the sum of the stretches before, and goes over it again.
void launch_scan(KernelWriter& writer, const Node& anchor, const Target& target) {
  ProgramBuilder& builder = writer.builder();
  const Reduction reduction = row_program_of(writer.body(), anchor).reductions.front();
  const DType dtype = reduction.term->dtype;
  const DType wide = anchor.type().dtype == DType::Float32 ? writer.widest_float() : dtype;
  const Rows rows(writer, anchor, {anchor.attributes["axis"].integer()});
  // The product of a stretch may overflow where the running product does not, so a product is not shared.
  const bool is_shared = reduction.combine == Primitive::Add;
  Teams teams = form_teams(rows.count(), is_shared ? rows.length() : 1, rows.is_contiguous(), target);
  teams.length = rows.length();
  const int64_t stretch = ceil_divide(teams.length, teams.size);

  launch_teams(builder, teams, [&](const Member& member) {
    const Variable total(identity_of(builder, reduction.combine, wide), 1);
    const auto run_through = [&](bool stores) {
      builder.loop(0, stretch, [&](const Index& step) {
        if_below(builder, (member.place() * stretch) + step, teams.length, [&](const Index& position) {
          const Point point = rows.at(member, position);
          FormulaLowering lower(builder, [&](const Formula::Term& leaf) {
            return writer.element(anchor.inputs[leaf.index], point);
          });
          const Expr term = cast(lower(reduction.term), wide);
          total.set(combine(reduction.combine, total.get(), term));
          if (stores) writer.finish_element(anchor, point, cast(total.get(), dtype));
        });
      });
    };
    if (teams.size > 1) {
      run_through(false);
      total.set(member.reduce_earlier(reduction.combine, total.get()));
    }
    builder.branch(member.has_row(), [&] { run_through(true); });
  });
}

}  // namespace spanlight::codegen::gpu
