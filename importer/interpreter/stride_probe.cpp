#include "importer/interpreter/stride_probe.h"

#include <algorithm>

#include "importer/interpreter/interpreter.h"

namespace spanlight {
namespace {

/// Bounds each sample tensor, so that opening a model never takes the memory of running a huge one.
constexpr int64_t kMostElements = int64_t{1} << 29;

Attribute as_operands(const Heap& heap, const Attribute& value, std::vector<StridedType>& operands) {
  if (const auto* list = value.get_if<Attribute::List>()) {
    Attribute::List items;
    for (const Attribute& item : *list) items.push_back(as_operands(heap, item, operands));
    return items;
  }
  const HeapTensor* tensor = heap.find_tensor(value);
  if (!tensor) return value;
  if (tensor->kind != TensorKind::Tensor && heap.known(value)) return *heap.known(value);
  operands.push_back({tensor->type(), tensor->geometry.strides});
  return Operand{static_cast<uint32_t>(operands.size() - 1)};
}

bool is_too_large(const StridedType& operand) {
  return std::max(operand.type.elements(), Geometry{operand.type.shape, operand.strides}.extent()) >
         kMostElements;
}

}  // namespace

void StrideProbe::require_exact() const {
  if (mode_ == Mode::Guess) throw NeedsExactStrides();
}

void StrideProbe::note_view_or_copy(uint32_t operand, uint32_t result) {
  const bool is_in_doubt =
      mode_ == Mode::Guess || (mode_ == Mode::TrustUnlessChannelsLast && has_channels_last_);
  if (is_in_doubt) decided_.insert({operand, result});
}

void StrideProbe::note_write(uint32_t storage) const {
  if (decided_.contains(storage)) throw NeedsExactStrides();
}

std::optional<StridedType> StrideProbe::probe(Interpreter& interpreter, const Invocation& call,
                                              size_t position, const Shape& shape) {
  if (mode_ != Mode::Probe || shape.empty() || std::ranges::count(shape, kUnknownDim) > 0)
    return std::nullopt;
  Attributes asked{{"target", call.node.target}, {"overload", call.node.overload}};
  std::vector<StridedType> operands;
  for (const auto& [name, value] : call.arguments)
    asked.set(argument_key(name), as_operands(interpreter.heap(), value, operands));
  std::string key = to_string(asked);
  for (const StridedType& operand : operands) {
    if (!operand.type.is_static()) return std::nullopt;
    key += cat(operand.type, operand.strides);
  }

  try {
    const auto [entry, is_new] = probed_.try_emplace(key);
    require(element_count(shape) <= kMostElements && std::ranges::none_of(operands, is_too_large),
            "its tensors are too large to try");
    if (is_new) entry->second = interpreter.options().foreign().strides(asked, operands);
    const bool is_found = position < entry->second.size() && entry->second[position];
    if (is_found && entry->second[position]->type.shape == shape) return entry->second[position];
  } catch (const Error& failure) {
    // One axis can lie in only one way.
    if (shape.size() == 1) return std::nullopt;
    interpreter.report({Severity::Warning,
                        cat("The model's answer may rest on the strides that ", call.node.target,
                            " gives, which are guessed: ", failure.what(), '.'),
                        call.node.span});
  }
  return std::nullopt;
}

}  // namespace spanlight
