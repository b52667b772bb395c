// The functions of libcuda.so.1 that queue work, time it and capture it. Work is done as soon as it is
// queued.
#include <cstdio>
#include <cstring>

#include "tests/codegen/cuda/stand_in/state.h"

namespace {

using namespace spanlight::stand_in;

/// Spanlight has no use for the default stream.
int on_stream(const char* symbol, const Stream* stream, const std::function<int(State&)>& body) {
  return in_context(symbol, [&](State& driver) { return stream == nullptr ? kInvalidValue : body(driver); });
}

int outside_capture(const char* symbol, const Stream* stream, const std::function<int(State&)>& body) {
  return on_stream(symbol, stream,
                   [&](State& driver) { return stream->capture ? kNotWhileCapturing : body(driver); });
}

int enqueue(Stream& stream, const std::function<void()>& work) {
  if (stream.capture) {
    stream.capture->push_back(work);
  } else {
    work();
  }
  return 0;
}

/// Throws unless it is the start of pinned memory.
std::byte* pinned(State& driver, const void* host, size_t bytes) {
  return locate(driver.memory, driver.pinned.at(host), bytes);
}

void run_kernel(State& driver, const Routine& function, const std::vector<uint64_t>& arguments,
                unsigned blocks) {
  try {
    run_launch(*driver.owners.at(&function), function, arguments, blocks, function.required_threads,
               driver.memory);
  } catch (const std::exception& error) {
    driver.controls.fault = error.what();
    std::fprintf(stderr, "The stand-in's kernel faulted: %s\n", error.what());
  }
  tick(driver);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

int cuStreamCreate(Stream** stream, unsigned /*flags*/) {
  return in_context(__func__, [&](State& driver) {
    *stream = &driver.streams.emplace_back();
    return count_resources(driver, 1);
  });
}

int cuStreamDestroy_v2(Stream* stream) {
  return in_context(__func__, [&](State& driver) { return destroy(driver, driver.streams, stream); });
}

int cuStreamSynchronize(Stream* stream) {
  return outside_capture(__func__, stream, [](State& driver) {
    ++driver.controls.waits;
    for (Event& event : driver.events) event.is_awaited = true;
    return 0;
  });
}

int cuMemcpyHtoDAsync_v2(uint64_t to, const void* from, size_t bytes, Stream* stream) {
  return outside_capture(__func__, stream, [&](State& driver) {
    std::memcpy(locate(driver.memory, to, bytes), pinned(driver, from, bytes), bytes);
    ++driver.controls.uploads;
    return tick(driver);
  });
}

int cuMemcpyDtoHAsync_v2(void* to, uint64_t from, size_t bytes, Stream* stream) {
  return outside_capture(__func__, stream, [&](State& driver) {
    std::memcpy(pinned(driver, to, bytes), locate(driver.memory, from, bytes), bytes);
    ++driver.controls.downloads;
    return tick(driver);
  });
}

int cuLaunchKernel(Routine* function, unsigned blocks, unsigned grid_y, unsigned grid_z, unsigned threads,
                   unsigned block_y, unsigned block_z, unsigned /*shared_bytes*/, Stream* stream,
                   void** parameters, void** extra) {
  return on_stream(__func__, stream, [&](State& driver) {
    const bool is_linear = grid_y == 1 && grid_z == 1 && block_y == 1 && block_z == 1;
    const bool has_threads = threads == function->required_threads &&
                             function->required_threads <= driver.controls.max_block_threads;
    if (!is_linear || blocks == 0 || !has_threads || extra != nullptr) return kInvalidValue;
    std::vector<uint64_t> arguments;
    while (arguments.size() < function->parameters.size())
      arguments.push_back(*static_cast<const uint64_t*>(parameters[arguments.size()]));
    ++driver.controls.launches;
    if (!stream->capture) driver.clock += kMillisecondsPerCall;
    return enqueue(*stream, [=, &driver] { run_kernel(driver, *function, arguments, blocks); });
  });
}

int cuEventCreate(Event** event, unsigned /*flags*/) {
  return in_context(__func__, [&](State& driver) {
    *event = &driver.events.emplace_back();
    return count_resources(driver, 1);
  });
}

int cuEventDestroy_v2(Event* event) {
  return in_context(__func__, [&](State& driver) { return destroy(driver, driver.events, event); });
}

/// Only a capture takes an external event, and only such a one gets a time there.
int cuEventRecordWithFlags(Event* event, Stream* stream, unsigned flags) {
  return on_stream(__func__, stream, [&](State& driver) {
    if (flags != (stream->capture ? 1 : 0)) return kInvalidValue;
    return enqueue(*stream, [event, &driver] { *event = {driver.clock}; });
  });
}

int cuEventElapsedTime(float* milliseconds, Event* start, Event* end) {
  return in_context(__func__, [&](State&) {
    if (start->time < 0 || end->time < 0) return kInvalidValue;
    return end->is_awaited ? give(milliseconds, end->time - start->time) : kNotReady;
  });
}

int cuStreamBeginCapture_v2(Stream* stream, int /*mode*/) {
  return outside_capture(__func__, stream, [&](State&) { return give(&stream->capture, Work{}); });
}

int cuStreamEndCapture(Stream* stream, Work** graph) {
  return on_stream(__func__, stream, [&](State& driver) {
    if (!stream->capture) return kInvalidValue;
    *graph = &driver.graphs.emplace_back(*stream->capture);
    stream->capture.reset();
    return count_resources(driver, 1);
  });
}

int cuGraphInstantiateWithFlags(Work** executable, Work* graph, unsigned long long /*flags*/) {
  return in_context(__func__, [&](State& driver) {
    *executable = &driver.graphs.emplace_back(*graph);
    return count_resources(driver, 1);
  });
}

int cuGraphDestroy(Work* graph) {
  return in_context(__func__, [&](State& driver) { return destroy(driver, driver.graphs, graph); });
}

int cuGraphExecDestroy(Work* executable) {
  return in_context(__func__, [&](State& driver) { return destroy(driver, driver.graphs, executable); });
}

int cuGraphLaunch(Work* executable, Stream* stream) {
  return outside_capture(__func__, stream, [&](State& driver) {
    ++driver.controls.replays;
    for (const std::function<void()>& work : *executable) work();
    return 0;
  });
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)
