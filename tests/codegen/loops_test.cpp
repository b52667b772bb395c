// The loop IR: its index arithmetic, its builder and printer, and the code that schedules make of it.
#include <gtest/gtest.h>

#include "codegen/llvm/jit.h"
#include "codegen/loops/operations.h"
#include "codegen/loops/printer.h"
#include "codegen/schedule/cpu/schedule.h"
#include "core/ops/pairing.h"
#include "tests/codegen/kernel_case.h"

namespace spanlight::codegen {
namespace {

using test::KernelCase;

Index variable(InstructionId number, int64_t low, int64_t high) {
  return Index(Atom{.instruction = number, .range = {low, high}});
}

int64_t evaluate(const Index& index, const std::vector<int64_t>& variables) {
  int64_t sum = index.constant();
  for (const auto& [atom, factor] : index.terms()) {
    const int64_t dividend = evaluate(atom->dividend, variables);
    const int64_t quotient = floor_divide(dividend, atom->divisor);
    if (atom->kind == Atom::Kind::Value) sum += factor * variables[atom->instruction];
    if (atom->kind == Atom::Kind::Quotient) sum += factor * quotient;
    if (atom->kind == Atom::Kind::Remainder) sum += factor * (dividend - (quotient * atom->divisor));
  }
  return sum;
}

TEST(Index, SimplifyingKeepsValuesAndRanges) {
  KernelCase dice(0);
  for (int round = 0; round < 2000; ++round) {
    std::vector<Index> indices;
    std::vector<int64_t> values;
    for (InstructionId number = 0; number < 3; ++number) {
      const int64_t low = dice.one_in(4) ? -5 : 0;
      const auto high = dice.one_of<int64_t>({1, 3, 7, 15, 100});
      indices.push_back(variable(number, low, high));
      values.push_back(dice.between(low, high));
    }
    for (int step = 0; step < 10; ++step) {
      const int64_t x = dice.between(0, std::ssize(values) - 1);
      const int64_t y = dice.between(0, std::ssize(values) - 1);
      const auto number = dice.one_of<int64_t>({2, 3, 4, 6, 8, 12, 16});
      const int64_t quotient = floor_divide(values[x], number);
      const int64_t shift = dice.one_in(3) ? dice.between(-9, 9) : 0;
      const int64_t factor = dice.one_in(5) ? -number : number;
      const int64_t kind = dice.between(0, 2);
      indices.push_back(std::vector{dot({indices[x], indices[y]}, {factor, 1}) + shift, indices[x] / number,
                                    indices[x] % number}[kind]);
      values.push_back(std::vector{(values[x] * factor) + values[y] + shift, quotient,
                                   values[x] - (quotient * number)}[kind]);
      ASSERT_EQ(evaluate(indices.back(), values), values.back()) << "in round " << round;
      ASSERT_LE(indices.back().range().low, values.back());
      ASSERT_GE(indices.back().range().high, values.back());
    }
  }
}

TEST(Index, DigitsJoinAgain) {
  const Index position = variable(0, 0, (2 * 3 * 7 * 7) - 1);
  const Coordinates at = unflatten(position, {2, 3, 7, 7});
  EXPECT_TRUE(flatten(at, {2, 3, 7, 7}) == position);
  EXPECT_TRUE(dot(at, {0, 0, 7, 1}) == position % 49);
  const Index vector = variable(0, 0, 99);
  const Index lane = variable(1, 0, 15);
  EXPECT_TRUE(((vector * 16) + lane) / 64 == vector / 4);
  EXPECT_TRUE(((vector * 16) + lane) % 64 == ((vector % 4) * 16) + lane);
}

TEST(Builder, SharesHoistsAndDropsValues) {
  ProgramBuilder builder("square");
  const size_t data = builder.add_buffer({"data", AddressSpace::Output, DType::Float32, 64});
  builder.phase(2, [&](const Index& task) {
    builder.loop(0, 4, [&](const Index& step) {
      const Index place = (task * 32) + (step * 8) + builder.lane(8);
      const Expr x = load(builder.address(data), place);
      apply(Opcode::Sqrt, {x});
      store(builder.address(data), place, x * x);
    });
  });
  EXPECT_EQ(to_string(builder.finish()), R"(kernel square
  output data: f32[64]
  parallel for i0 in 0..2
    t1: i64 = multiply(i0, 32)
    t2: f32* = offset(data, t1)
    for i3 in 0..4
      t4: i64 = multiply(i3, 8)
      t5: f32* = offset(t2, t4)
      t6: f32x8 = t5[0]
      t7: f32x8 = multiply(t6, t6)
      t5[0] = t7
)");
}

/// The loads of a program's inputs that are vectors, as consecutive ones and gathers.
std::pair<int, int> vector_loads(const LoopProgram& program) {
  std::pair<int, int> counts;
  for (const Instruction& instruction : program.instructions) {
    if (instruction.opcode != Opcode::Load || instruction.type.lanes == 1) continue;
    ++(program[instruction.operands[1]].type.lanes == 1 ? counts.first : counts.second);
  }
  return counts;
}

TEST(Schedule, SplittingHeadsNeedsNoGather) {
  KernelCase kernel(0);
  Builder& graph = kernel.builder();
  const Value heads = graph.transpose(
      graph.reshape(kernel.input({DType::Float32, {1, 50, 768}}), {1, 50, 12, 64}), {0, 2, 1, 3});
  EXPECT_EQ(vector_loads(schedule(kernel.source(graph.reshape(heads, {12, 3200})), kernel.target())),
            std::pair(1, 0));
}

TEST(Schedule, ShortRowsJoinIntoWholeVectors) {
  KernelCase kernel(0);
  const Value result = kernel.op("relu", {kernel.input({DType::Float32, {64, 7, 7}})});
  EXPECT_EQ(vector_loads(schedule(kernel.source(result), kernel.target())), std::pair(1, 0));
}

TEST(Schedule, SoftmaxComputesEachExponentialOnce) {
  KernelCase kernel(0);
  const Value result =
      kernel.op("softmax", {kernel.input({DType::Float64, {4, 256}})}, {{"axes", Axes{1}}, {"safe", false}});
  const std::string text = to_string(schedule(kernel.source(result), kernel.target()));
  EXPECT_NE(text.find("exp("), std::string::npos);
  EXPECT_EQ(text.find("exp("), text.rfind("exp("));
}

#if defined(__x86_64__)
TEST(Schedule, TheInnerLoopOfAProductSpillsNoVector) {
  for (const Target& target : {Target{.name = "skylake-avx512", .vector_bytes = 64, .vector_registers = 32},
                               Target{.name = "haswell", .vector_bytes = 32, .vector_registers = 16}}) {
    KernelCase kernel(0);
    const Value a = kernel.input({DType::Float32, {96, 200}});
    const Value b =
        kernel.input({DType::Float32, {200, 128}, {{0, 1}, panel_width(target, DType::Float32, 128), 0}});
    const std::string code =
        assembly_of(schedule(kernel.source(kernel.op("matmul", {a, b})), target), target);
    const size_t first = code.find("vfmadd");
    ASSERT_NE(first, std::string::npos);
    const std::string loop = code.substr(first, code.rfind("vfmadd") - first);
    EXPECT_NE(loop.find(target.vector_bytes == 64 ? "%zmm" : "%ymm"), std::string::npos);
    EXPECT_EQ(loop.find("vmovaps"), std::string::npos) << loop;
  }
}

TEST(Schedule, PinsLeaveNoLinesInTheAssembly) {
  const Target target{
      .name = "znver4", .vector_bytes = 64, .vector_registers = 32, .has_separate_adders = true};
  KernelCase kernel(0);
  const Value a = kernel.input({DType::Float32, {48, 256}});
  const Value b = kernel.input({DType::Float32, {256, 96}, {{0, 1}, 48, 0}});
  const Value balance = kernel.input({DType::Float32, {BalanceParts{256, 96}.size()}});
  const LoopProgram program = schedule(kernel.source(kernel.op("matmul", {a, b, balance})), target);
  ASSERT_GT(std::ranges::count(program.instructions, Opcode::Pin, &Instruction::opcode), 0);
  const std::string code = assembly_of(program, target);
  EXPECT_NE(code.find("\n\tvfmadd"), std::string::npos);
  EXPECT_EQ(code.find("APP"), std::string::npos);
}
#endif

}  // namespace
}  // namespace spanlight::codegen
