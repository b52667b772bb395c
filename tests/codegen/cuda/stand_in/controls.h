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
inline constexpr int kNotWhileCapturing = 900;

struct Controls {
  int devices = 2;
  int version = 12040;
  int capability = 86;
  int multiprocessors = 4;
  int max_block_threads = 1024;
  int max_shared_bytes = 99 * 1024;
  int64_t memory_bytes = int64_t{1} << 30;
  /// Whether mma exchanges two of its results.
  bool has_faulty_mma = false;
  /// The functions that fail, by symbol, and with what.
  std::map<std::string, int> failures;

  /// All that has been created and not handed back, and contexts left pushed.
  int resources = 0;
  int uploads = 0;
  int downloads = 0;
  /// The host's calls that launch a kernel, launch a graph, and wait for the stream.
  int launches = 0;
  int replays = 0;
  int waits = 0;
  /// Those of the launches that may start early.
  int overlaps = 0;
  /// What a kernel did wrong. As on a device, every later call fails until the context is gone.
  std::string fault;
};

/// The events' clock counts kernels and copies, and the host's calls that launch a kernel on an idle stream.
inline constexpr double kMillisecondsPerOperation = 0.25;
inline constexpr double kMillisecondsPerCall = 1;

}  // namespace spanlight::stand_in

extern "C" spanlight::stand_in::Controls* stand_in_controls();
