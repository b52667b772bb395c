#include "core/runtime/thread_pool.h"

#include <algorithm>
#include <atomic>
#include <thread>
#include <vector>

#include "core/runtime/default_threads.h"
#include "core/support/stopwatch.h"

namespace spanlight {
namespace {

/// Longer than the gap between two kernels, and short enough not to be felt by other programs.
constexpr double kSpinMilliseconds = 1;
constexpr int kPausesBetweenYields = 256;

void pause_core() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

/// Spins briefly, and then lets other threads have the core. Returns whether `done` came to hold.
template <typename Condition>
bool spin_briefly(Condition done) {
  for (int round = 0; round < kPausesBetweenYields; ++round) {
    if (done()) return true;
    pause_core();
  }
  std::this_thread::yield();
  return false;
}

/// One thread's tasks, on a cache line of its own.
struct alignas(64) TaskShare {
  std::atomic<int64_t> next = 0;
  int64_t end = 0;
};

}  // namespace

/// The caller never waits for a thread that has not joined a job, so one that the system has put aside costs
/// its help and no more.
class ThreadPool::State {
 public:
  explicit State(int threads) : shares_(threads) {
    for (int thread = 1; thread < threads; ++thread) helpers_.emplace_back([this, thread] { help(thread); });
  }

  State(const State&) = delete;
  State& operator=(const State&) = delete;

  ~State() {
    stopping_ = true;
    announce();
    for (std::thread& helper : helpers_) helper.join();
  }

  int size() const { return static_cast<int>(shares_.size()); }
  void rest() { resting_ = true; }

  void run(int64_t tasks, const Body& body) {
    for (int thread = 0; thread < size(); ++thread) {
      shares_[thread].next.store(tasks * thread / size(), std::memory_order_relaxed);
      shares_[thread].end = tasks * (thread + 1) / size();
    }
    body_ = &body;
    resting_ = false;
    open_ = true;
    announce();
    work(0);
    open_ = false;
    while (!spin_briefly([this] { return joined_ == 0; })) {
    }
  }

 private:
  void announce() {
    ++job_;
    job_.notify_all();
  }

  void help(int thread) {
    for (uint32_t seen = 0; !stopping_;) {
      const Stopwatch idle;
      while (!spin_briefly([&] { return job_ != seen; })) {
        if (resting_ || idle.milliseconds() > kSpinMilliseconds) job_.wait(seen);
      }
      seen = job_;
      ++joined_;
      if (open_) work(thread);
      --joined_;
    }
  }

  void work(int thread) {
    for (int offset = 0; offset < size(); ++offset) {
      TaskShare& share = shares_[(thread + offset) % size()];
      int64_t begin = share.next.load(std::memory_order_relaxed);
      while (begin < share.end) {
        // Batches shrink towards the end of a share, so that the threads finish together.
        const int64_t end = begin + std::max<int64_t>(1, (share.end - begin) / 4);
        if (!share.next.compare_exchange_weak(begin, end, std::memory_order_relaxed)) continue;
        (*body_)(begin, end, thread);
        begin = end;
      }
    }
  }

  std::vector<TaskShare> shares_;
  const Body* body_ = nullptr;
  std::atomic<uint32_t> job_ = 0;
  std::atomic<int> joined_ = 0;
  std::atomic<bool> open_ = false;
  std::atomic<bool> resting_ = false;
  std::atomic<bool> stopping_ = false;
  std::vector<std::thread> helpers_;
};

ThreadPool::ThreadPool(int threads)
    : state_(std::make_unique<State>(threads > 0 ? threads : default_threads())) {}
ThreadPool::~ThreadPool() = default;

int ThreadPool::size() const { return state_->size(); }
void ThreadPool::rest() { state_->rest(); }

void ThreadPool::parallel_for(int64_t tasks, const Body& body) {
  if (tasks <= 0) return;
  if (tasks == 1 || size() == 1) {
    body(0, tasks, 0);
  } else {
    state_->run(tasks, body);
  }
}

}  // namespace spanlight
