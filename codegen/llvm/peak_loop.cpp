#include "codegen/llvm/peak_loop.h"

#include <algorithm>

#include "codegen/loops/dot.h"
#include "codegen/loops/operations.h"
#include "codegen/loops/tiles.h"

namespace spanlight::codegen {
namespace {

constexpr int64_t kRounds = 100'000;
/// Room for any task's sums.
constexpr int64_t kWordsOfTask = 1024;
/// A half as float32, and two small numbers as bfloat16.
constexpr int32_t kWord = 0x3f003c00;

/// As many independent sums as it takes to hide the latency. Gives the multiplications of words in a round.
int64_t write_vector_rounds(ProgramBuilder& builder, Expr words, const Target& target, MicroKernel kernel,
                            DType sum_dtype) {
  const int64_t lanes = target.lanes(DType::Float32);
  const int64_t chains = target.vector_registers * 5 / 8;
  const auto place = [&](int64_t chain) { return builder.lane(lanes) + (chain * lanes); };
  const Expr operand = load(words, place(0));
  std::vector<Variable> sums;
  for (int64_t chain = 0; chain < chains; ++chain)
    sums.emplace_back(bitcast(load(words, place(chain)), sum_dtype), lanes);
  builder.loop(0, kRounds, [&](const Index& /*round*/) {
    for (const Variable& sum : sums) {
      const Expr old = sum.get();
      const Expr real = bitcast(operand, DType::Float32);
      sum.set(kernel == MicroKernel::Fma ? multiply_add(old, real, real)
                                         : dot_words(kernel, old, operand, operand));
    }
  });
  for (int64_t chain = 0; chain < chains; ++chain)
    store(words, place(chain), bitcast(sums[chain].get(), DType::Int32));
  return chains * lanes;
}

int64_t write_tile_rounds(ProgramBuilder& builder, Expr words, const Target& target, DType sum_dtype) {
  constexpr int64_t kSide = TileRegisters::kSide;
  constexpr size_t kSums = 4;
  std::array<TileRegisters::Extent, TileRegisters::kCount> extents{};
  extents.fill({kSide, kSide});
  const TileRegisters registers(builder, extents, target.emulates_amx);
  for (size_t tile = 0; tile < TileRegisters::kCount; ++tile) registers.load(tile, words, 0, kSide);
  builder.loop(0, kRounds, [&](const Index& /*round*/) {
    for (size_t sums = 0; sums < kSums; ++sums)
      registers.dot(sums, kSums + (sums / 2), kSums + 2 + (sums % 2), sum_dtype);
  });
  registers.release();
  return kSums * kSide * kSide * kSide;
}

}  // namespace

PeakLoop::PeakLoop(const Target& target, MicroKernel kernel, int64_t interleave, int64_t tasks)
    : jit_(target), tasks_(tasks), words_(Tensor::allocate({DType::Int32, {tasks, kWordsOfTask}, {}})) {
  const DType sum_dtype = interleave == 4 ? DType::Int32 : DType::Float32;
  ProgramBuilder builder("peak");
  const size_t buffer =
      builder.add_buffer({"words", AddressSpace::Output, DType::Int32, tasks * kWordsOfTask});
  builder.phase(tasks, [&](const Index& task) {
    const Expr words = offset(builder.address(buffer), task * kWordsOfTask);
    const int64_t products = kernel == MicroKernel::Amx
                                 ? write_tile_rounds(builder, words, target, sum_dtype)
                                 : write_vector_rounds(builder, words, target, kernel, sum_dtype);
    flops_ = static_cast<double>(2 * kRounds * tasks * products * interleave);
  });
  function_ = jit_.load(builder.finish()).at(0);
}

void PeakLoop::run(ThreadPool& pool) const {
  std::ranges::fill(words_.elements<int32_t>(), kWord);
  std::byte* const address = words_.data.get();
  pool.parallel_for(tasks_, [&](const ThreadPool::Batch& batch) {
    function_(&address, batch.begin, batch.end, batch.previous);
  });
}

}  // namespace spanlight::codegen
