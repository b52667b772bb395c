// One CUDA device's primary context: its memory, its stream and its clock.
#pragma once

#include <memory>
#include <mutex>
#include <set>

#include "codegen/cuda/driver/driver.h"
#include "core/runtime/device_queue.h"

namespace spanlight::cuda {

/// It must be owned by a `shared_ptr`, since its allocations and modules keep it alive.
class Context : public DeviceQueue, public std::enable_shared_from_this<Context> {
 public:
  /// Makes the context this thread's for a while. Other libraries in the process then find their own again.
  class Current {
   public:
    explicit Current(const Context& context);
    ~Current();
    Current(const Current&) = delete;
    Current& operator=(const Current&) = delete;

   private:
    const Driver* driver_;
  };

  Context(std::shared_ptr<const Driver> driver, int index);
  ~Context() override;
  Context(const Context&) = delete;
  Context& operator=(const Context&) = delete;

  const Driver& driver() const { return *driver_; }
  const DeviceProperties& properties() const { return properties_; }

  /// Its handle is the address on the device.
  std::shared_ptr<std::byte> allocate(int64_t bytes) override;
  /// Pinned, unless that would take too much from the system.
  std::shared_ptr<std::byte> allocate_on_host(int64_t bytes) override;
  /// It does not wait for the copy.
  void upload(const std::byte* host, std::byte* handle, int64_t bytes) override;
  void download(std::byte* handle, std::byte* host, int64_t bytes) override;
  double timed(const std::function<void()>& work) override;
  /// As a CUDA graph.
  std::unique_ptr<Recording> record(size_t count, const std::function<void(size_t)>& launch,
                                    bool is_timed) override;

  /// Not while a timed graph is recorded, since only a kernel can overlap another, and not an event.
  bool lets_launches_overlap() const { return driver_->launch_with_attributes && !records_events_; }
  void set_records_events(bool records) { records_events_ = records; }

  /// Host memory that kernels can write, at `Pinned::address`.
  struct Pinned {
    std::shared_ptr<std::byte> data;
    Address address = 0;
  };
  Pinned allocate_pinned(int64_t bytes) const;

  // The context must be current for these.
  StreamHandle stream() const { return stream_; }
  void wait() const { driver_->synchronise(stream_); }
  std::shared_ptr<OpaqueEvent> create_event() const;

  /// A deleter that hands a resource back. It ignores failures: after a kernel's fault every call has one,
  /// and the resource goes with the context.
  template <typename Handle>
  auto releasing_with(const Driver::Function<Handle>& release) const {
    return [context = shared_from_this(), &release](auto* resource) {
      const Driver& driver = context->driver();
      if (driver.push_context.attempt(context->handle_) != Result::Success) return;
      release.attempt(reinterpret_cast<Handle>(resource));
      ContextHandle popped = nullptr;
      driver.pop_context.attempt(&popped);
    };
  }

 private:
  bool is_pinned_result(const std::byte* host);
  /// The next bytes of the staging memory. It waits where copies may still be using them.
  std::byte* take_staging(int64_t bytes);

  std::shared_ptr<const Driver> driver_;
  DeviceProperties properties_;
  ContextHandle handle_ = nullptr;
  StreamHandle stream_ = nullptr;
  /// Pinned, so that the device copies at the speed of its bus. It is allocated on first use.
  void* staging_ = nullptr;
  int64_t staging_used_ = 0;
  bool records_events_ = false;
  /// What `allocate_on_host` has given, which any thread may let go of.
  std::set<const std::byte*> pinned_results_;
  int64_t pinned_result_bytes_ = 0;
  std::mutex results_mutex_;
};

inline Address address_of(const std::byte* handle) { return reinterpret_cast<Address>(handle); }

}  // namespace spanlight::cuda
