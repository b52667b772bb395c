#include "core/runtime/model_state.h"

#include <cstring>
#include <utility>

#include "core/runtime/executor.h"

namespace spanlight {

void ModelState::Buffer::assign(const Tensor& on_host) const {
  const int64_t bytes = memory.type.bytes();
  if (queue != nullptr) return queue->upload(on_host.data.get(), memory.data.get(), bytes);
  std::memcpy(memory.data.get(), on_host.data.get(), bytes);
}

Tensor ModelState::add(const std::string& name, const Tensor& saved, DeviceQueue* queue) {
  const Tensor memory = queue != nullptr ? Tensor{saved.type, queue->allocate(saved.type.bytes()), {}}
                                         : Tensor::allocate(saved.type);
  (buffers_[name] = {saved, memory, queue}).assign(saved);
  is_changed_[memory.data.get()] = false;
  return memory;
}

bool ModelState::holds(const Tensor& tensor) const { return is_changed_.contains(tensor.data.get()); }

void ModelState::store(const std::string& name, const Tensor& value, DeviceQueue* queue) {
  if (!keeps_stores_ || !contains(name)) return;
  Buffer& buffer = buffers_.at(name);
  if (value.data != buffer.memory.data)
    buffer.stored = queue != nullptr ? downloaded(value, *queue) : value.clone();
}

void ModelState::note_write(const Tensor& tensor) {
  if (const auto found = is_changed_.find(tensor.data.get()); found != is_changed_.end())
    found->second = true;
}

void ModelState::finish_run() {
  if (!keeps_stores_) return;
  for (auto& [name, buffer] : buffers_) {
    if (!buffer.stored.data) continue;
    buffer.assign(std::exchange(buffer.stored, {}));
    note_write(buffer.memory);
  }
}

void ModelState::restore() {
  for (auto& [name, buffer] : buffers_) {
    buffer.stored = {};
    if (std::exchange(is_changed_.at(buffer.memory.data.get()), false)) buffer.assign(buffer.saved);
  }
}

}  // namespace spanlight
