#include "app/reference/torch_file.h"

#include <ATen/core/Tensor.h>
#include <caffe2/serialize/inline_container.h>
#include <torch/csrc/jit/serialization/pickler.h>

#include <exception>

#include "core/support/atomic_file.h"
#include "core/support/error.h"

namespace spanlight {
namespace {

at::Tensor bits_of(const at::Tensor& tensor) {
  for (const c10::ScalarType integers : {c10::kChar, c10::kShort, c10::kInt}) {
    if (c10::elementSize(integers) == tensor.itemsize()) return tensor.view(integers);
  }
  return tensor.view(c10::kLong);
}

}  // namespace

void save_tensors(const std::string& path, const std::vector<SavedTensor>& tensors) {
  c10::Dict<std::string, at::Tensor> by_name;
  for (const SavedTensor& saved : tensors) {
    const auto& tensor = *static_cast<const at::Tensor*>(saved.tensor.get());
    by_name.insert(saved.name, saved.is_saved_as_bits ? bits_of(tensor) : tensor);
  }
  std::string pickle;
  // A tag on the dictionary would name a function, which `weights_only` refuses.
  torch::jit::Pickler pickler([&](const char* bytes, size_t count) { pickle.append(bytes, count); }, nullptr,
                              nullptr, nullptr, nullptr, /*tag_aggregates=*/false);
  pickler.protocol();
  pickler.pushIValue(by_name);
  pickler.stop();

  AtomicFile file(path);
  // The writer calls this from C and from its destructor, neither of which an exception may leave.
  std::exception_ptr failure;
  caffe2::serialize::PyTorchStreamWriter archive([&](const void* bytes, size_t count) {
    try {
      if (!failure) file.write({static_cast<const char*>(bytes), count});
    } catch (const Error&) {
      failure = std::current_exception();
    }
    return count;
  });
  archive.writeRecord("data.pkl", pickle.data(), pickle.size());
  for (size_t index = 0; index < pickler.tensorData().size(); ++index) {
    const c10::Storage& storage = pickler.tensorData()[index].storage();
    archive.writeRecord(cat("data/", index), storage.data(), storage.nbytes());
  }
  archive.writeEndOfFile();
  if (failure) std::rethrow_exception(failure);
  file.commit();
}

}  // namespace spanlight
