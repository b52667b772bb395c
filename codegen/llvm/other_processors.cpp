#include "codegen/llvm/other_processors.h"

#include <llvm/Support/TargetSelect.h>

namespace spanlight::codegen {

void enable_other_processors() {
  llvm::InitializeAllTargetInfos();
  llvm::InitializeAllTargets();
  llvm::InitializeAllTargetMCs();
  llvm::InitializeAllAsmPrinters();
}

}  // namespace spanlight::codegen
