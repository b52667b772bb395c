// The functions of libcuda.so.1 that queue work, time it and capture it. All work but uploads is done as soon
// as it is queued.
#include <algorithm>
#include <array>
#include <cstdio>
#include <cstring>
#include <stdexcept>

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

/// Throws unless it lies in pinned memory.
std::byte* pinned(State& driver, const void* host, size_t bytes) {
  const auto found = std::make_reverse_iterator(driver.pinned.upper_bound(host));
  if (found == driver.pinned.rend()) throw std::out_of_range("the memory is not pinned");
  const uint64_t offset = reinterpret_cast<uint64_t>(host) - reinterpret_cast<uint64_t>(found->first);
  std::vector<std::byte>& allocation = driver.memory.at(found->second);
  if (offset + bytes > allocation.size()) throw std::out_of_range("the memory is not pinned");
  return allocation.data() + offset;
}

/// The host's call that launches a kernel.
struct LaunchConfiguration {
  std::array<unsigned, 3> blocks;
  std::array<unsigned, 3> threads;
  unsigned shared_bytes;
  Stream* stream;
  /// Each is an id, a gap, and 16 of a value.
  const int* attributes = nullptr;
  unsigned attribute_count = 0;
};

/// Whether it touches no memory until the launch before it has ended.
bool waits_first(const Routine& function) {
  const auto first = std::ranges::find_if(function.statements, [](const Statement& statement) {
    using enum Operation;
    return std::ranges::count(std::array{AwaitLaunch, Load, Store, StartCopy, Branch, Return},
                              statement.operation) > 0;
  });
  return first->operation == Operation::AwaitLaunch;
}

void run_kernel(State& driver, const Routine& function, const std::vector<uint64_t>& arguments,
                unsigned blocks, unsigned shared_bytes) {
  try {
    run_launch(*driver.owners.at(&function), function, arguments, blocks, function.required_threads,
               shared_bytes, driver.memory);
  } catch (const std::exception& error) {
    driver.controls.fault = error.what();
    std::fprintf(stderr, "The stand-in's kernel faulted: %s\n", error.what());
  }
  tick(driver);
}

int launch(const char* symbol, const LaunchConfiguration& call, Routine* function, void** parameters,
           void** extra) {
  return on_stream(symbol, call.stream, [&](State& driver) {
    constexpr int kMayOverlap = 6;
    const bool is_linear =
        call.blocks[1] == 1 && call.blocks[2] == 1 && call.threads[1] == 1 && call.threads[2] == 1;
    const bool has_threads = call.threads[0] == function->required_threads &&
                             function->required_threads <= driver.controls.max_block_threads;
    if (!is_linear || call.blocks[0] == 0 || !has_threads ||
        call.shared_bytes > function->most_shared_bytes || extra != nullptr)
      return kInvalidValue;
    if (call.attribute_count > 0) {
      if (call.attribute_count > 1 || call.attributes[0] != kMayOverlap || !waits_first(*function))
        return kInvalidValue;
      driver.controls.overlaps += call.attributes[2];
    }
    std::vector<uint64_t> arguments;
    while (arguments.size() < function->parameters.size())
      arguments.push_back(*static_cast<const uint64_t*>(parameters[arguments.size()]));
    ++driver.controls.launches;
    if (!call.stream->capture) driver.clock += kMillisecondsPerCall;
    return enqueue(*call.stream, [=, &driver] {
      run_kernel(driver, *function, arguments, call.blocks[0], call.shared_bytes);
    });
  });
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
    driver.waiting_uploads.emplace_back([destination = locate(driver.memory, to, bytes),
                                         source = pinned(driver, from, bytes),
                                         bytes] { std::memcpy(destination, source, bytes); });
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
                   unsigned block_y, unsigned block_z, unsigned shared_bytes, Stream* stream,
                   void** parameters, void** extra) {
  return launch(__func__, {{blocks, grid_y, grid_z}, {threads, block_y, block_z}, shared_bytes, stream},
                function, parameters, extra);
}

int cuLaunchKernelEx(const LaunchConfiguration* call, Routine* function, void** parameters, void** extra) {
  return launch(__func__, *call, function, parameters, extra);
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
