#include "codegen/cuda/driver/context.h"

#include <utility>

namespace spanlight::cuda {

Context::Current::Current(const Context& context) : driver_(&context.driver()) {
  driver_->push_context(context.handle_);
}

Context::Current::~Current() {
  ContextHandle popped = nullptr;
  driver_->pop_context.attempt(&popped);
}

Context::Context(std::shared_ptr<const Driver> driver, int index)
    : driver_(std::move(driver)), properties_(properties_of(*driver_, index)) {
  driver_->retain_context(&handle_, properties_.handle);
}

Context::~Context() { driver_->release_context.attempt(properties_.handle); }

std::shared_ptr<std::byte> Context::allocate(int64_t bytes) {
  const Current current(*this);
  Address address = 0;
  const Result result = driver_->allocate.attempt(&address, bytes);
  if (result == Result::OutOfMemory) {
    size_t free = 0;
    size_t total = 0;
    driver_->memory_left(&free, &total);
    fail(properties_.name, " has no room for ", bytes, " bytes, with ", free, " of its ", total,
         " free: ", driver_->allocate.describe(result));
  }
  driver_->allocate.check(result);
  return {reinterpret_cast<std::byte*>(address), releasing_with(driver_->free)};
}

void Context::upload(const std::byte* host, std::byte* handle, int64_t bytes) {
  const Current current(*this);
  driver_->upload(address_of(handle), host, bytes);
  // A copy from pageable memory returns once it is staged, which may be before it has arrived.
  driver_->synchronise(nullptr);
}

void Context::download(std::byte* handle, std::byte* host, int64_t bytes) {
  const Current current(*this);
  driver_->download(host, address_of(handle), bytes);
}

std::shared_ptr<OpaqueEvent> Context::create_event() const {
  EventHandle event = nullptr;
  driver_->create_event(&event, 0);
  return {event, releasing_with(driver_->destroy_event)};
}

double Context::timed(const std::function<void()>& work) {
  const Current current(*this);
  const auto start = create_event();
  const auto end = create_event();
  driver_->record_event(start.get(), nullptr);
  work();
  driver_->record_event(end.get(), nullptr);
  driver_->await_event(end.get());
  float milliseconds = 0;
  driver_->elapsed_time(&milliseconds, start.get(), end.get());
  return milliseconds;
}

}  // namespace spanlight::cuda
