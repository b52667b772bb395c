#include "core/ops/kernel_kind.h"

#include "core/ops/window.h"
#include "core/ops/winograd.h"
#include "core/support/error.h"

namespace spanlight {

bool is_map(const Node& node) {
  return node.op->op_class == OpClass::Elementwise || node.op->op_class == OpClass::Movement;
}

bool is_anchor(const Node& node) {
  const OpClass op_class = node.op->op_class;
  return !is_map(node) && op_class != OpClass::Source && op_class != OpClass::Control &&
         op_class != OpClass::Copy;
}

KernelKind kernel_kind(const Graph& graph, const Node& node) {
  if (node.backend != kNative || node.op->op_class == OpClass::Opaque) return KernelKind::Call;
  if (!is_anchor(node)) return KernelKind::Map;
  if (is_window(graph, node)) return KernelKind::Window;
  switch (node.op->op_class) {
    case OpClass::Reduce:
      return KernelKind::Reduce;
    case OpClass::Scan:
      return KernelKind::Scan;
    case OpClass::Scatter:
      return KernelKind::Scatter;
    case OpClass::Sort:
      return KernelKind::Sort;
    case OpClass::Contraction:
      if (!node.is("conv2d")) return KernelKind::Matmul;
      return winograd_tile(node.attributes) > 0 ? KernelKind::Winograd : KernelKind::Convolution;
    default:
      fail("There is no schedule for the op ", node.op_name());
  }
}

}  // namespace spanlight
