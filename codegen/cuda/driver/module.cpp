#include "codegen/cuda/driver/module.h"

#include <cstring>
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
    context_->driver().set_function_attribute(functions_.back(), FunctionAttribute::MaxDynamicSharedBytes,
                                              static_cast<int>(launch.shared_bytes));
  }
  for (const Scratch& scratch : scratch_) {
    if (scratch.is_record) {
      const Context::Pinned record = context_->allocate_pinned(scratch.bytes);
      std::memset(record.data.get(), 0, scratch.bytes);
      memory_.push_back(record.data);
      addresses_.push_back(record.address);
    } else {
      memory_.push_back(scratch.bytes > 0 ? context_->allocate(scratch.bytes) : nullptr);
      addresses_.push_back(address_of(memory_.back().get()));
    }
  }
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
  const auto attempt = [&](const auto& function, auto... parameters) {
    const Result result = function.attempt(parameters..., arguments.data(), nullptr);
    if (result != Result::Success)
      fail("The kernel ", name_, " cannot be launched: ", function.describe(result));
  };
  const auto blocks = static_cast<unsigned>(launch.blocks);
  const auto threads = static_cast<unsigned>(launch.threads);
  const auto shared_bytes = static_cast<unsigned>(launch.shared_bytes);
  if (!launch.may_overlap || !context_->lets_launches_overlap())
    return attempt(driver.launch, functions_[step], blocks, 1, 1, threads, 1, 1, shared_bytes,
                   context_->stream());
  LaunchAttribute overlap{kMayOverlap, {1}};
  const LaunchConfiguration configuration{{blocks, 1, 1},     {threads, 1, 1}, shared_bytes,
                                          context_->stream(), &overlap,        1};
  attempt(*driver.launch_with_attributes, &configuration, functions_[step]);
}

void Module::run(std::span<std::byte* const> buffers) const {
  const Context::Current current(*context_);
  std::vector<Address> addresses;
  for (const std::byte* handle : buffers) addresses.push_back(address_of(handle));
  addresses.insert(addresses.end(), addresses_.begin(), addresses_.end());
  for (size_t step = 0; step < launches_.size(); ++step) launch(step, addresses);
}

std::optional<Module::Fault> Module::take_fault() const {
  std::optional<Fault> first;
  for (size_t index = 0; index < scratch_.size(); ++index) {
    if (!scratch_[index].is_record) continue;
    const Context::Current current(*context_);
    context_->wait();
    Fault fault{index};
    std::memcpy(fault.record.data(), memory_[index].get(), sizeof(fault.record));
    std::memset(memory_[index].get(), 0, sizeof(fault.record));
    if (fault.record[0] != 0 && !first) first = fault;
  }
  return first;
}

}  // namespace spanlight::cuda
