#include "codegen/cuda/architecture.h"

#include <array>
#include <limits>

#include "core/support/error.h"

namespace spanlight::cuda {

int architecture_for(int capability) {
  static constexpr std::array kKnown{90, 89, 87, 86, 80, 75, 72, 70, 62, 61, 60, 53, 52, 50};
  for (const int architecture : kKnown) {
    if (architecture <= capability) return architecture;
  }
  fail("sm_", capability, " is too old. Spanlight makes code for sm_", kKnown.back(), " and later.");
}

int architecture_of(const Target& target) { return std::stoi(target.name.substr(target.name.find('_') + 1)); }

Target target_for(int architecture) {
  Target target{.name = cat("sm_", architecture)};
  // Constants stay in global memory and are read through the read-only cache, so any amount fits.
  target.constant_bytes = std::numeric_limits<int64_t>::max();
  target.constant_buffers = target.parameters;
  // An A100 and an H100. The default is a T4's.
  if (architecture == 80 || architecture == 90) {
    target.compute_units = architecture == 80 ? 108 : 132;
    target.unit_local_bytes = int64_t{architecture == 80 ? 163 : 227} * 1024;
  }
  target.has_warps = true;
  target.has_mma = architecture >= kFirstWithMma;
  target.has_bfloat16_mma = target.has_tf32_mma = target.has_async_copies = architecture >= kFirstWithWideMma;
  // Two such blocks fit an H100's multiprocessor, so that one can start while the other ends.
  if (target.has_async_copies) target.local_bytes = int64_t{96} * 1024;
  return target;
}

}  // namespace spanlight::cuda
