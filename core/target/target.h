// One record for any device: what layouts and schedules need to know of it.
#pragma once

#include <cstdint>
#include <string>

#include "core/ir/tensor_type.h"

namespace spanlight {

struct Target {
  /// The processor as LLVM or the driver names it: `skylake-avx512`, `sm_90`.
  std::string name = "generic";
  /// Whether it stands for a typical device of its kind, since this machine has none to ask.
  bool is_assumed = false;

  // Of a CPU.
  int64_t vector_bytes = 32;
  int64_t vector_registers = 16;
  /// Data cache that one core has to itself.
  int64_t l1_bytes = int64_t{32} * 1024;
  int64_t l2_bytes = int64_t{512} * 1024;
  /// Whether its own prefetcher fills the first level as fast as a product reads, so that hints only cost
  /// time.
  bool prefetches_wide_rows = false;
  /// Whether it adds vectors on units of their own, beside those that multiply.
  bool has_separate_adders = false;
  /// How many threads share a kernel. It shapes the tasks, and never changes a result.
  int64_t threads = 1;
  /// Instructions that multiply and add several narrow numbers in each 32-bit lane, in vectors of that width.
  bool has_vpmaddwd = false;
  bool has_vnni = false;
  bool has_avx512_bf16 = false;
  /// Tiles of bfloat16 and int8.
  bool has_amx = false;
  /// Whether those tiles are arrays in memory, and their instructions loops, so that any host can run the
  /// schedule.
  bool emulates_amx = false;

  // Of a GPU. The defaults hold for every CUDA device.
  /// The most items in a work-group.
  int64_t group_size = 256;
  /// The memory that the items of one work-group can share.
  int64_t local_bytes = int64_t{48} * 1024;
  /// What a compute unit has for all its work-groups. Only estimates use it.
  int64_t unit_local_bytes = int64_t{96} * 1024;
  /// The most that one kernel may read from constant memory. Its other inputs stay in global memory.
  int64_t constant_bytes = int64_t{64} * 1024;
  int64_t constant_buffers = 8;
  /// The most buffers that one launch can be given.
  int64_t parameters = 512;
  /// Tiles shrink until there is a work-group for each of these.
  int64_t compute_units = 40;
  bool has_float64 = true;
  /// Whether 32 neighbouring items can exchange values without local memory.
  bool has_warps = false;
  /// Whether they can multiply float16 and int8 on tensor cores, and bfloat16 and TF32 too.
  bool has_mma = false;
  bool has_bfloat16_mma = false;
  bool has_tf32_mma = false;
  /// Whether an item can go on while global memory is copied into local memory.
  bool has_async_copies = false;

  int64_t lanes(DType dtype) const { return vector_bytes / size_of(compute_type(dtype)); }
};

/// The width, in whole vectors, of the panels that a contraction with `columns` outputs a row wants its
/// second operand packed in. It is also the width of the register tile.
int64_t panel_width(const Target& target, DType dtype, int64_t columns);

}  // namespace spanlight
