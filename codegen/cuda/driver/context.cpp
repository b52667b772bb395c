#include "codegen/cuda/driver/context.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "codegen/cuda/driver/graph.h"

namespace spanlight::cuda {
namespace {

constexpr int64_t kStagingBytes = int64_t{8} << 20U;
/// One piece of an upload travels while the next is staged.
constexpr int64_t kUploadPieceBytes = int64_t{256} << 10U;
constexpr int64_t kMostPinnedBytes = int64_t{256} << 20U;

}  // namespace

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
  try {
    const Current current(*this);
    driver_->create_stream(&stream_, kNonBlockingStream);
  } catch (const Error&) {
    driver_->release_context.attempt(properties_.handle);
    throw;
  }
}

Context::~Context() {
  if (driver_->push_context.attempt(handle_) == Result::Success) {
    driver_->synchronise.attempt(stream_);
    if (staging_ != nullptr) driver_->free_pinned.attempt(staging_);
    driver_->destroy_stream.attempt(stream_);
    ContextHandle popped = nullptr;
    driver_->pop_context.attempt(&popped);
  }
  driver_->release_context.attempt(properties_.handle);
}

Context::Pinned Context::allocate_pinned(int64_t bytes) const {
  const Current current(*this);
  void* data = nullptr;
  driver_->allocate_pinned(&data, bytes, kMappedMemory);
  Pinned pinned{{static_cast<std::byte*>(data), releasing_with(driver_->free_pinned)}};
  driver_->address_of_pinned(&pinned.address, data, 0);
  return pinned;
}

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

std::shared_ptr<std::byte> Context::allocate_on_host(int64_t bytes) {
  const Current current(*this);
  const std::scoped_lock lock(results_mutex_);
  if (bytes == 0 || pinned_result_bytes_ + bytes > kMostPinnedBytes) return nullptr;
  void* data = nullptr;
  const Result result = driver_->allocate_pinned.attempt(&data, bytes, 0);
  if (result == Result::OutOfMemory) return nullptr;
  driver_->allocate_pinned.check(result);
  pinned_results_.insert(static_cast<std::byte*>(data));
  pinned_result_bytes_ += bytes;
  // `release` keeps this context alive.
  return {static_cast<std::byte*>(data),
          [this, bytes, release = releasing_with(driver_->free_pinned)](std::byte* start) {
            const std::scoped_lock erasing(results_mutex_);
            pinned_results_.erase(start);
            pinned_result_bytes_ -= bytes;
            release(start);
          }};
}

bool Context::is_pinned_result(const std::byte* host) {
  const std::scoped_lock lock(results_mutex_);
  return pinned_results_.contains(host);
}

std::byte* Context::take_staging(int64_t bytes) {
  constexpr int64_t kAlignment = 256;
  if (staging_ == nullptr) driver_->allocate_pinned(&staging_, kStagingBytes, 0);
  if (staging_used_ + bytes > kStagingBytes) {
    wait();
    staging_used_ = 0;
  }
  const int64_t end = (staging_used_ + bytes + kAlignment - 1) / kAlignment * kAlignment;
  return static_cast<std::byte*>(staging_) + std::exchange(staging_used_, end);
}

void Context::upload(const std::byte* host, std::byte* handle, int64_t bytes) {
  const Current current(*this);
  for (int64_t offset = 0; offset < bytes; offset += kUploadPieceBytes) {
    const int64_t length = std::min(kUploadPieceBytes, bytes - offset);
    std::byte* staged = take_staging(length);
    std::memcpy(staged, host + offset, length);
    driver_->upload(address_of(handle) + offset, staged, length, stream_);
  }
}

void Context::download(std::byte* handle, std::byte* host, int64_t bytes) {
  const Current current(*this);
  const bool is_pinned = is_pinned_result(host);
  const int64_t piece_bytes = is_pinned ? bytes : kStagingBytes;
  for (int64_t offset = 0; offset < bytes; offset += piece_bytes) {
    const int64_t length = std::min(piece_bytes, bytes - offset);
    std::byte* pinned = is_pinned ? host : take_staging(length);
    driver_->download(pinned, address_of(handle) + offset, length, stream_);
    wait();
    staging_used_ = 0;
    if (!is_pinned) std::memcpy(host + offset, pinned, length);
  }
}

std::unique_ptr<Recording> Context::record(size_t count, const std::function<void(size_t)>& launch,
                                           bool is_timed) {
  return std::make_unique<CapturedGraph>(shared_from_this(), count, launch, is_timed);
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
  driver_->record_event(start.get(), stream_, 0);
  work();
  driver_->record_event(end.get(), stream_, 0);
  wait();
  float milliseconds = 0;
  driver_->elapsed_time(&milliseconds, start.get(), end.get());
  return milliseconds;
}

}  // namespace spanlight::cuda
