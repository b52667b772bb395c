// Runs a launch of PTX on the host, and checks every access to memory.
#pragma once

#include <cstddef>

#include "tests/codegen/cuda/stand_in/ptx_code.h"

namespace spanlight::stand_in {

/// Allocations by their addresses, which mean nothing on the host.
using DeviceMemory = std::map<uint64_t, std::vector<std::byte>>;

/// Throws where the bytes do not all lie in one allocation.
std::byte* locate(DeviceMemory& memory, uint64_t address, size_t bytes);

/// Each thread runs alone until its next barrier, so one that is missing changes the result. Throws on an
/// access that is out of bounds or misaligned, and on a barrier that only some threads reach.
void run_launch(const PtxCode& code, const Routine& entry, const std::vector<uint64_t>& arguments,
                unsigned blocks, unsigned threads, unsigned shared_bytes, DeviceMemory& memory);

}  // namespace spanlight::stand_in
