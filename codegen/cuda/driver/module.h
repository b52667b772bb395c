// One kernel's PTX with the plan of its launches, and the same once the driver has loaded it.
#pragma once

#include <array>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "codegen/cuda/driver/context.h"

namespace spanlight::cuda {

struct Launch {
  std::string entry;
  int64_t blocks = 0;
  int64_t threads = 0;
  /// Buffers by number: the kernel's inputs, its output, and then its scratch buffers.
  std::vector<size_t> parameters;
  int64_t shared_bytes = 0;
  /// Whether its code waits for the launch before it, and so may start early.
  bool may_overlap = false;
};

struct Scratch {
  /// 0 for a buffer that takes no global memory.
  int64_t bytes = 0;
  /// Whether it is the record of an index check: two int64 that stay zero while all is well.
  bool is_record = false;
};

struct PtxKernel {
  std::string name;
  std::string ptx;
  std::vector<Launch> launches;
  std::vector<Scratch> scratch;
};

class Module {
 public:
  struct Fault {
    /// The number of the record among the scratch buffers.
    size_t scratch = 0;
    std::array<int64_t, 2> record{};
  };

  /// Throws with the driver's log where it refuses the code, and where a launch exceeds the device's limits.
  Module(std::shared_ptr<Context> context, const PtxKernel& kernel);

  /// Takes the handles of the inputs and the output, and does not wait.
  void run(std::span<std::byte* const> buffers) const;
  /// Gives the first record that is not zero, and clears them all. It waits only where the kernel has
  /// records.
  std::optional<Fault> take_fault() const;

 private:
  void load(const std::string& ptx);
  void launch(size_t step, std::vector<Address>& addresses) const;

  std::shared_ptr<Context> context_;
  std::string name_;
  std::vector<Launch> launches_;
  std::vector<Scratch> scratch_;
  std::shared_ptr<OpaqueModule> handle_;
  std::vector<FunctionHandle> functions_;
  /// Of each scratch buffer. A record lies in pinned memory, so that reading it takes no copy.
  std::vector<std::shared_ptr<std::byte>> memory_;
  std::vector<Address> addresses_;
};

}  // namespace spanlight::cuda
