// The disk cache of compiled kernels.
#include "codegen/llvm/kernel_cache.h"

#include <gtest/gtest.h>
#include <unistd.h>

#include <filesystem>
#include <fstream>
#include <thread>

#include "codegen/llvm/cpu_device.h"
#include "codegen/llvm/jit.h"
#include "codegen/loops/operations.h"

namespace spanlight::codegen {
namespace {

namespace files = std::filesystem;

class CachedKernels : public testing::Test {
 protected:
  void TearDown() override { files::remove_all(folder_); }

  const std::string& folder() const { return folder_; }

  std::vector<files::path> entries() const {
    std::vector<files::path> paths;
    for (const auto& entry : files::directory_iterator(folder_)) {
      if (entry.path().filename().string().starts_with("llvmcache-")) paths.push_back(entry.path());
    }
    return paths;
  }

  /// Runs a kernel that stores `number`, and tells whether it had to be compiled.
  bool compiles(int64_t number, const Target& target = host_target()) const {
    ProgramBuilder builder(cat("store_", getpid()));
    const size_t output = builder.add_buffer({"out", AddressSpace::Output, DType::Int64, 1});
    builder.phase(1, [&](const Index&) { store(builder.address(output), 0, builder.integer(number)); });
    Jit jit(target, KernelCache(folder_));
    int64_t stored = 0;
    auto* buffer = reinterpret_cast<std::byte*>(&stored);
    jit.load(builder.finish()).at(0)(&buffer, 0, 1, -1);
    EXPECT_EQ(stored, number);
    return jit.compiled_count() > 0;
  }

 private:
  std::string folder_ = cat(testing::TempDir(), "kernel_cache_", getpid());
};

TEST_F(CachedKernels, ServeOnlyTheSameCodeOnTheSameProcessor) {
  EXPECT_TRUE(compiles(1));
  EXPECT_FALSE(compiles(1));
  EXPECT_TRUE(compiles(2));
  EXPECT_TRUE(compiles(1, Target{}));
  EXPECT_FALSE(compiles(1));
}

TEST_F(CachedKernels, AreCompiledAgainWhereTornOrChanged) {
  compiles(1);
  const files::path entry = entries().at(0);
  const uintmax_t size = files::file_size(entry);
  for (const uintmax_t length : {uintmax_t{0}, uintmax_t{10}, size - 1, size + 1}) {
    files::resize_file(entry, length);
    EXPECT_TRUE(compiles(1)) << length;
  }
  std::fstream(entry).seekp(static_cast<std::streamoff>(size / 2)) << "flipped";
  EXPECT_TRUE(compiles(1));
  EXPECT_FALSE(compiles(1));
}

TEST_F(CachedKernels, AreNotTakenForAnotherEntry) {
  const KernelCache cache(folder());
  cache.store("first", "code");
  const files::path first = entries().at(0);
  cache.store("second", "other code");
  files::rename(entries()[entries()[0] == first ? 1 : 0], first);
  EXPECT_EQ(cache.find("first"), std::nullopt);
}

TEST_F(CachedKernels, StayWholeUnderTwoWriters) {
  const KernelCache cache(folder());
  const std::string shorter(1000, 'a');
  const std::string longer(200000, 'b');
  const auto write_and_read = [&](const std::string& code) {
    for (int round = 0; round < 50; ++round) {
      cache.store("recipe", code);
      const std::optional<std::string> found = cache.find("recipe");
      EXPECT_TRUE(found == shorter || found == longer);
    }
  };
  std::thread other(write_and_read, shorter);
  write_and_read(longer);
  other.join();
  EXPECT_EQ(entries().size(), 1U);
}

TEST_F(CachedKernels, KeepToTheirBoundAndSpareOtherFiles) {
  const KernelCache cache(folder(), 5000);
  for (int entry = 0; entry < 20; ++entry) cache.store(cat(entry), std::string(900, 'x'));
  std::ofstream(folder() + "/notes.txt") << std::string(9000, 'x');
  cache.trim();
  EXPECT_EQ(entries().size(), 5U);
  EXPECT_TRUE(files::exists(folder() + "/notes.txt"));
}

TEST_F(CachedKernels, AreNotNeeded) {
  std::ofstream(folder()) << "A file stands where the folder should be.";
  EXPECT_TRUE(compiles(1));
  EXPECT_TRUE(compiles(1));
  KernelCache(folder()).trim();
}

}  // namespace
}  // namespace spanlight::codegen
