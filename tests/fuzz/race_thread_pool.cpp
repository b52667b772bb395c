// Uses the thread pool in every way that a run does, on plain memory, so that TSan sees any missing order.
#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <random>
#include <thread>
#include <vector>

#include "core/runtime/thread_pool.h"

namespace {

/// Each task waits for all the others, so they meet only if no call to a helper is lost.
bool wakes_a_thread_for_each(spanlight::ThreadPool& pool, int tasks) {
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
  std::atomic<int> begun = 0;
  std::atomic<bool> have_met = true;
  pool.parallel_for(tasks, [&](const spanlight::ThreadPool::Batch&) {
    for (++begun; begun < tasks && have_met; std::this_thread::yield()) {
      if (std::chrono::steady_clock::now() > deadline) have_met = false;
    }
  });
  return have_met;
}

}  // namespace

int main() {
  constexpr int kPools = 40;
  constexpr int kKernels = 100;
  std::mt19937 random(1);
  for (int round = 0; round < kPools; ++round) {
    spanlight::ThreadPool pool(1 + (round % 8));
    // Every tenth pool is destroyed while its threads are still starting.
    for (int kernel = 0; kernel < kKernels && round % 10 != 9; ++kernel) {
      const auto tasks = static_cast<int64_t>(random() % 2 == 0 ? random() % 9 : random() % 300);
      std::vector<int> runs(tasks);
      std::vector<int64_t> by_thread(pool.size());
      std::vector<int64_t> last_tasks(pool.size(), -1);
      pool.parallel_for(tasks, [&](const spanlight::ThreadPool::Batch& batch) {
        if (batch.previous >= 0 && batch.previous != last_tasks.at(batch.thread)) std::abort();
        last_tasks.at(batch.thread) = batch.end - 1;
        for (int64_t task = batch.begin; task < batch.end; ++task) ++runs.at(task);
        by_thread.at(batch.thread) += batch.end - batch.begin;
        // With few cores, the caller would otherwise do everything alone.
        if (batch.begin % 4 == 0) std::this_thread::yield();
      });
      if (runs != std::vector<int>(tasks, 1) || std::reduce(by_thread.begin(), by_thread.end()) != tasks) {
        std::printf("thread pool: a task of kernel %d in pool %d did not run exactly once\n", kernel, round);
        return 1;
      }
      const auto spare = by_thread.begin() + std::min<int64_t>(tasks, pool.size());
      if (std::reduce(spare, by_thread.end()) != 0) {
        std::printf("thread pool: kernel %d in pool %d took more threads than it has tasks\n", kernel, round);
        return 1;
      }
      if (random() % 8 == 0) pool.rest();
      if (random() % 32 == 0) std::this_thread::sleep_for(std::chrono::milliseconds(3));
      if (random() % 4 == 0 && !wakes_a_thread_for_each(pool, 1 + static_cast<int>(random() % pool.size()))) {
        std::printf("thread pool: a helper of pool %d was not woken\n", round);
        return 1;
      }
    }
  }
  std::printf("thread pool: each task ran once in %d pools\n", kPools);
}
