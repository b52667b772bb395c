// `run_cuda_kit FOLDER [DEVICE]`: replays each case that FOLDER/cases.txt lists.
#include <cstdio>

#include "tests/codegen/cuda/kit/replay.h"

namespace {

using namespace spanlight;

/// What CTest and Automake take for a skipped test.
constexpr int kExitSkipped = 77;

bool passes(const std::shared_ptr<cuda::Driver>& driver, int device, const std::string& folder,
            const std::string& name) try {
  // A context of its own keeps one case's fault from failing the rest.
  const double milliseconds =
      test::replay(std::make_shared<cuda::Context>(driver, device), cat(folder, '/', name));
  std::printf("ok      %s (%.3f ms)\n", name.c_str(), milliseconds);
  return true;
} catch (const std::exception& error) {
  std::printf("FAILED  %s: %s\n", name.c_str(), error.what());
  return false;
}

}  // namespace

int main(int argc, char** argv) try {
  require(argc == 2 || argc == 3, "Usage: run_cuda_kit FOLDER [DEVICE]");
  const std::string folder = argv[1];
  const int device = argc == 3 ? std::stoi(argv[2]) : 0;
  std::vector<std::string> names = split(test::read_file(folder + "/cases.txt"), '\n');
  std::erase(names, "");
  std::shared_ptr<cuda::Driver> driver;
  try {
    driver = std::make_shared<cuda::Driver>();
  } catch (const Error& error) {
    std::printf("skipped: %s\n", error.what());
    return kExitSkipped;
  }
  std::printf("cuda:%d is %s\n", device, cuda::properties_of(*driver, device).name.c_str());
  size_t passed = 0;
  for (const std::string& name : names) passed += passes(driver, device, folder, name) ? 1 : 0;
  std::printf("%zu of %zu cases passed\n", passed, names.size());
  return passed == names.size() ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
