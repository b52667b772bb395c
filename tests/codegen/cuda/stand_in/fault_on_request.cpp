// Lets a test make the stand-in fault in another process, whose controls it cannot reach: the function that
// STAND_IN_FAULTS_IN names fails as after a kernel's stray access.
#include <cstdlib>

#include "tests/codegen/cuda/stand_in/state.h"

namespace spanlight::stand_in {
namespace {

[[gnu::constructor]] void fault_on_request() {
  if (const char* symbol = std::getenv("STAND_IN_FAULTS_IN"))
    state().controls.failures[symbol] = kIllegalAddress;
}

}  // namespace
}  // namespace spanlight::stand_in
