// The CPU as a device: kernels are scheduled as loops, compiled by LLVM and run in this process.
#pragma once

#include <memory>

#include "core/runtime/device.h"
#include "core/target/target.h"

namespace spanlight {

/// This machine's processor, with its vector width and cache sizes.
Target host_target();

/// Only the check of AMX itself runs it unchecked.
enum class AmxTrust : uint8_t { Checked, Unchecked };

/// `target` may describe less than the host has, such as narrower vectors or an older processor.
std::unique_ptr<Device> make_cpu_device(Target target = host_target(), AmxTrust trust = AmxTrust::Checked);

}  // namespace spanlight
