// `make_cuda_kit FOLDER [CAPABILITY]`: writes the comparison tests in a form that a GPU machine can build.
#include <cstdio>

#include "codegen/cuda/architecture.h"
#include "core/support/error.h"
#include "tests/codegen/cuda/recorder.h"

int main(int argc, char** argv) try {
  using namespace spanlight;
  require(argc == 2 || argc == 3,
          "Usage: make_cuda_kit FOLDER [CAPABILITY, by default 75 for 7.5 and later]");
  test::write_kit(argv[1], cuda::architecture_for(argc == 3 ? std::stoi(argv[2]) : 75));
  std::printf("Copy %s to the machine with the GPU, and there run `sh run.sh` in it.\n", argv[1]);
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "error: %s\n", error.what());
  return 1;
}
