#include "codegen/offload/libtorch/runtime.h"

#include <ATen/Parallel.h>
#include <dlfcn.h>

#include "codegen/offload/libtorch/operation.h"
#include "codegen/offload/libtorch/probing.h"
#include "core/support/error.h"

namespace spanlight {
namespace {

using libtorch::Operation;

/// Gives whatever LibTorch throws as an Error.
template <typename Function>
auto guarded(const Function& function) {
  try {
    return function();
  } catch (const Error&) {
    throw;
  } catch (const std::exception& failure) {
    fail(libtorch::cause_of(failure));
  }
}

std::vector<at::Tensor> results_of(const Attributes& call, const Operation::Outcome& outcome) {
  std::vector<c10::IValue> flat;
  for (const c10::IValue& value : outcome.returns) {
    for (c10::IValue& item : libtorch::items_of(value)) flat.push_back(std::move(item));
  }
  std::vector<at::Tensor> results;
  const auto take = [&](size_t position) {
    const std::optional<at::Tensor> tensor =
        position < flat.size() ? libtorch::as_tensor(flat[position]) : std::nullopt;
    if (!tensor) fail("it does not give its result ", position);
    results.push_back(*tensor);
  };
  if (const Attribute* keep = call.find("keep")) {
    for (const int64_t position : keep->integers()) take(position);
  } else {
    for (size_t position = 0; position < flat.size(); ++position) take(position);
  }
  results.insert(results.end(), outcome.written.begin(), outcome.written.end());
  return results;
}

class LibTorchRuntime final : public ForeignRuntime {
 public:
  ForeignFunction prepare(const Attributes& call) override {
    std::optional<Operation> operation;
    if (call["target"].text() != kWholeModelTarget) operation = guarded([&] { return Operation::of(call); });
    return [call, operation](const std::vector<Tensor>& operands) {
      return guarded([&] {
        const std::vector<at::Tensor> made =
            operation ? results_of(call, operation->call(call, libtorch::Operands::of(operands)))
                      : libtorch::run_module(call, operands);
        std::vector<Tensor> results;
        results.reserve(made.size());
        for (const at::Tensor& tensor : made) results.push_back(libtorch::from_torch(tensor));
        return results;
      });
    };
  }

  std::optional<ForeignEffects> effects(const std::string& target, const std::string& overload) override {
    const std::optional<Operation> operation = guarded([&] { return Operation::find(target, overload); });
    return operation ? std::optional(operation->effects()) : std::nullopt;
  }

  std::vector<ForeignReturn> infer(const Attributes& call, const std::vector<TensorType>& operands) override {
    return guarded([&] { return libtorch::probe(call, operands); });
  }

  std::vector<std::optional<StridedType>> strides(const Attributes& call,
                                                  const std::vector<StridedType>& operands) override {
    return guarded([&] { return libtorch::probe_strides(call, operands); });
  }

  void load_ops(const std::string& path) override {
    // A bare name means a file here, not one on the system's library path. The library stays for good, since
    // the ops that it registers point into it.
    const std::string file = path.find('/') == std::string::npos ? "./" + path : path;
    if (!guarded([&] { return dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL); })) {
      fail("The library of ops '", path,
           "' cannot be loaded: ", dlerror());  // NOLINT(concurrency-mt-unsafe): per thread in glibc
    }
  }

  void set_threads(int threads) override { at::set_num_threads(std::max(threads, 1)); }
};

}  // namespace

std::unique_ptr<ForeignRuntime> make_libtorch_runtime() { return std::make_unique<LibTorchRuntime>(); }

}  // namespace spanlight
