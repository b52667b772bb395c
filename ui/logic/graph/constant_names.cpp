#include "ui/logic/graph/constant_names.h"

#include <algorithm>
#include <map>
#include <string_view>
#include <vector>

#include "core/support/text.h"

namespace spanlight::ui {
namespace {

using Namesakes = std::vector<const Node*>;

std::string_view full_name(const Node& constant) {
  const Attribute* name = constant.attributes.find("name");
  return name != nullptr ? std::string_view(name->text()) : "folded";
}

std::string short_name(const Node& constant) {
  const std::string_view name = full_name(constant);
  return std::string(name.substr(name.rfind('.') + 1));
}

/// `cos` of `aten::cos_3`. Empty for the span of a weight.
std::string_view source_op(const Span& span) {
  const size_t colons = span.source.rfind("::");
  return colons == std::string::npos ? "" : without_number(span.source).substr(colons + 2);
}

/// For each source op the one constant that came through it, or null where several did.
std::map<std::string_view, const Node*> sole_owners(const Origins& origins, const Namesakes& constants) {
  std::map<std::string_view, const Node*> owners{{"", nullptr}};
  for (const Node* constant : constants) {
    for (const SpanId span : constant->spans) {
      const Node*& owner = owners.try_emplace(source_op(origins[span]), constant).first->second;
      if (owner != constant) owner = nullptr;
    }
  }
  return owners;
}

}  // namespace

ConstantNames::ConstantNames(const Origins& origins, const StageIndex& stage) {
  std::map<std::pair<std::string_view, Shape>, Namesakes> by_name;
  for (const StageIndex::Entry& entry : stage.entries()) {
    if (!entry.is_op && entry.node->attributes.find("folded") != nullptr)
      by_name[{full_name(*entry.node), entry.node->type().shape}].push_back(entry.node);
  }
  for (const auto& [name, constants] : by_name) {
    if (constants.size() == 1) continue;
    const auto owners = sole_owners(origins, constants);
    for (size_t index = 0; index < constants.size(); ++index) {
      const Node& constant = *constants[index];
      const auto own = std::ranges::find_if(
          constant.spans, [&](SpanId span) { return owners.at(source_op(origins[span])) == &constant; });
      told_apart_[constant.id] = own != constant.spans.end()
                                     ? cat(source_op(origins[*own]), '(', short_name(constant), ')')
                                     : cat(short_name(constant), " #", index + 1);
    }
  }
}

std::string ConstantNames::of(const Node& constant) const {
  const auto found = told_apart_.find(constant.id);
  return found != told_apart_.end() ? found->second : short_name(constant);
}

}  // namespace spanlight::ui
