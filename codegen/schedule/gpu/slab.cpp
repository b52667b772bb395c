#include "codegen/schedule/gpu/slab.h"

#include "codegen/loops/operations.h"
#include "codegen/loops/warps.h"
#include "codegen/schedule/common/storage.h"

namespace spanlight::codegen::gpu {
namespace {

constexpr int64_t kRunsInChunk = kChunk / kRun;

Expr reinterpreted(Expr value, DType dtype) { return value.dtype() == dtype ? value : bitcast(value, dtype); }

/// A term as its bits where it will be part of a word.
Expr as_field(Expr term, DType dtype, const Arithmetic& arithmetic) {
  if (!arithmetic.mma_left) return term;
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

/// Whether the terms from `step` on lie in memory as one word.
bool lies_as_word(const Operand& operand, const Index& line, const Index& step, int64_t terms) {
  if (terms == 1 || !operand.offset) return false;
  const Index first = operand.offset(line, step);
  for (int64_t term = 1; term < terms; ++term) {
    if (!(operand.offset(line, step + term) - first == term)) return false;
  }
  return common_factor(first, terms) == terms;
}

Expr read_unit(ProgramBuilder& builder, const Operand& operand, const Arithmetic& arithmetic,
               const Index& line, const Index& step) {
  const int64_t count = arithmetic.terms_in_unit();
  if (lies_as_word(operand, line, step, count))
    return load_words(operand.data(), operand.offset(line, step), 1);
  std::vector<Expr> terms;
  for (int64_t term = 0; term < count; ++term)
    terms.push_back(operand.term(line, step + term, builder.truth(true)));
  return units_of(terms, operand.dtype, arithmetic).front();
}

}  // namespace

Arithmetic arithmetic_for(DType left, DType right, DType sums, const Target& target) {
  using enum DType;
  const bool takes_bytes = (left == UInt8 || left == Int8) && right == Int8 && sums == Int32;
  const bool takes_floats =
      left == right && (left == Float16 || (left == BFloat16 && target.has_bfloat16_mma));
  const bool uses_mma = target.has_mma && target.group_size >= kWarp && (takes_bytes || takes_floats);
  return {sums, uses_mma ? std::optional(left) : std::nullopt};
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
  const auto exists = [&](const Index& at) {
    const Expr is_term = builder.less(at, operand.depth);
    return operand.is_inside ? is_term & operand.is_inside(own, at) : is_term;
  };
  const int64_t terms_in_unit = arithmetic.terms_in_unit();
  const Expr padding =
      as_field(constant_of(builder, operand.padding, arithmetic.sums), operand.dtype, arithmetic);
  std::vector<Expr> values;
  if (operand.tap_length % (count * terms_in_unit) != 0) {
    for (int64_t term = 0; term < count * terms_in_unit; ++term) {
      const Expr mask = exists(step + term);
      values.push_back(
          select(mask, as_field(operand.term(own, step + term, mask), operand.dtype, arithmetic), padding));
    }
    return joined(values, arithmetic);
  }
  // All of the terms exist or none does, and under one branch their loads can join.
  std::vector<Variable> units;
  for (int64_t unit = 0; unit < count; ++unit)
    units.emplace_back(joined(std::vector(terms_in_unit, padding), arithmetic).front(), 1);
  builder.branch(exists(step), [&] {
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
  return start_ + (((run / kRunsInChunk * lines_) + line) * kChunk) +
         ((run + (line / 2)) % kRunsInChunk * kRun);
}

std::vector<Expr> Slab::get_run(const Index& line, const Index& run) const {
  std::vector<Expr> units;
  for (int64_t unit = 0; unit < kRun; ++unit)
    units.push_back(memory_->get(place_of(line, run) + unit, arithmetic_.unit()));
  return units;
}

void Slab::set_unit(const Index& line, const Index& unit, Expr value) const {
  memory_->set(place_of(line, unit / kRun) + (unit % kRun), value);
}

std::vector<Slab::Fetched> Slab::fetch(ProgramBuilder& builder, const Operand& operand,
                                       const Index& first_line, const Index& first_step, const Index& item,
                                       int64_t group_size) const {
  const int64_t runs = lines_ * depth_ / kRun;
  std::vector<Fetched> fetched;
  for (int64_t first = 0; first < runs; first += group_size) {
    // Neighbouring items read neighbours in the operand's memory.
    const Index slot = (item + first) % runs;
    const int64_t side_by_side = operand.is_along_depth ? kRunsInChunk : 1;
    const Index line = slot / side_by_side % lines_;
    const Index run = (slot / (side_by_side * lines_) * side_by_side) + (slot % side_by_side);
    const Index step = first_step + (run * (kRun * arithmetic_.terms_in_unit()));
    fetched.push_back({line, run, builder.less(item + first, runs),
                       read_units(builder, operand, arithmetic_, first_line + line, step, kRun)});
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
