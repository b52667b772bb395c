#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <random>
#include <thread>

#include "core/runtime/huge_pages.h"
#include "core/runtime/plan.h"
#include "core/runtime/profile.h"
#include "core/runtime/thread_pool.h"
#include "core/support/stopwatch.h"
#include "core/support/text.h"
#include "tests/support/lowering.h"

namespace spanlight::test {
namespace {

std::shared_ptr<const Graph> lowered(const ParsedGraph& parsed, int optimization) {
  return final_graph(parsed, {.optimization = optimization});
}

TEST(ThreadPool, RunsEachTaskOnce) {
  for (const int threads : {1, 2, 5}) {
    ThreadPool pool(threads);
    for (int64_t tasks = 0; tasks < 70; ++tasks) {
      std::vector<std::atomic<int>> counts(tasks);
      pool.parallel_for(tasks, [&](const ThreadPool::Batch& batch) {
        for (int64_t task = batch.begin; task < batch.end; ++task)
          counts[task] += batch.thread < threads ? 1 : 100;
      });
      for (const std::atomic<int>& count : counts) ASSERT_EQ(count, 1);
      if (tasks % 7 == 0) pool.rest();
    }
  }
}

/// The helper is held in its first batch, which is tasks 32 to 39, until the caller has begun all others.
TEST(ThreadPool, TakesOverTheFarHalfAndTellsThePreviousTask) {
  constexpr int64_t kTasks = 64;
  ThreadPool pool(2);
  std::vector<ThreadPool::Batch> own;
  std::atomic<int64_t> begun = 0;
  const Stopwatch waiting;
  pool.parallel_for(kTasks, [&](const ThreadPool::Batch& batch) {
    begun += batch.end - batch.begin;
    if (batch.thread == 0) own.push_back(batch);
    const int64_t awaited = batch.thread == 0 ? 2 * own.front().end : kTasks;
    while (begun < awaited && waiting.milliseconds() < 60'000) std::this_thread::yield();
  });
  std::vector<int64_t> fresh_starts;
  int64_t previous = -1;
  for (const ThreadPool::Batch& batch : own) {
    EXPECT_EQ(batch.previous, previous);
    if (previous < 0 || batch.begin != previous + 1) fresh_starts.push_back(batch.begin);
    previous = batch.end - 1;
  }
  EXPECT_EQ(fresh_starts, (std::vector<int64_t>{0, 52, 46, 43, 41, 40}));
}

TEST(ThreadPool, RunsMoreTasksThanFitInAWord) {
  constexpr int64_t kTasks = (int64_t{5} << 31U) + 3;
  ThreadPool pool(2);
  std::atomic<int64_t> count = 0;
  std::atomic<int> last_batches = 0;
  pool.parallel_for(kTasks, [&](const ThreadPool::Batch& batch) {
    count += batch.end - batch.begin;
    last_batches += batch.end == kTasks ? 1 : 0;
  });
  EXPECT_EQ(count, kTasks);
  EXPECT_EQ(last_batches, 1);
}

TEST(HugePages, SmallTensorsMoveIntoOneBlockUpToALimitAndKeepTheirBytes) {
  constexpr int64_t kMegabyte = 1 << 20;
  std::vector<Tensor> tensors;
  for (uint8_t index = 0; index < 40; ++index) {
    tensors.push_back(Tensor::allocate({DType::UInt8, {index == 1 ? 2 * kMegabyte : kMegabyte - 3}, {}}));
    std::ranges::fill(tensors.back().elements<uint8_t>(), index);
  }
  const std::vector<Tensor> before = tensors;
  std::vector<Tensor*> all;
  for (Tensor& tensor : tensors) all.push_back(&tensor);
  share_huge_pages(std::span(all).first(2));
  EXPECT_EQ(tensors[0].data, before[0].data) << "one megabyte fills no huge page";
  share_huge_pages(all);
  for (int64_t index = 0; index < std::ssize(tensors); ++index) {
    const std::byte* moved = tensors[0].data.get() + (std::max<int64_t>(0, index - 1) * kMegabyte);
    EXPECT_EQ(tensors[index].data.get(), index == 1 || index > 32 ? before[index].data.get() : moved)
        << index;
    EXPECT_EQ(std::ranges::count(tensors[index].elements<uint8_t>(), index), tensors[index].type.bytes());
  }
}

TEST(HugePages, ATensorThatGoesFreesItsOwnPagesAndSparesItsNeighbours) {
  constexpr int64_t kBytes = 1'000'000;
  std::array<Tensor, 3> tensors;
  for (Tensor& tensor : tensors)
    tensor = Tensor::from_values(DType::UInt8, {kBytes}, std::vector<double>(kBytes, 7));
  share_huge_pages(std::array{tensors.data(), &tensors[1], &tensors[2]});
  tensors[1] = {};
  // The block is still there, and pages that the system has taken back read as zeros.
  EXPECT_EQ(tensors[0].data.get()[kBytes * 3 / 2], std::byte{0});
  EXPECT_EQ(std::ranges::count(tensors[0].elements<uint8_t>(), 7), kBytes);
  EXPECT_EQ(std::ranges::count(tensors[2].elements<uint8_t>(), 7), kBytes);
}

TEST(Plan, AChainOfMapsNeedsOneBufferAndAViewKeepsItsBaseAlive) {
  const auto arena_bytes = [](const std::string& last) {
    return make_plan(*lowered(parse_graph(R"(
      %x = input(name=x) : f32[64]
      %a = exp(%x)  %view = reshape(%a, shape=[1,64])  %b = exp(%view)  %c = exp(%b)  %d = exp(%c)
      %y = )" + last + " return %y"),
                              0))
        .arena_bytes;
  };
  EXPECT_EQ(arena_bytes("exp(%d)"), 256);
  EXPECT_EQ(arena_bytes("add(%d, %view)"), 2 * 256);
}

TEST(Plan, AKernelWritesOverAnOperandOnlyWhereItReadsEachElementInItsPlace) {
  const auto overwrites = [](const std::string& middle) {
    const auto graph = lowered(parse_graph(R"(
      %x = input(name=x) : f32[8,8]  %w = input(name=w) : f32[8,8]
      %a = matmul(%x, %w)  %kept = sum(%a, axes=[0], keep=true)
      )" + middle + " %y = matmul(%b, %w) return %y, %kept"),
                               1);
    const Plan plan = make_plan(*graph);
    const auto is_square = [](const ArenaBuffer& buffer) { return buffer.bytes == 256; };
    const ArenaBuffer& first = *std::ranges::find_if(
        plan.buffers, [&](const ArenaBuffer& buffer) { return graph->producer(buffer.value).is("matmul"); });
    return std::find_if(plan.buffers.rbegin(), plan.buffers.rend(), is_square)->offset == first.offset;
  };
  EXPECT_TRUE(overwrites("%b = exp(%a)"));
  EXPECT_TRUE(overwrites("%p = matmul(%w, %w)  %b = add(%p, %a)"));
  EXPECT_FALSE(overwrites("%p = matmul(%a, %w)  %b = add(%p, %a)"));
  EXPECT_FALSE(overwrites("%t = transpose(%a, order=[1,0])  %b = add(%t, %a)"));
  EXPECT_FALSE(overwrites("%b = slice(%a, start=[7,0], step=[-1,1], shape=[8,8])"));
}

TEST(Plan, BuffersThatLiveTogetherNeverOverlap) {
  std::mt19937 generator(2);
  std::string text = "%0 = input(name=x) : f32[3]\n";
  for (int node = 1; node <= 120; ++node) {
    const auto earlier = [&] { return std::max<int>(0, node - 1 - (generator() % 9)); };
    text += cat("%join", node, " = concat(%", earlier(), ", %", earlier(), ", axis=0)\n%part", node,
                " = slice(%join", node, ", start=[0], step=[1], shape=[2])\n%", node, " = pad(%part", node,
                ", before=[0], after=[", generator() % 200, "], value=0)\n");
  }
  const auto graph = lowered(parse_graph(text + "return %120"), 0);
  const Plan plan = make_plan(*graph);
  int64_t total = 0;
  for (const ArenaBuffer& a : plan.buffers) {
    total += a.bytes;
    ASSERT_LE(a.offset + a.bytes, plan.arena_bytes);
    for (const ArenaBuffer& b : plan.buffers) {
      const bool live_together = &a != &b && a.first_step <= b.last_step && b.first_step <= a.last_step;
      ASSERT_FALSE(live_together && a.offset < b.offset + b.bytes && b.offset < a.offset + a.bytes);
    }
  }
  EXPECT_LT(plan.arena_bytes, total / 10);
}

TEST(ProfileArithmetic, SharesAFusedKernelByCostSoThatTheTreeAddsUp) {
  const ParsedGraph parsed = parse_graph(R"(
    %x = input(name=x) : f32[2,2]
    %a = matmul(%x, %x) from block.dense  %b = relu(%a) from block.act
    return %b)");
  const auto graph = lowered(parsed, 2);
  const RunReport report{
      .kernels = {{.shares = share_by_cost(*graph, graph->groups().back().nodes), .median_ms = 10}}};
  const std::vector<double> times = time_by_scope(parsed.origins, report);
  const auto time_of = [&](const char* path) { return times[parsed.origins.find_scope(path)->value]; };
  EXPECT_GT(time_of("block.act"), 0);
  EXPECT_DOUBLE_EQ(time_of("block.dense") + time_of("block.act"), 10);
  EXPECT_DOUBLE_EQ(time_of("block"), 10);
  EXPECT_DOUBLE_EQ(time_of(""), 10);
}

TEST(ProfileArithmetic, QuantilesInterpolate) {
  EXPECT_DOUBLE_EQ(quantile({4, 1, 3, 2}, 0.5), 2.5);
  EXPECT_DOUBLE_EQ(quantile({4, 1, 3, 2}, 1), 4);
}

}  // namespace
}  // namespace spanlight::test
