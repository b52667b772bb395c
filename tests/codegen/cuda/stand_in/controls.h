// What a test can set and see of the stand-in for NVIDIA's driver, which runs PTX on the host.
#pragma once

#include <cstdint>
#include <map>
#include <string>

namespace spanlight::stand_in {

// Results, as cuda.h numbers them.
inline constexpr int kInvalidValue = 1;
inline constexpr int kOutOfMemory = 2;
inline constexpr int kNotInitialised = 3;
inline constexpr int kNoDevice = 100;
inline constexpr int kInvalidDevice = 101;
inline constexpr int kInvalidContext = 201;
inline constexpr int kInvalidPtx = 218;
inline constexpr int kNotFound = 500;
inline constexpr int kNotReady = 600;
inline constexpr int kIllegalAddress = 700;
inline constexpr int kLaunchOutOfResources = 701;

struct Controls {
  int devices = 2;
  int capability = 86;
  int max_block_threads = 1024;
  int max_shared_bytes = 48 * 1024;
  int64_t memory_bytes = int64_t{1} << 30;
  /// The functions that fail, by symbol, and with what.
  std::map<std::string, int> failures;

  /// Contexts, allocations, modules and events that have not been handed back, and contexts left pushed.
  int resources = 0;
  int uploads = 0;
  /// What a kernel did wrong. As on a device, every later call fails until the context is gone.
  std::string fault;
};

/// The events' clock counts launches and copies.
inline constexpr double kMillisecondsPerOperation = 0.25;

}  // namespace spanlight::stand_in

extern "C" spanlight::stand_in::Controls* stand_in_controls();
