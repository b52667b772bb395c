#include "codegen/loops/operations.h"

#include <algorithm>

#include "core/support/error.h"

namespace spanlight::codegen {
namespace {

Instruction on_equal_lanes(Opcode opcode, const std::vector<Expr>& operands) {
  Instruction instruction{.opcode = opcode, .type = operands.front().type()};
  for (const Expr operand : operands)
    instruction.type.lanes = std::max(instruction.type.lanes, operand.lanes());
  for (const Expr operand : operands)
    instruction.operands.push_back(splat(operand, instruction.type.lanes).id());
  return instruction;
}

bool is_integer_constant(Expr x, int64_t value) {
  return is_integer(x.dtype()) && x.is_constant() && x.instruction().integer == value;
}

const Buffer* buffer_at(Expr pointer) {
  const Instruction& instruction = pointer.instruction();
  return instruction.opcode == Opcode::Buffer ? &pointer.builder().program().buffers[instruction.integer]
                                              : nullptr;
}

/// In bytes. Only a GPU's buffers are known to start at a multiple of its widest access.
int64_t alignment_of(Expr pointer, const Index& index) {
  constexpr int64_t kWidestAccess = 16;
  if (!pointer.builder().is_in_launch() || buffer_at(pointer) == nullptr) return 0;
  return common_factor(index * size_of(pointer.dtype()), kWidestAccess);
}

/// A load, or a store without its value.
Instruction access(Opcode opcode, Expr pointer, const Index& index, Expr mask) {
  ProgramBuilder& builder = pointer.builder();
  const Index varying = index.varying_part();
  const auto& terms = varying.terms();
  const bool consecutive =
      terms.size() == 1 && terms[0].factor == 1 && terms[0].atom->kind == Atom::Kind::Lane;
  const int64_t lanes = builder.value(varying).lanes();
  // The constant goes last, where the accesses of an unrolled loop can share all the rest.
  const bool is_gather = lanes > 1 && !consecutive;
  const Index last = is_gather ? varying : Index(index.constant());
  const Expr base = offset(pointer, is_gather ? index - varying : index - varying - last);
  return {
      .opcode = opcode,
      .type = {pointer.dtype(), lanes},
      .operands = {base.id(), builder.value(last).id(), (lanes == 1 ? any(mask) : splat(mask, lanes)).id()},
      .integer = alignment_of(pointer, index)};
}

/// As `access`, for whole int32 words.
Instruction access_words(Opcode opcode, Expr pointer, const Index& index, Expr mask) {
  ProgramBuilder& builder = pointer.builder();
  const int64_t elements_in_word = size_of(DType::Int32) / size_of(pointer.dtype());
  const int64_t words = floor_divide(index.constant(), elements_in_word);
  return {.opcode = opcode,
          .type = {DType::Int32, mask.lanes()},
          .operands = {offset(pointer, index - (words * elements_in_word)).id(), builder.integer(words).id(),
                       mask.id()},
          .integer = alignment_of(pointer, index)};
}

}  // namespace

Expr apply(Opcode opcode, const std::vector<Expr>& operands) {
  using enum Opcode;
  Instruction instruction = on_equal_lanes(opcode, operands);
  if (opcode == Equal || opcode == NotEqual || opcode == Less || opcode == LessEqual)
    instruction.type.dtype = DType::Bool;
  return operands.front().builder().compute(std::move(instruction));
}

Expr call(std::string function, const std::vector<Expr>& operands) {
  Instruction instruction = on_equal_lanes(Opcode::Call, operands);
  instruction.name = std::move(function);
  return operands.front().builder().compute(std::move(instruction));
}

Expr splat(Expr x, int64_t lanes) {
  if (x.lanes() == lanes) return x;
  require(x.lanes() == 1 || x.is_constant(), "A vector of ", x.lanes(), " lanes cannot become one of ",
          lanes);
  Instruction result =
      x.is_constant() ? x.instruction() : Instruction{.opcode = Opcode::Splat, .operands = {x.id()}};
  result.type = {x.dtype(), lanes};
  return x.builder().compute(std::move(result));
}

Expr slice(Expr x, int64_t first, int64_t lanes) {
  return x.builder().compute(
      {.opcode = Opcode::Slice, .type = {x.dtype(), lanes}, .operands = {x.id()}, .integer = first});
}

Expr spread(Expr x, int64_t run, int64_t place) {
  if (x.lanes() == 1) return x;
  ProgramBuilder& builder = x.builder();
  return builder.compute({.opcode = Opcode::Spread,
                          .type = x.type(),
                          .operands = {x.id(), builder.integer(run).id()},
                          .integer = place});
}

Expr zip(Expr x, Expr y, int64_t first) {
  return x.builder().compute(
      {.opcode = Opcode::Zip, .type = x.type(), .operands = {x.id(), y.id()}, .integer = first});
}

// An element's row and lane, written one after the other, are a string of bits. A round rotates it by one.
std::vector<Expr> transposed(std::vector<Expr> rows) {
  const int64_t half = std::ssize(rows) / 2;
  for (int64_t done = 1; done <= half; done *= 2) {
    std::vector<Expr> zipped;
    for (int64_t row = 0; row < half; ++row) {
      for (const int64_t first : {int64_t{0}, half})
        zipped.push_back(zip(rows[row], rows[row + half], first));
    }
    rows = std::move(zipped);
  }
  return rows;
}

Expr any(Expr condition) {
  if (condition.is_constant()) return condition.builder().truth(condition.always());
  if (condition.lanes() == 1) return condition;
  return condition.builder().compute(
      {.opcode = Opcode::Any, .type = {DType::Bool}, .operands = {condition.id()}});
}

Expr cast(Expr x, DType dtype) {
  if (x.dtype() == dtype) return x;
  if (dtype == DType::Bool) return differ(x, x.like(0));
  if (is_integer_constant(x, 0) && is_integer(dtype)) return x.builder().integer(0, dtype);
  return x.builder().compute({.opcode = Opcode::Cast, .type = {dtype, x.lanes()}, .operands = {x.id()}});
}

Expr bitcast(Expr x, DType dtype) {
  return x.builder().compute({.opcode = Opcode::Bitcast, .type = {dtype, x.lanes()}, .operands = {x.id()}});
}

Expr select(Expr condition, Expr yes, Expr no) {
  if (condition.is_constant()) return condition.always() ? yes : no;
  if (yes.id() == no.id()) return yes;
  Type type = yes.type();
  type.lanes = std::max({condition.lanes(), yes.lanes(), no.lanes()});
  return yes.builder().compute(
      {.opcode = Opcode::Select,
       .type = type,
       .operands = {condition.id(), splat(yes, type.lanes).id(), splat(no, type.lanes).id()}});
}

Expr operator+(Expr x, Expr y) {
  if (is_integer_constant(x, 0)) return y;
  return is_integer_constant(y, 0) ? x : apply(Opcode::Add, {x, y});
}

Expr operator*(Expr x, Expr y) { return is_integer_constant(y, 1) ? x : apply(Opcode::Multiply, {x, y}); }

Expr operator&(Expr x, Expr y) {
  if (x.dtype() == DType::Bool) {
    if (x.always() || y.never()) return y;
    if (y.always() || x.never()) return x;
  }
  return apply(Opcode::And, {x, y});
}

Expr operator!(Expr condition) {
  if (condition.is_constant()) return condition.builder().truth(condition.never());
  return apply(Opcode::Xor, {condition, condition.builder().truth(true)});
}

Expr multiply_add(Expr x, Expr y, Expr z) {
  return is_float(x.dtype()) ? apply(Opcode::MultiplyAdd, {x, y, z}) : (x * y) + z;
}

// Each select below keeps a NaN in x. One in y takes a second select, which folds away for a constant.
Expr minimum(Expr x, Expr y) {
  if (x.dtype() == DType::Bool) return x & y;
  const Expr smaller = select(y < x, y, x);
  return is_float(x.dtype()) ? select(is_nan(y), y, smaller) : smaller;
}

Expr maximum(Expr x, Expr y) {
  if (x.dtype() == DType::Bool) return x | y;
  const Expr larger = select(x < y, y, x);
  return is_float(x.dtype()) ? select(is_nan(y), y, larger) : larger;
}

Expr offset(Expr pointer, const Index& index) {
  // A term at a time, so that those of outer loops are added there.
  ProgramBuilder& builder = pointer.builder();
  const auto advance = [&](const Index& step) {
    pointer = builder.compute({.opcode = Opcode::Offset,
                               .type = pointer.type(),
                               .operands = {pointer.id(), builder.value(step).id()}});
  };
  if (!builder.is_in_launch()) {
    for (const Index::Term& term : index.terms()) advance({{term}, 0});
  } else if (!index.is_constant()) {
    // A GPU adds narrow indices more cheaply than addresses.
    advance(index - index.constant());
  }
  if (index.constant() != 0) advance(index.constant());
  return pointer;
}

Expr load(Expr pointer, const Index& index, Expr mask) {
  ProgramBuilder& builder = pointer.builder();
  const Buffer* buffer = buffer_at(pointer);
  if (mask.never() || (buffer != nullptr && buffer->elements == 0)) return pointer.like(0);
  if (buffer == nullptr) return builder.append(access(Opcode::Load, pointer, index, mask));
  if (!index.varies() && index.range().within(0, buffer->elements - 1)) mask = builder.truth(true);
  const bool is_read_only = buffer->space == AddressSpace::Input || buffer->space == AddressSpace::Constant;
  Instruction instruction = access(Opcode::Load, pointer, index, mask);
  return is_read_only ? builder.append_once(std::move(instruction)) : builder.append(std::move(instruction));
}

Expr load(Expr pointer, const Index& index) { return load(pointer, index, pointer.builder().truth(true)); }

Expr load_words(Expr pointer, const Index& index, int64_t lanes) {
  return load_words(pointer, index, lanes, pointer.builder().truth(true));
}

Expr load_words(Expr pointer, const Index& index, int64_t lanes, Expr mask) {
  return pointer.builder().append(access_words(Opcode::Load, pointer, index, splat(mask, lanes)));
}

void store_words(Expr pointer, const Index& index, Expr words) {
  Instruction instruction =
      access_words(Opcode::Store, pointer, index, splat(pointer.builder().truth(true), words.lanes()));
  instruction.operands.push_back(words.id());
  pointer.builder().append(std::move(instruction));
}

void store(Expr pointer, const Index& index, Expr value, Expr mask) {
  if (mask.never()) return;
  Instruction instruction = access(Opcode::Store, pointer, index, mask);
  if (instruction.type.lanes == 1 && value.lanes() > 1) value = slice(value, 0, 1);
  instruction.operands.push_back(splat(value, instruction.type.lanes).id());
  pointer.builder().append(std::move(instruction));
}

void store(Expr pointer, const Index& index, Expr value) {
  store(pointer, index, value, pointer.builder().truth(true));
}

void prefetch(Expr pointer, const Index& index, int cache_level) {
  pointer.builder().append(
      {.opcode = Opcode::Prefetch, .operands = {offset(pointer, index).id()}, .integer = cache_level});
}

void pin(const std::vector<Expr>& vectors) {
  Instruction instruction{.opcode = Opcode::Pin};
  for (const Expr vector : vectors) instruction.operands.push_back(vector.id());
  vectors.front().builder().append(std::move(instruction));
}

Index previous_task(ProgramBuilder& builder, const Index& task) {
  if (task.is_constant()) return -1;
  const Expr counter = builder.value(task);
  require(counter.instruction().kind == LoopKind::Parallel, "Only a task has a previous one");
  return as_index(builder.compute({.opcode = Opcode::Previous, .operands = {counter.id()}}),
                  {-1, task.range().high});
}

Variable::Variable(Expr initial, int64_t lanes)
    : slot_(initial.builder().append({.opcode = Opcode::Variable, .type = {initial.dtype(), lanes}})) {
  set(initial);
}

Expr Variable::get() const {
  return slot_.builder().append({.opcode = Opcode::Read, .type = slot_.type(), .operands = {slot_.id()}});
}

void Variable::set(Expr value) const {
  slot_.builder().append(
      {.opcode = Opcode::Write, .operands = {slot_.id(), splat(value, slot_.lanes()).id()}});
}

}  // namespace spanlight::codegen
