#include "importer/interpreter/helper_call.h"

#include "core/support/text.h"

namespace spanlight {

Value add_helper_call(Builder& builder, std::string_view op,
                      const std::vector<std::pair<const char*, Value>>& operands, TensorType result,
                      std::string reason) {
  const std::vector<std::string> names = split(op, '.');
  Node node{.attributes = {{"target", names.at(0)}, {"overload", names.size() > 1 ? names[1] : ""}},
            .results = {{.type = std::move(result)}},
            .backend = kLibTorch,
            .reason = std::move(reason)};
  for (const auto& [name, value] : operands) {
    node.attributes.set(name, Operand{static_cast<uint32_t>(node.inputs.size())});
    node.inputs.push_back(value);
  }
  return builder.add("opaque", std::move(node)).value();
}

}  // namespace spanlight
