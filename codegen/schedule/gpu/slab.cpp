#include "codegen/schedule/gpu/slab.h"

#include <numeric>

#include "codegen/loops/copies.h"
#include "codegen/loops/operations.h"
#include "codegen/loops/warps.h"
#include "codegen/schedule/common/storage.h"
#include "core/ops/precisions.h"

namespace spanlight::codegen::gpu {
namespace {

constexpr int64_t kRunsInChunk = kChunk / kRun;

Expr reinterpreted(Expr value, DType dtype) { return value.dtype() == dtype ? value : bitcast(value, dtype); }

/// A term as its bits where it will be part of a word.
Expr as_field(Expr term, DType dtype, const Arithmetic& arithmetic) {
  if (!arithmetic.mma_left) return term;
  if (dtype == DType::Float32) return bitcast(term, DType::Int32);
  const Expr bits = cast(narrow(term, dtype), DType::Int32);
  return bits & bits.like(size_of(dtype) == 1 ? 0xff : 0xffff);
}

std::vector<Expr> joined(const std::vector<Expr>& fields, const Arithmetic& arithmetic) {
  constexpr int64_t kWordBits = 32;
  const int64_t count = arithmetic.terms_in_unit();
  std::vector<Expr> units;
  for (int64_t index = 0; index < std::ssize(fields); ++index) {
    if (index % count == 0) {
      units.push_back(fields[index]);
    } else {
      units.back() = units.back() | (fields[index] << static_cast<int>(index % count * kWordBits / count));
    }
  }
  return units;
}

/// Whether the terms from `step` on are neighbours in memory, and aligned to their number.
bool lie_together(const Operand& operand, const Index& line, const Index& step, int64_t terms) {
  if (terms == 1 || !operand.offset) return false;
  const Index first = operand.offset(line, step);
  for (int64_t term = 1; term < terms; ++term) {
    if (!(operand.offset(line, step + term) - first == term)) return false;
  }
  return common_factor(first, terms) == terms;
}

Expr exists(ProgramBuilder& builder, const Operand& operand, const Index& line, const Index& step) {
  const Expr is_term = builder.less(step, operand.depth);
  return operand.is_inside ? is_term & operand.is_inside(line, step) : is_term;
}

Expr padding_field(ProgramBuilder& builder, const Operand& operand, const Arithmetic& arithmetic) {
  return as_field(constant_of(builder, operand.padding, arithmetic.sums), operand.dtype, arithmetic);
}

Expr padding_unit(ProgramBuilder& builder, const Operand& operand, const Arithmetic& arithmetic) {
  return joined(std::vector(arithmetic.terms_in_unit(), padding_field(builder, operand, arithmetic)),
                arithmetic)
      .front();
}

Expr read_unit(ProgramBuilder& builder, const Operand& operand, const Arithmetic& arithmetic,
               const Index& line, const Index& step) {
  const int64_t count = arithmetic.terms_in_unit();
  if (lie_together(operand, line, step, count))
    return load_words(operand.data(), operand.offset(line, step), 1);
  std::vector<Expr> terms;
  for (int64_t term = 0; term < count; ++term)
    terms.push_back(operand.term(line, step + term, builder.truth(true)));
  return units_of(terms, operand.dtype, arithmetic).front();
}

}  // namespace

Expr Arithmetic::rounded(Expr unit) const {
  constexpr int kLastPlace = 0x2000;
  constexpr int kQuietNan = 0x7fc00000;
  if (!is_tf32) return unit;
  const Expr bits = reinterpreted(unit, DType::Int32);
  const Expr nearest = (bits + bits.like(kLastPlace >> 1U)) & bits.like(-kLastPlace);
  return reinterpreted(select(is_nan(reinterpreted(unit, DType::Float32)), bits.like(kQuietNan), nearest),
                       unit.dtype());
}

Arithmetic arithmetic_for(const Graph& body, const Node& product, const Target& target) {
  using enum DType;
  const DType left = body.type(product.inputs[0]).dtype;
  const DType right = body.type(product.inputs[1]).dtype;
  const DType sums = compute_type(product.type().dtype);
  const bool is_tf32 = rounds_to_tf32(product);
  const bool takes_bytes = (left == UInt8 || left == Int8) && right == Int8 && sums == Int32;
  const bool takes_floats =
      left == right &&
      (left == Float16 || (left == BFloat16 && target.has_bfloat16_mma) || (is_tf32 && target.has_tf32_mma));
  const bool uses_mma = target.has_mma && target.group_size >= kWarp && (takes_bytes || takes_floats);
  return {sums, uses_mma ? std::optional(left) : std::nullopt, is_tf32};
}

bool has_plain_runs(const Operand& operand, const Arithmetic& arithmetic) {
  const bool holds_units = arithmetic.mma_left || operand.dtype == arithmetic.sums;
  return operand.offset && operand.is_along_depth && holds_units &&
         kRun * size_of(arithmetic.unit()) == kCopyBytes &&
         operand.tap_length % (kRun * arithmetic.terms_in_unit()) == 0;
}

void Fetcher::end_copies() const {
  if (has_async_copies) codegen::end_copies(*builder);
}

void Fetcher::await_copies(int64_t pending) const {
  if (has_async_copies) codegen::await_copies(*builder, pending);
}

std::vector<Expr> units_of(const std::vector<Expr>& terms, DType dtype, const Arithmetic& arithmetic) {
  std::vector<Expr> fields;
  fields.reserve(terms.size());
  for (const Expr term : terms) fields.push_back(as_field(term, dtype, arithmetic));
  return joined(fields, arithmetic);
}

std::vector<Expr> read_units(ProgramBuilder& builder, const Operand& operand, const Arithmetic& arithmetic,
                             const Index& line, const Index& step, int64_t count) {
  const Index own = builder.minimum(line, operand.lines - 1);
  const int64_t terms_in_unit = arithmetic.terms_in_unit();
  const Expr padding = padding_field(builder, operand, arithmetic);
  std::vector<Expr> values;
  if (operand.tap_length % (count * terms_in_unit) != 0) {
    for (int64_t term = 0; term < count * terms_in_unit; ++term) {
      const Expr mask = exists(builder, operand, own, step + term);
      values.push_back(
          select(mask, as_field(operand.term(own, step + term, mask), operand.dtype, arithmetic), padding));
    }
    return joined(values, arithmetic);
  }
  // All of the terms exist or none does, and under one branch their loads can join.
  std::vector<Variable> units;
  for (int64_t unit = 0; unit < count; ++unit)
    units.emplace_back(padding_unit(builder, operand, arithmetic), 1);
  builder.branch(exists(builder, operand, own, step), [&] {
    for (int64_t unit = 0; unit < count; ++unit)
      units[unit].set(read_unit(builder, operand, arithmetic, own, step + (unit * terms_in_unit)));
  });
  for (const Variable& unit : units) values.push_back(unit.get());
  return values;
}

LocalMemory::LocalMemory(ProgramBuilder& builder, DType dtype, int64_t elements)
    : dtype_(dtype), elements_(elements), scratch_(builder, AddressSpace::Local, dtype, elements) {}

Expr LocalMemory::get(const Index& index, DType dtype) const {
  return reinterpreted(scratch_.get(index), dtype);
}
void LocalMemory::set(const Index& index, Expr value) const {
  scratch_.set(index, reinterpreted(value, dtype_));
}

Index Slab::place_of(const Index& line, const Index& run) const {
  const Index chunk = run / kRunsInChunk;
  const Index moved_line = (line / 2 * 2) + ((line + chunk) % 2);
  return start_ + (((chunk * lines_) + moved_line) * kChunk) + ((run + (line / 2)) % kRunsInChunk * kRun);
}

std::vector<Expr> Slab::get_run(const Index& line, const Index& run) const {
  std::vector<Expr> units;
  for (int64_t unit = 0; unit < kRun; ++unit)
    units.push_back(arithmetic_.rounded(memory_->get(place_of(line, run) + unit, arithmetic_.unit())));
  return units;
}

void Slab::set_unit(const Index& line, const Index& unit, Expr value) const {
  memory_->set(place_of(line, unit / kRun) + (unit % kRun), value);
}

bool Slab::copy_run(const Operand& operand, const Index& line, const Index& step, const Index& place,
                    Expr is_own) const {
  ProgramBuilder& builder = is_own.builder();
  const Index own = builder.minimum(line, operand.lines - 1);
  if (!lie_together(operand, own, step, kRun * arithmetic_.terms_in_unit())) return false;
  const Expr is_there = exists(builder, operand, own, step);
  const auto copy = [&] {
    start_copy(memory_->address(place), offset(operand.data(), operand.offset(own, step)), is_there);
  };
  const auto pad = [&] {
    for (int64_t unit = 0; unit < kRun; ++unit)
      memory_->set(place + unit, padding_unit(builder, operand, arithmetic_));
  };
  builder.branch(is_own,
                 [&] { builder.branch(operand.padding == 0 ? builder.truth(true) : is_there, copy, pad); });
  return true;
}

std::vector<Slab::Fetched> Slab::fetch(const Fetcher& fetcher, const Operand& operand,
                                       const Index& first_line, const Index& first_step) const {
  ProgramBuilder& builder = *fetcher.builder;
  const bool may_copy = fetcher.has_async_copies && has_plain_runs(operand, arithmetic_);
  const int64_t runs = lines_ * depth_ / kRun;
  // Neighbouring items read neighbours in the operand's memory.
  const int64_t side_by_side = operand.is_along_depth ? std::gcd(depth_ / kRun, kWarp) : 1;
  std::vector<Fetched> fetched;
  for (int64_t first = 0; first < runs; first += fetcher.group_size) {
    const Index slot = (fetcher.item + first) % runs;
    const Index line = slot / side_by_side % lines_;
    const Index run = (slot / (side_by_side * lines_) * side_by_side) + (slot % side_by_side);
    const Index step = first_step + (run * (kRun * arithmetic_.terms_in_unit()));
    const Expr is_own = builder.less(fetcher.item + first, runs);
    if (may_copy && copy_run(operand, first_line + line, step, place_of(line, run), is_own)) continue;
    fetched.push_back(
        {line, run, is_own, read_units(builder, operand, arithmetic_, first_line + line, step, kRun)});
  }
  return fetched;
}

void Slab::store(const std::vector<Fetched>& fetched) const {
  for (const Fetched& run : fetched) {
    run.is_own.builder().branch(run.is_own, [&] {
      for (int64_t unit = 0; unit < kRun; ++unit)
        memory_->set(place_of(run.line, run.run) + unit, run.units[unit]);
    });
  }
}

}  // namespace spanlight::codegen::gpu
