#include "codegen/cuda/driver/module.h"

#include <utility>

namespace spanlight::cuda {

Module::Module(std::shared_ptr<Context> context, const PtxKernel& kernel)
    : context_(std::move(context)), name_(kernel.name), launches_(kernel.launches), scratch_(kernel.scratch) {
  const DeviceProperties& device = context_->properties();
  const Context::Current current(*context_);
  load(kernel.ptx);
  for (const Launch& launch : launches_) {
    require(launch.blocks <= device.max_grid_blocks && launch.threads <= device.max_block_threads,
            "The kernel ", name_, " needs ", launch.blocks, " blocks of ", launch.threads, " threads, but ",
            device.name, " allows ", device.max_grid_blocks, " of ", device.max_block_threads, '.');
    context_->driver().find_function(&functions_.emplace_back(), handle_.get(), launch.entry.c_str());
  }
  for (const Scratch& scratch : scratch_)
    memory_.push_back(scratch.bytes > 0 ? context_->allocate(scratch.bytes) : nullptr);
}

void Module::load(const std::string& ptx) {
  const Driver& driver = context_->driver();
  std::array<char, 4096> log{};
  std::array options{JitOption::ErrorLogBuffer, JitOption::ErrorLogBufferBytes};
  // An option that is a number stands in place of a pointer.
  std::array<void*, 2> values{log.data(), reinterpret_cast<void*>(log.size() - 1)};
  ModuleHandle handle = nullptr;
  const Result result =
      driver.load_module.attempt(&handle, ptx.c_str(), options.size(), options.data(), values.data());
  if (result != Result::Success) {
    fail("The kernel ", name_, " cannot be loaded: ", driver.load_module.describe(result),
         log[0] == 0 ? "" : "\n", log.data());
  }
  handle_ = {handle, context_->releasing_with(driver.unload_module)};
}

void Module::launch(size_t step, std::vector<Address>& addresses) const {
  const Driver& driver = context_->driver();
  const Launch& launch = launches_[step];
  std::vector<void*> arguments;
  for (const size_t buffer : launch.parameters) arguments.push_back(&addresses.at(buffer));
  const Result result = driver.launch.attempt(functions_[step], launch.blocks, 1, 1, launch.threads, 1, 1, 0,
                                              nullptr, arguments.data(), nullptr);
  if (result != Result::Success)
    fail("The kernel ", name_, " cannot be launched: ", driver.launch.describe(result));
}

std::optional<Module::Fault> Module::run(std::span<std::byte* const> buffers) const {
  const Context::Current current(*context_);
  std::vector<Address> addresses;
  for (const std::byte* handle : buffers) addresses.push_back(address_of(handle));
  for (size_t index = 0; index < scratch_.size(); ++index) {
    addresses.push_back(address_of(memory_[index].get()));
    if (scratch_[index].is_record) context_->driver().fill(addresses.back(), 0, scratch_[index].bytes);
  }
  for (size_t step = 0; step < launches_.size(); ++step) launch(step, addresses);
  for (size_t index = 0; index < scratch_.size(); ++index) {
    if (!scratch_[index].is_record) continue;
    Fault fault{buffers.size() + index};
    context_->driver().download(fault.record.data(), addresses[fault.buffer], sizeof(fault.record));
    if (fault.record[0] != 0) return fault;
  }
  return {};
}

}  // namespace spanlight::cuda
