// The loop IR: typed instructions in nested blocks, with constant shapes. Schedules write it and emitters
// read it. An instruction is the value that it computes, and only variables and memory ever change.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "core/ir/kernel_plan.h"
#include "core/ir/tensor_type.h"
#include "core/target/micro_kernels.h"

namespace spanlight::codegen {

struct Type {
  DType dtype = DType::Int64;
  /// 1 for a scalar.
  int64_t lanes = 1;
  /// Whether it is the address of elements of `dtype`.
  bool is_pointer = false;

  friend bool operator==(const Type&, const Type&) = default;
};

/// Operands have the instruction's type unless a comment says otherwise.
// clang-format off
enum class Opcode : uint8_t {
  Constant,  ///< `integer` or `real`, in every lane.
  Buffer,    ///< The address of buffer number `integer`.
  Group,     ///< On a GPU, the number of the work-group.
  Item,      ///< On a GPU, the number of the work-item within its group.
  Previous,  ///< (parallel loop) On a CPU, the task of this phase that the thread ran last, or -1.
  Lanes,     ///< 0, 1, 2 and so on.
  Splat,     ///< (scalar)
  Slice,     ///< (wider vector) Its lanes from `integer` on.
  /// (vector, constant) Cuts it in runs of that many lanes, and fills each with its own lane number `integer`.
  Spread,
  /// (x, y) Their lanes by turns, from number `integer` of each on.
  Zip,
  Any,       ///< (bool vector) Whether it holds in some lane.
  /// A float outside an integer type's range gives some value of that type. Only a vector of float32 is cast to
  /// bfloat16, where the processor has avx512_bf16, and a subnormal then gives zero.
  Cast, Bitcast,
  /// Integers wrap. An integer division must not be by 0 or overflow.
  Add, Subtract, Multiply, Divide, Remainder,
  /// Of integers that are not negative.
  Quotient, Modulo,
  /// Floats only. MultiplyAdd rounds once where the processor can.
  MultiplyAdd, Negate, Abs, Sqrt, Floor, Ceil, Truncate, Round,
  /// A shift's count must be within the width.
  And, Or, Xor, ShiftLeft, ShiftRight,
  Equal, NotEqual, Less, LessEqual,
  Select,    ///< (condition, yes, no) The condition may be a scalar.
  Call,      ///< The function `name` of C's math library, lane by lane.
  /// (sums, left, right) Adds to each lane of the sums the products of the pairs of bfloat16 or the quads of bytes in
  /// that lane's int32 words. `integer` is the MicroKernel, which the processor must have.
  Dot,
  /// The TileOperation `integer` on AMX's tile registers; codegen/loops/tiles.h gives its operands.
  Tile,
  /// (4 words of the left, 2 of the right, 4 sums) A warp's tensor cores; see codegen/loops/warps.h. `integer` is the
  /// left operand's DType.
  Mma,
  Shuffle,   ///< (int32) That of the item in this warp whose number differs by the bits of `integer`.
  Offset,    ///< (pointer, elements)
  /// (pointer, offset, mask) With a scalar offset the lanes are consecutive elements; with a vector, each
  /// has its own. A lane that is masked off touches no memory, and loads some value. On a GPU, the
  /// address is a multiple of `integer` bytes, which lets neighbouring accesses become one wide one.
  Load,
  Store,     ///< (pointer, offset, mask, value) As Load.
  Prefetch,  ///< (pointer) Into cache level `integer`. Any address is allowed.
  /// (vectors...) They are all in registers here, and no load moves across. Only for vectors of x86's own width.
  Pin,
  /// (local pointer, global pointer, mask) With the next two, a GPU's copies; see codegen/loops/copies.h.
  StartCopy, EndCopies, AwaitCopies,
  /// Every item of the work-group must reach it. Each then sees what the others have stored.
  Barrier,
  Variable,
  Read,      ///< (variable)
  Write,     ///< (variable, value)
  Loop,      ///< (begin, end) Runs `body`, in which it is the counter. `integer` is the likely trip count.
  If,        ///< (scalar condition) Runs `body` or `otherwise`.
};
// clang-format on

enum class LoopKind : uint8_t {
  Serial,
  /// Over a phase's tasks, which may run in any order and at once.
  Parallel,
  /// Serial, with constant bounds, and best written out in full.
  Unrolled,
};

/// An index into `LoopProgram::instructions`.
using InstructionId = int32_t;
using Block = std::vector<InstructionId>;

struct Instruction {
  Opcode opcode = Opcode::Constant;
  Type type;
  std::vector<InstructionId> operands;
  int64_t integer = 0;
  double real = 0;
  std::string name;
  LoopKind kind = LoopKind::Serial;
  Block body;
  Block otherwise;
};

enum class AddressSpace : uint8_t {
  Input,
  Output,
  /// Shared by all tasks and phases, and uninitialised. Only that of an index check is zero when a run
  /// starts.
  Temporary,
  /// Read-only, and what a convolution reads in its padding: each element is the buffer's `fill`.
  Zeros,
  /// A task's own scratch memory, uninitialised.
  Private,
  /// On a CPU: as Private, but a task finds it as its `Previous` one left it.
  Kept,
  /// On a GPU: scratch memory that the items of one work-group share, uninitialised.
  Local,
  /// On a GPU: an input that is read through the constant cache.
  Constant,
};

struct Buffer {
  std::string name;
  AddressSpace space = AddressSpace::Private;
  DType dtype = DType::Float32;
  int64_t elements = 0;
  /// Not 0 only for bytes.
  int64_t fill = 0;

