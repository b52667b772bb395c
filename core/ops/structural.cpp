// Ops that give a graph its structure and compute nothing themselves.
#include "core/ir/state.h"
#include "core/ops/families.h"

namespace spanlight {

std::vector<OpDefinition> structural_ops() {
  return {
      {.name = "input",
       .op_class = OpClass::Source,
       .summary = "(name) A value passed to a graph or region."},
      {.name = "constant",
       .op_class = OpClass::Source,
       .summary = "(value or name) A literal, a weight, or a folded subgraph that is evaluated before the "
                  "first run."},
      {.name = "device_copy",
       .op_class = OpClass::Copy,
       .summary = "(x) The value of x on this node's device.",
       .type_rule =
           [](const Signature& use) {
             require_operands(use, 1, 1);
             return use.operands[0].plain();
           }},
      {.name = "if",
       .op_class = OpClass::Control,
       .summary = "(condition, operands...) Runs its first region on the operands where the one-element bool "
                  "holds, and otherwise its second."},
      {.name = "while",
       .op_class = OpClass::Control,
       .summary =
           "(carried..., fixed...) Both regions take all operands. While the first gives true, the second "
           "gives the next carried values, which are the results in the end."},
      {.name = "assert",
       .op_class = OpClass::Control,
       .summary =
           "(condition, message) Ends the run with its message where the one element is zero. It has no "
           "result."},
      {.name = kStateOp,
       .op_class = OpClass::Control,
       .summary = "(saved, name) What a buffer that the model writes holds as the run starts."},
      {.name = kStoreStateOp,
       .op_class = OpClass::Control,
       .summary =
           "(x, name) Leaves x in that buffer, for a run that goes on from this one. It has no result."},
      {.name = "opaque",
       .op_class = OpClass::Opaque,
       .summary = "(operands..., target) A call that LibTorch runs."},
  };
}

}  // namespace spanlight
