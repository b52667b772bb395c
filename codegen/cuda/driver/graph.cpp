#include "codegen/cuda/driver/graph.h"

#include <utility>

namespace spanlight::cuda {

CapturedGraph::CapturedGraph(std::shared_ptr<Context> context, size_t count,
                             const std::function<void(size_t)>& launch, bool is_timed)
    : context_(std::move(context)) {
  const Context::Current current(*context_);
  while (is_timed && events_.size() <= count) events_.push_back(context_->create_event());
  ExecutableHandle executable = nullptr;
  context_->driver().instantiate(&executable, capture(count, launch).get(), 0);
  executable_ = {executable, context_->releasing_with(context_->driver().destroy_executable)};
}

std::shared_ptr<OpaqueGraph> CapturedGraph::capture(size_t count,
                                                    const std::function<void(size_t)>& launch) const {
  const Driver& driver = context_->driver();
  GraphHandle graph = nullptr;
  driver.begin_capture(context_->stream(), CaptureMode::ThreadLocal);
  context_->set_records_events(!events_.empty());
  try {
    for (size_t number = 0; number <= count; ++number) {
      if (!events_.empty()) driver.record_event(events_[number].get(), context_->stream(), kExternalEvent);
      if (number < count) launch(number);
    }
  } catch (...) {
    context_->set_records_events(false);
    if (driver.end_capture.attempt(context_->stream(), &graph) == Result::Success)
      driver.destroy_graph.attempt(graph);
    throw;
  }
  context_->set_records_events(false);
  driver.end_capture(context_->stream(), &graph);
  return {graph, context_->releasing_with(driver.destroy_graph)};
}

void CapturedGraph::replay() const {
  const Context::Current current(*context_);
  context_->driver().launch_graph(executable_.get(), context_->stream());
}

std::vector<double> CapturedGraph::milliseconds() const {
  const Context::Current current(*context_);
  context_->wait();
  std::vector<double> times;
  for (size_t end = 1; end < events_.size(); ++end) {
    float time = 0;
    context_->driver().elapsed_time(&time, events_[end - 1].get(), events_[end].get());
    times.push_back(time);
  }
  return times;
}

}  // namespace spanlight::cuda