  int64_t bytes() const { return elements * size_of(dtype); }
};

/// For a CPU: values that do not depend on the task, and then one parallel loop. For a GPU: one launch, whose
/// tasks are work-groups, and whose body is what one work-item does.
struct Phase {
  int64_t tasks = 0;
  Block body;
  /// The items in each work-group; 0 for a CPU.
  int64_t group_size = 0;
};

/// A test of an index that comes from data. A failure leaves 1 and that index in the two elements of
/// `buffer`.
struct IndexCheck {
  size_t buffer = 0;
  /// Of the node in the kernel's body.
  size_t position = 0;
  int64_t axis = 0;
  int64_t size = 0;
};

struct LoopProgram {
  std::string name;
  /// The kernel's inputs, its output, and then the rest.
  std::vector<Buffer> buffers;
  std::vector<Instruction> instructions;
  /// Each ends before the next begins.
  std::vector<Phase> phases;
  std::vector<IndexCheck> checks;
  /// What the schedule chose, and for each choice all that it offers, the best first.
  ScheduleChoices choices;
  std::map<std::string, std::vector<ScheduleChoice>> candidates;
  /// What its products multiply with. Of several, the one that stands last in the enumeration.
  std::optional<MicroKernel> micro_kernel;
  /// The schedule in words. Each is a line such as `Tile: 6 rows by 2 vectors`.
  std::vector<std::string> description;

  const Instruction& operator[](InstructionId id) const { return instructions[id]; }
};

/// Notes in a plan what the schedule chose.
void record_schedule(const LoopProgram& program, KernelPlan& plan);

/// Whether it is there for what it does rather than for its value.
bool has_effect(Opcode opcode);
/// The numbers of the buffers that a phase uses, in ascending order.
std::vector<size_t> buffers_used(const LoopProgram& program, const Phase& phase);
/// Those of them that lie in a GPU's memory, which are the parameters of its launch.
std::vector<size_t> parameters_of(const LoopProgram& program, const Phase& phase);
/// Takes the instructions whose values nothing needs out of their blocks.
void remove_unused(LoopProgram& program);
/// Roughly the processor instructions that a run executes: enough to rank the schedules of one kernel.
double estimate_cost(const LoopProgram& program, const Block& block);
double estimate_cost(const LoopProgram& program);

}  // namespace spanlight::codegen
