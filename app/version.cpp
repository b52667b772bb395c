#include "app/version.h"

#include <graphviz/graphviz_version.h>
#include <llvm/Config/llvm-config.h>
#include <oneapi/dnnl/dnnl_version.h>
#include <torch/version.h>

#include "core/protocol/messages.h"
#include "core/support/text.h"

namespace spanlight {

std::string version_number() { return SPANLIGHT_VERSION; }

std::string worker_identity() { return cat(SPANLIGHT_VERSION " protocol ", kProtocolVersion); }

std::string version_text() {
  return cat("Spanlight " SPANLIGHT_VERSION "\nBuilt with LibTorch " TORCH_VERSION
             ", LLVM " LLVM_VERSION_STRING ", oneDNN ",
             DNNL_VERSION_MAJOR, '.', DNNL_VERSION_MINOR, '.', DNNL_VERSION_PATCH,
             ", Qt " SPANLIGHT_QT_VERSION " and Graphviz " PACKAGE_VERSION);
}

}  // namespace spanlight
