// Several workers in one cache on a host.
#include "app/remote/file_cache.h"

#include <gtest/gtest.h>
#include <sys/file.h>

#include <algorithm>
#include <cstdlib>
#include <future>
#include <thread>

#include "app/remote/content.h"
#include "core/support/file_stamps.h"
#include "tests/support/scratch_folder.h"

namespace spanlight::test {
namespace {

namespace fs = std::filesystem;

class SharedCache : public testing::Test {
 protected:
  SharedCache() { setenv("SPANLIGHT_CACHE", folder.root().c_str(), 1); }
  void TearDown() override {
    if (earlier_.empty()) {
      unsetenv("SPANLIGHT_CACHE");
    } else {
      setenv("SPANLIGHT_CACHE", earlier_.c_str(), 1);
    }
  }

  /// One file, whose name is also its content, for a cache that keeps nothing else.
  static Shipment shipment_of(const std::string& name) {
    ContentHash hash;
    hash.add(name);
    return {.files = {{name, hash.digest(), std::ssize(name)}}, .most_cache_bytes = 0};
  }

  /// Gives the path at which the worker reads it.
  static fs::path store(FileCache& cache, const std::string& name) {
    const ShippedFile file = shipment_of(name).files.front();
    EXPECT_TRUE(cache.store(file, [&](size_t /*most*/) { return name; }));
    cache.link(file);
    return cache.scratch_folder() / name;
  }

  static int64_t times_open(const fs::path& file) {
    return std::ranges::count_if(fs::directory_iterator("/proc/self/fd"), [&](const fs::path& descriptor) {
      std::error_code ignored;
      return fs::equivalent(descriptor, file, ignored);
    });
  }

  ScratchFolder folder;

 private:
  const char* variable_ = std::getenv("SPANLIGHT_CACHE");
  std::string earlier_ = variable_ != nullptr ? variable_ : "";
};

TEST_F(SharedCache, AFileThatTwoWorkersGetAtOnceDoesNotChangeUnderTheFirst) {
  FileCache first;
  FileCache second;
  for (FileCache* cache : {&first, &second}) ASSERT_EQ(cache->reserve(shipment_of("net")).size(), 1U);
  const fs::path path = store(first, "net");
  const FileStamp stamp = file_stamp(path);
  store(second, "net");
  EXPECT_TRUE(file_stamp(path) == stamp);
}

TEST_F(SharedCache, AFileStaysUntilItsWorkerTakesOthers) {
  FileCache first;
  FileCache second;
  first.reserve(shipment_of("net"));
  const fs::path path = store(first, "net");
  second.reserve(shipment_of("other"));
  EXPECT_TRUE(fs::exists(path));
  first.reserve(shipment_of("other"));
  EXPECT_FALSE(fs::exists(path));
  EXPECT_EQ(std::ranges::distance(fs::directory_iterator(folder.path("remote/files"))), 1);
}

TEST_F(SharedCache, AFolderThatIsRemovedWhileAWorkerWaitsForItIsMadeAgain) {
  const fs::path lock = folder.write("entry/lock", "");
  std::optional<FileLock> remover(std::in_place, lock, LOCK_EX);
  auto held =
      std::async(std::launch::async, [&] { return std::make_unique<HeldFolder>(lock.parent_path()); });
  while (times_open(lock) < 2) std::this_thread::yield();
  fs::remove_all(lock.parent_path());
  remover.reset();
  held.wait();
  EXPECT_EQ(FileLock(lock, LOCK_EX | LOCK_NB).error(), EWOULDBLOCK);
}

}  // namespace
}  // namespace spanlight::test
