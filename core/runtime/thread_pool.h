// Spreads the tasks of one kernel over a fixed set of threads.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>

namespace spanlight {

class ThreadPool {
 public:
  /// The tasks in [begin, end), for the thread numbered `thread`, which is below `size()`.
  struct Batch {
    int64_t begin = 0;
    int64_t end = 0;
    int thread = 0;
    /// The last task of this `parallel_for` that the thread has run; -1 for none, or where that is unknown.
    int64_t previous = -1;
  };
  using Body = std::function<void(const Batch&)>;

  /// `threads` counts the caller; 0 means one for each core that the process may use.
  explicit ThreadPool(int threads = 0);
  ~ThreadPool();
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  int size() const;

  /// Runs every task once and waits for all of them. Each thread starts on its own contiguous share, so
  /// neighbouring kernels find their data in its cache. It then takes over the far half of what another has
  /// left, so that both keep running tasks in order. `body` must not throw.
  void parallel_for(int64_t tasks, const Body& body);

  /// The most tasks that one `parallel_for` has had since this was last called.
  int64_t take_most_tasks();

  /// Puts the threads to sleep at once. Otherwise they spin for a moment, in wait for the next kernel.
  void rest();

 private:
  class State;
  std::unique_ptr<State> state_;
  int64_t most_tasks_ = 0;
};

}  // namespace spanlight
