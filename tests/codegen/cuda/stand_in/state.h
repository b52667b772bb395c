// What the stand-in's driver functions share.
#pragma once

#include <functional>
#include <list>
#include <mutex>
#include <optional>
#include <utility>

#include "tests/codegen/cuda/stand_in/controls.h"
#include "tests/codegen/cuda/stand_in/ptx_machine.h"

namespace spanlight::stand_in {

struct Event {
  double time = -1;
  bool is_awaited = false;
};

/// The launches and events that a stream has captured.
using Work = std::vector<std::function<void()>>;

struct Stream {
  std::optional<Work> capture;
};

struct State {
  std::mutex mutex;
  Controls controls;
  bool is_initialised = false;
  int contexts = 0;
  DeviceMemory memory;
  int64_t used_bytes = 0;
  uint64_t next_address = uint64_t{1} << 60;
  std::list<PtxCode> modules;
  std::map<const Routine*, const PtxCode*> owners;
  std::list<Event> events;
  std::list<Stream> streams;
  /// Graphs, and their executable copies.
  std::list<Work> graphs;
  /// The device's address of each pinned allocation, by the host's.
  std::map<const void*, uint64_t> pinned;
  /// An upload reads its source as late as it may, so that reusing that too early changes the result.
  Work waiting_uploads;
  double clock = 0;
};

inline State& state() {
  static State instance;
  return instance;
}

inline int& pushed_contexts() {
  thread_local int count = 0;
  return count;
}

inline int when_initialised(const char* symbol, const std::function<int(State&)>& body) {
  State& driver = state();
  const std::scoped_lock lock(driver.mutex);
  if (driver.controls.failures.contains(symbol)) return driver.controls.failures.at(symbol);
  if (!driver.is_initialised && std::string_view(symbol) != "cuInit") return kNotInitialised;
  try {
    return body(driver);
  } catch (const std::exception&) {
    return kInvalidValue;
  }
}

inline int in_context(const char* symbol, const std::function<int(State&)>& body) {
  return when_initialised(symbol, [&](State& driver) {
    if (pushed_contexts() == 0 || driver.contexts == 0) return kInvalidContext;
    if (!std::string_view(symbol).starts_with("cuMemcpyHtoD")) {
      for (const std::function<void()>& upload : std::exchange(driver.waiting_uploads, {})) upload();
    }
    return driver.controls.fault.empty() ? body(driver) : kIllegalAddress;
  });
}

template <typename Place, typename Value>
int give(Place* place, const Value& value) {
  *place = value;
  return 0;
}

inline int count_resources(State& driver, int change) {
  driver.controls.resources += change;
  return 0;
}

inline int tick(State& driver) { return give(&driver.clock, driver.clock + kMillisecondsPerOperation); }

template <typename Resource>
int destroy(State& driver, std::list<Resource>& all, const Resource* one) {
  const bool is_known = all.remove_if([&](const Resource& other) { return &other == one; }) > 0;
  return is_known ? count_resources(driver, -1) : kInvalidValue;
}

}  // namespace spanlight::stand_in
