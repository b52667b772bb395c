// Finds out what this machine's processor offers.
#include <llvm/ADT/StringMap.h>
#include <llvm/TargetParser/Host.h>
#include <unistd.h>

#include "codegen/llvm/cpu_device.h"

namespace spanlight {
namespace {

Target detect_host() {
  Target target;
  target.name = llvm::sys::getHostCPUName().str();
  const llvm::StringMap<bool> features = llvm::sys::getHostCPUFeatures();
  const bool has_avx512 = features.lookup("avx512f");
  target.vector_bytes = features.lookup("avx") ? 32 : 16;
  if (has_avx512) target.vector_bytes = 64;
  target.vector_registers = has_avx512 || features.lookup("neon") ? 32 : 16;
  target.has_vpmaddwd = features.lookup(has_avx512 ? "avx512bw" : "avx2");
  target.has_vnni = features.lookup(has_avx512 ? "avx512vnni" : "avxvnni");
  target.has_avx512_bf16 = features.lookup("avx512bf16");
  target.has_amx = features.lookup("amx-tile") && features.lookup("amx-bf16") && features.lookup("amx-int8");
  const bool is_amd = features.lookup("sse4a");  // No other maker's processors have that extension.
  target.prefetches_wide_rows = is_amd;
  target.has_separate_adders = is_amd && has_avx512;
  // Where the system does not tell, the defaults stay.
  if (const int64_t bytes = sysconf(_SC_LEVEL1_DCACHE_SIZE); bytes > 0) target.l1_bytes = bytes;
  if (const int64_t bytes = sysconf(_SC_LEVEL2_CACHE_SIZE); bytes > 0) target.l2_bytes = bytes;
  return target;
}

}  // namespace

Target host_target() {
  static const Target host = detect_host();
  return host;
}

}  // namespace spanlight
