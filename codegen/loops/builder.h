// Writes a program of the loop IR. Equal values are computed once, and arithmetic goes outside every loop
// that it does not depend on, so that an emitter needs no optimiser behind it.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <string>
#include <unordered_map>
#include <vector>

#include "codegen/loops/index.h"
#include "codegen/loops/program.h"

namespace spanlight::codegen {

class ProgramBuilder;

/// A handle to an instruction's value.
class Expr {
 public:
  Expr() = default;
  Expr(ProgramBuilder& builder, InstructionId id) : builder_(&builder), id_(id) {}

  ProgramBuilder& builder() const { return *builder_; }
  InstructionId id() const { return id_; }
  /// Valid until the next instruction is made.
  const Instruction& instruction() const;
  Type type() const { return instruction().type; }
  DType dtype() const { return type().dtype; }
  int64_t lanes() const { return type().lanes; }
  bool is_constant() const { return instruction().opcode == Opcode::Constant; }
  /// Whether it is a condition known to hold, or known not to.
  bool always() const { return is_constant() && instruction().integer != 0; }
  bool never() const { return is_constant() && instruction().integer == 0; }
  /// A scalar constant of the same dtype.
  Expr like(double value) const;

 private:
  ProgramBuilder* builder_ = nullptr;
  InstructionId id_ = 0;
};

class ProgramBuilder {
 public:
  using Body = std::function<void()>;
  using LoopBody = std::function<void(const Index& counter)>;
  using LaunchBody = std::function<void(const Index& group, const Index& item)>;

  explicit ProgramBuilder(std::string name, ScheduleChoices planned = {});
  ProgramBuilder(const ProgramBuilder&) = delete;
  ProgramBuilder& operator=(const ProgramBuilder&) = delete;

  const LoopProgram& program() const { return program_; }
  bool is_in_launch() const { return is_in_launch_; }
  LoopProgram finish();

  /// Gives the buffer's number.
  size_t add_buffer(Buffer buffer);
  void move_buffer(size_t buffer, AddressSpace space) { program_.buffers[buffer].space = space; }
  void add_check(const IndexCheck& check) { program_.checks.push_back(check); }
  void describe(std::string line) { program_.description.push_back(std::move(line)); }
  void uses(MicroKernel kernel) {
    program_.micro_kernel = std::max(program_.micro_kernel.value_or(kernel), kernel);
  }
  /// Gives the planned one of `candidates`, or else the first. Throws where the planned one is not among
  /// them.
  ScheduleChoice choose(const std::string& name, std::vector<ScheduleChoice> candidates);

  /// All other instructions go inside a phase.
  void phase(int64_t tasks, const LoopBody& body);
  /// A phase for a GPU. In it, an index or a loop's counter is int32 wherever that is wide enough.
  void launch(int64_t groups, int64_t group_size, const LaunchBody& body);
  void barrier() { append({.opcode = Opcode::Barrier}); }
  void unrolled_loop(int64_t count, const LoopBody& body);
  /// `trips` is a guess at the count, for where the ranges of the bounds do not tell it.
  void loop(const Index& begin, const Index& end, const LoopBody& body, int64_t trips = 0);
  void branch(Expr condition, const Body& body, const Body& otherwise = {});

  /// Adds an instruction that depends on nothing but its operands, or finds an equal one.
  Expr compute(Instruction instruction);
  /// Adds an instruction at this very place.
  Expr append(Instruction instruction);
  /// As `append`, but an equal one that has run already will do.
  Expr append_once(Instruction instruction);
  /// Whether every way to this place has computed `value`.
  bool sees(Expr value) const;

  Expr integer(int64_t value, DType dtype = DType::Int64);
  Expr real(double value, DType dtype);
  Expr truth(bool value) { return integer(value ? 1 : 0, DType::Bool); }
  Expr address(size_t buffer);
  /// The address of a new buffer.
  Expr allocate(Buffer buffer) { return address(add_buffer(std::move(buffer))); }

  /// The lane's number, in a vector of which only the first `active` lanes count.
  Index lane(int64_t lanes, int64_t active);
  Index lane(int64_t lanes) { return lane(lanes, lanes); }
  /// An int64 scalar, or where it varies a vector of int32 if that is wide enough.
  Expr value(const Index& index);
  Expr less(const Index& left, const Index& right);
  /// Whether `0 <= index < size`.
  Expr inside(const Index& index, int64_t size) { return both(less(-1, index), less(index, size)); }
  Index minimum(const Index& left, const Index& right);
  Index maximum(const Index& left, const Index& right) { return minimum(left * -1, right * -1) * -1; }

 private:
  struct Scope {
    Block block;
    int serial = 0;
    /// Nothing is moved out of a branch.
    bool is_branch = false;
  };
  struct Place {
    size_t depth = 0;
    int serial = 0;
  };

  static Expr both(Expr left, Expr right);
  void open(bool is_branch);
  Block close();
  InstructionId create(Instruction instruction, size_t depth);
  Expr find_or_add(Instruction instruction, size_t depth);
  void counted(Instruction header, Range range, const LoopBody& body);
  DType dtype_for(const Index& index) const;
  /// The dtype of two scalar indices that meet.
  DType dtype_for(const Index& left, const Index& right) const;
  Expr lower(const Index& index, DType dtype);
  Expr lower(const Atom& atom, DType dtype);

  LoopProgram program_;
  std::vector<Scope> scopes_;
  /// Where each instruction stands.
  std::vector<Place> places_;
  std::unordered_multimap<size_t, InstructionId> by_hash_;
  int next_serial_ = 0;
  bool is_in_launch_ = false;
};

/// Lets an integer value that is known to lie in `range` take part in index arithmetic.
Index as_index(Expr value, Range range);

}  // namespace spanlight::codegen
