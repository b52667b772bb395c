#include "core/runtime/thread_pool.h"

#include <algorithm>
#include <atomic>
#include <limits>
#include <numeric>
#include <thread>
#include <utility>
#include <vector>

#include "core/runtime/default_threads.h"
#include "core/support/stopwatch.h"

namespace spanlight {
namespace {

/// Longer than the gap between two kernels, and short enough not to be felt by other programs.
constexpr double kSpinMilliseconds = 1;
constexpr int kPausesBetweenYields = 256;
constexpr size_t kCacheLineBytes = 64;
constexpr int64_t kMostTasksInJob = std::numeric_limits<uint32_t>::max();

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

/// Tasks in order, in a word that can change at once.
struct alignas(sizeof(uint64_t)) TaskRange {
  uint32_t begin = 0;
  uint32_t end = 0;

  bool empty() const { return begin == end; }
};

/// The tasks that a thread has yet to begin, on a cache line of their own. Only that thread fills it again.
class alignas(kCacheLineBytes) TaskShare {
 public:
  void fill(TaskRange tasks) { left_.store(tasks, std::memory_order_relaxed); }

  /// Batches shrink towards the end, so that the threads finish together.
  TaskRange take_batch() {
    TaskRange left = left_.load(std::memory_order_relaxed);
    while (!left.empty()) {
      const uint32_t cut = left.begin + std::max(1U, (left.end - left.begin) / 4);
      if (left_.compare_exchange_weak(left, {cut, left.end}, std::memory_order_relaxed))
        return {left.begin, cut};
    }
    return {};
  }

  TaskRange take_far_half() {
    TaskRange left = left_.load(std::memory_order_relaxed);
    while (!left.empty()) {
      const uint32_t cut = std::midpoint(left.begin, left.end);
      if (left_.compare_exchange_weak(left, {left.begin, cut}, std::memory_order_relaxed))
        return {cut, left.end};
    }
    return {};
  }

 private:
  std::atomic<TaskRange> left_;
};

/// Calls one helper to a job, and disturbs no other.
///
/// No call is lost. The caller counts its call and then looks for a sleeper; the helper says that it sleeps
/// and then looks at the count. All four are sequentially consistent, so one of the two sees what the other
/// wrote.
class alignas(kCacheLineBytes) Signal {
 public:
  uint32_t calls() const { return calls_; }

  void call() {
    ++calls_;
    // The library would ask the system whenever any helper sleeps, since it counts waiters by a hash.
    if (is_asleep_) calls_.notify_one();
  }

  void sleep_unless_called(uint32_t seen) {
    is_asleep_ = true;
    calls_.wait(seen);
    is_asleep_ = false;
  }

 private:
  std::atomic<uint32_t> calls_ = 0;
  std::atomic<bool> is_asleep_ = false;
};

/// What the caller writes for each job, and the helpers only read.
struct alignas(kCacheLineBytes) Job {
  const ThreadPool::Body* body = nullptr;
  /// The number of the task that the shares count from.
  int64_t first = 0;
  /// The threads below this number have a share. It is 0 between jobs.
  std::atomic<int> threads = 0;
};

/// How many helpers may be reading the job.
struct alignas(kCacheLineBytes) Attendance {
  std::atomic<int> joined = 0;
};

/// Idle helpers keep reading these, so they are written only to change them.
struct alignas(kCacheLineBytes) Mode {
  std::atomic<bool> is_resting = false;
  std::atomic<bool> is_stopping = false;
};

}  // namespace

/// The caller never waits for a thread that has not joined a job, so one that the system has put aside costs
/// its help and no more. A helper joins before it reads the job, and the caller closes the job before it
/// counts those that have joined. So a late helper finds no job, or a whole later one.
class ThreadPool::State {
 public:
  explicit State(int threads) : shares_(threads), signals_(threads) {
    for (int thread = 1; thread < threads; ++thread) helpers_.emplace_back([this, thread] { help(thread); });
  }

  State(const State&) = delete;
  State& operator=(const State&) = delete;

  ~State() {
    mode_.is_stopping = true;
    call_helpers(size());
    for (std::thread& helper : helpers_) helper.join();
  }

  int size() const { return static_cast<int>(shares_.size()); }
  void rest() { mode_.is_resting = true; }

  void run(int64_t first, int64_t tasks, const Body& body) {
    const auto threads = static_cast<int>(std::min<int64_t>(tasks, size()));
    const auto start = [&](int thread) { return static_cast<uint32_t>(tasks * thread / threads); };
    for (int thread = 0; thread < threads; ++thread) shares_[thread].fill({start(thread), start(thread + 1)});
    if (mode_.is_resting) mode_.is_resting = false;
    job_.body = &body;
    job_.first = first;
    job_.threads = threads;
    call_helpers(threads);
    work(0, threads);
    job_.threads = 0;
    while (!spin_briefly([this] { return attendance_.joined == 0; })) {
    }
  }

 private:
  void call_helpers(int threads) {
    for (int thread = 1; thread < threads; ++thread) signals_[thread].call();
  }

  void help(int thread) {
    Signal& signal = signals_[thread];
    for (uint32_t seen = 0; !mode_.is_stopping;) {
      const Stopwatch idle;
      while (!spin_briefly([&] { return signal.calls() != seen; })) {
        if (mode_.is_resting || idle.milliseconds() > kSpinMilliseconds) signal.sleep_unless_called(seen);
      }
      seen = signal.calls();
      ++attendance_.joined;
      if (const int threads = job_.threads; thread < threads) work(thread, threads);
      --attendance_.joined;
    }
  }

  void work(int thread, int threads) {
    const Body& body = *job_.body;
    const int64_t first = job_.first;
    TaskShare& own = shares_[thread];
    int64_t previous = -1;
    const auto run_from = [&](TaskRange batch) {
      for (; !batch.empty(); batch = own.take_batch()) {
        body({first + batch.begin, first + batch.end, thread, previous});
        previous = first + batch.end - 1;
      }
    };
    run_from(own.take_batch());
    // Another thread may have filled its share again meanwhile, so all must be found empty in a row.
    int other = thread;
    for (int empty_shares = 0; empty_shares < threads;) {
      const TaskRange half = shares_[other].take_far_half();
      if (half.empty()) {
        ++empty_shares;
        other = (other + 1) % threads;
        continue;
      }
      // It keeps one task to itself, so that threads cannot pass the last ones back and forth.
      own.fill({half.begin + 1, half.end});
      run_from({half.begin, half.begin + 1});
      empty_shares = 0;
    }
  }

  Job job_;
  Attendance attendance_;
  Mode mode_;
  std::vector<TaskShare> shares_;
  std::vector<Signal> signals_;
  std::vector<std::thread> helpers_;
};

ThreadPool::ThreadPool(int threads)
    : state_(std::make_unique<State>(threads > 0 ? threads : default_threads())) {}
ThreadPool::~ThreadPool() = default;

int ThreadPool::size() const { return state_->size(); }
int64_t ThreadPool::take_most_tasks() { return std::exchange(most_tasks_, 0); }
void ThreadPool::rest() { state_->rest(); }

void ThreadPool::parallel_for(int64_t tasks, const Body& body) {
  if (tasks <= 0) return;
  most_tasks_ = std::max(most_tasks_, tasks);
  if (tasks == 1 || size() == 1) return body({.end = tasks});
  for (int64_t first = 0; first < tasks; first += kMostTasksInJob)
    state_->run(first, std::min(tasks - first, kMostTasksInJob), body);
}

}  // namespace spanlight
