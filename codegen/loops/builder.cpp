#include "codegen/loops/builder.h"

#include <algorithm>
#include <bit>
#include <limits>

#include "codegen/loops/operations.h"
#include "core/support/error.h"

namespace spanlight::codegen {
namespace {

size_t hash_of(const Instruction& instruction) {
  constexpr size_t kMultiplier = 0x9e3779b97f4a7c15;
  size_t hash = std::bit_cast<size_t>(instruction.real) + static_cast<size_t>(instruction.opcode);
  hash = (hash * kMultiplier) + instruction.integer;
  for (const InstructionId operand : instruction.operands) hash = (hash * kMultiplier) + operand;
  return hash;
}

bool computes_same(const Instruction& left, const Instruction& right) {
  return left.opcode == right.opcode && left.type == right.type && left.operands == right.operands &&
         left.integer == right.integer && left.name == right.name &&
         std::bit_cast<uint64_t>(left.real) == std::bit_cast<uint64_t>(right.real);
}

/// Sums may wrap on their way, so only the result and what is divided must fit. Atoms that do not vary
/// count only where they too are computed in int32.
bool fits_int32(const Index& index, bool counts_all) {
  constexpr int64_t kLimit = std::numeric_limits<int32_t>::max() / 4;
  return index.range().within(-kLimit, kLimit) &&
         std::all_of(index.terms().begin(), index.terms().end(), [&](const Index::Term& term) {
           return !(counts_all || term.atom->varies) ||
                  (term.atom->divisor <= kLimit && fits_int32(term.atom->dividend, counts_all));
         });
}

}  // namespace

const Instruction& Expr::instruction() const { return builder_->program()[id_]; }

Expr Expr::like(double value) const {
  return is_float(dtype()) ? builder_->real(value, dtype())
                           : builder_->integer(static_cast<int64_t>(value), dtype());
}

ProgramBuilder::ProgramBuilder(std::string name, ScheduleChoices planned) {
  program_.name = std::move(name);
  program_.choices = std::move(planned);
}

ScheduleChoice ProgramBuilder::choose(const std::string& name, std::vector<ScheduleChoice> candidates) {
  const ScheduleChoice& chosen = program_.choices.try_emplace(name, candidates.at(0)).first->second;
  require(std::ranges::find(candidates, chosen) != candidates.end(), "The schedule of ", program_.name,
          " does not offer the ", name, ' ', chosen, '.');
  program_.candidates[name] = std::move(candidates);
  return chosen;
}

LoopProgram ProgramBuilder::finish() {
  remove_unused(program_);
  return std::move(program_);
}

size_t ProgramBuilder::add_buffer(Buffer buffer) {
  program_.buffers.push_back(std::move(buffer));
  return program_.buffers.size() - 1;
}

void ProgramBuilder::open(bool is_branch) { scopes_.push_back({{}, next_serial_++, is_branch}); }

Block ProgramBuilder::close() {
  Block block = std::move(scopes_.back().block);
  scopes_.pop_back();
  return block;
}

InstructionId ProgramBuilder::create(Instruction instruction, size_t depth) {
  program_.instructions.push_back(std::move(instruction));
  places_.push_back({depth, scopes_[depth].serial});
  return static_cast<InstructionId>(places_.size() - 1);
}

bool ProgramBuilder::sees(Expr value) const {
  const Place& place = places_[value.id()];
  return place.depth < scopes_.size() && scopes_[place.depth].serial == place.serial;
}

Expr ProgramBuilder::find_or_add(Instruction instruction, size_t depth) {
  const size_t hash = hash_of(instruction);
  for (auto [entry, end] = by_hash_.equal_range(hash); entry != end; ++entry) {
    const Expr known(*this, entry->second);
    if (sees(known) && computes_same(known.instruction(), instruction)) return known;
  }
  const InstructionId id = create(std::move(instruction), depth);
  scopes_[depth].block.push_back(id);
  by_hash_.emplace(hash, id);
  return {*this, id};
}

Expr ProgramBuilder::compute(Instruction instruction) {
  size_t needed = 0;
  for (const InstructionId operand : instruction.operands) needed = std::max(needed, places_[operand].depth);
  size_t depth = instruction.operands.empty() ? 0 : scopes_.size() - 1;
  while (depth > needed && !scopes_[depth].is_branch) --depth;
  return find_or_add(std::move(instruction), depth);
}

Expr ProgramBuilder::append(Instruction instruction) {
  const InstructionId id = create(std::move(instruction), scopes_.size() - 1);
  scopes_.back().block.push_back(id);
  return {*this, id};
}

Expr ProgramBuilder::append_once(Instruction instruction) {
  return find_or_add(std::move(instruction), scopes_.size() - 1);
}

void ProgramBuilder::counted(Instruction header, Range range, const LoopBody& body) {
  open(false);
  const InstructionId id = create(std::move(header), scopes_.size() - 1);
  body(as_index({*this, id}, range));
  program_.instructions[id].body = close();
  scopes_.back().block.push_back(id);
}

void ProgramBuilder::phase(int64_t tasks, const LoopBody& body) {
  if (tasks <= 0) return;
  open(false);
  counted({.opcode = Opcode::Loop,
           .operands = {integer(0).id(), integer(tasks).id()},
           .integer = tasks,
           .kind = LoopKind::Parallel},
          {0, tasks - 1}, body);
  program_.phases.push_back({tasks, close()});
}

void ProgramBuilder::launch(int64_t groups, int64_t group_size, const LaunchBody& body) {
  if (groups <= 0) return;
  is_in_launch_ = true;
  open(false);
  const auto number = [this](Opcode opcode, int64_t count) {
    return as_index(compute({.opcode = opcode, .type = {DType::Int32}}), {0, count - 1});
  };
  const Index group = number(Opcode::Group, groups);
  body(group, number(Opcode::Item, group_size));
  program_.phases.push_back({groups, close(), group_size});
  is_in_launch_ = false;
}

void ProgramBuilder::unrolled_loop(int64_t count, const LoopBody& body) {
  if (count <= 1) return loop(0, count, body);
  const DType dtype = dtype_for(count);
  counted({.opcode = Opcode::Loop,
           .type = {dtype},
           .operands = {integer(0, dtype).id(), integer(count, dtype).id()},
           .integer = count,
           .kind = LoopKind::Unrolled},
          {0, count - 1}, body);
}

void ProgramBuilder::loop(const Index& begin, const Index& end, const LoopBody& body, int64_t trips) {
  const Range count = (end - begin).range();
  if (count.high <= 0) return;
  if (count.within(1, 1)) {
    body(begin);
    return;
  }
  const DType dtype = dtype_for(begin, end);
  counted({.opcode = Opcode::Loop,
           .type = {dtype},
           .operands = {lower(begin, dtype).id(), lower(end, dtype).id()},
           .integer = trips > 0 ? trips : count.high},
          {begin.range().low, end.range().high - 1}, body);
}

void ProgramBuilder::branch(Expr condition, const Body& body, const Body& otherwise) {
  if (condition.is_constant()) {
    if (const Body& taken = condition.always() ? body : otherwise) taken();
    return;
  }
  const auto block_of = [this](const Body& write) {
    open(true);
    if (write) write();
    return close();
  };
  Instruction choice{.opcode = Opcode::If, .operands = {condition.id()}};
  choice.body = block_of(body);
  choice.otherwise = block_of(otherwise);
  append(std::move(choice));
}

Expr ProgramBuilder::integer(int64_t value, DType dtype) {
  return compute({.opcode = Opcode::Constant, .type = {dtype}, .integer = value});
}

Expr ProgramBuilder::real(double value, DType dtype) {
  return compute({.opcode = Opcode::Constant, .type = {dtype}, .real = value});
}

Expr ProgramBuilder::address(size_t buffer) {
  return compute({.opcode = Opcode::Buffer,
                  .type = {program_.buffers[buffer].dtype, 1, true},
                  .integer = static_cast<int64_t>(buffer)});
}

Index ProgramBuilder::lane(int64_t lanes, int64_t active) {
  if (lanes == 1) return 0;
  const Expr numbers = compute({.opcode = Opcode::Lanes, .type = {DType::Int32, lanes}});
  return Index(
      Atom{.kind = Atom::Kind::Lane, .instruction = numbers.id(), .range = {0, active - 1}, .varies = true});
}

DType ProgramBuilder::dtype_for(const Index& index) const {
  return (is_in_launch_ || index.varies()) && fits_int32(index, is_in_launch_) ? DType::Int32 : DType::Int64;
}

DType ProgramBuilder::dtype_for(const Index& left, const Index& right) const {
  return dtype_for(left) == dtype_for(right) ? dtype_for(left) : DType::Int64;
}

Expr ProgramBuilder::value(const Index& index) { return lower(index, dtype_for(index)); }

Expr ProgramBuilder::lower(const Index& index, DType dtype) {
  Expr uniform = integer(0, is_in_launch_ ? dtype : DType::Int64);
  Expr varying = integer(0, dtype);
  for (const auto& [atom, factor] : index.terms()) {
    Expr& sum = atom->varies ? varying : uniform;
    sum = sum + (lower(*atom, sum.dtype()) * integer(factor, sum.dtype()));
  }
  return cast(uniform + integer(index.constant(), uniform.dtype()), dtype) + varying;
}

Expr ProgramBuilder::lower(const Atom& atom, DType dtype) {
  if (atom.kind == Atom::Kind::Value || atom.kind == Atom::Kind::Lane)
    return cast({*this, atom.instruction}, dtype);
  const int64_t lift = std::max<int64_t>(0, -floor_divide(atom.dividend.range().low, atom.divisor));
  const Expr dividend = lower(atom.dividend + (lift * atom.divisor), dtype);
  const Expr divisor = integer(atom.divisor, dtype);
  if (atom.kind == Atom::Kind::Remainder) return apply(Opcode::Modulo, {dividend, divisor});
  return apply(Opcode::Quotient, {dividend, divisor}) + integer(-lift, dtype);
}

Expr ProgramBuilder::both(Expr left, Expr right) { return left & right; }

Expr ProgramBuilder::less(const Index& left, const Index& right) {
  Index difference = left - right;
  const Range range = difference.range();
  if (range.high < 0 || range.low >= 0) return truth(range.high < 0);
  if (difference.varies()) {
    // Rounding down keeps the sign, and may show that all lanes agree.
    const Index coarse = difference / value(difference).lanes();
    if (!coarse.varies()) difference = coarse;
  }
  const Expr variable_part = value(difference - difference.constant());
  return variable_part < integer(-difference.constant(), variable_part.dtype());
}

Index ProgramBuilder::minimum(const Index& left, const Index& right) {
  const Range difference = (left - right).range();
  if (difference.high <= 0) return left;
  if (difference.low >= 0) return right;
  const Range range{std::min(left.range().low, right.range().low),
                    std::min(left.range().high, right.range().high)};
  const DType dtype = is_in_launch_ ? dtype_for(left, right) : DType::Int64;
  return as_index(select(less(left, right), lower(left, dtype), lower(right, dtype)), range);
}

Index as_index(Expr value, Range range) {
  if (range.low == range.high) return range.low;
  return Index(Atom{.instruction = value.id(), .range = range, .varies = value.lanes() > 1});
}

}  // namespace spanlight::codegen
