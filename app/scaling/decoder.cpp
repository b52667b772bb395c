#include "app/scaling/decoder.h"

#include <algorithm>
#include <cmath>
#include <set>

#include "app/session/dynamic_axes.h"
#include "core/ir/state.h"
#include "core/ir/view.h"
#include "core/support/text.h"

namespace spanlight {
namespace {

bool holds_integers(const Port& port) {
  return port.type && (port.type->dtype == DType::Int64 || port.type->dtype == DType::Int32);
}

bool mentions(const std::string& name, std::string_view word) { return name.find(word) != std::string::npos; }

bool is_tokens(const Port& port) { return holds_integers(port) && port.type->shape.size() == 2; }

bool is_position(const Port& port) {
  return holds_integers(port) && port.type->shape.size() <= 1 && port.type->elements() == 1 &&
         mentions(port.name, "pos");
}

bool is_passed_cache(const Port& port) {
  return port.type && is_float(port.type->dtype) && port.type->shape.size() == 4 &&
         (mentions(port.name, "past") || mentions(port.name, "cache"));
}

/// A cache is [batch, heads, tokens, depth], or has its tokens before its heads. 0 where there is none.
int64_t static_capacity(const Origins& origins) {
  int64_t capacity = 0;
  for (const Scope& scope : origins.scopes()) {
    for (const auto& [name, type, key, is_buffer] : scope.parameters) {
      if (is_buffer && type.shape.size() == 4 && mentions(name, "cache"))
        capacity = std::max({capacity, type.shape[1], type.shape[2]});
    }
  }
  return capacity;
}

bool is_in_state(const Graph& graph, Value value) {
  const Node* node = &graph.producer(value);
  while (node->is("scatter") || is_view(graph, *node)) node = &graph.producer(node->inputs[0]);
  return node->is(kStateOp);
}

int64_t state_bytes_read(const Graph& graph, const KernelProfile& kernel) {
  std::set<Value> operands;
  for (const NodeId id : kernel.nodes) {
    for (const Value input : graph[id].inputs) {
      if (std::ranges::count(kernel.nodes, input.node) == 0 && is_in_state(graph, input))
        operands.insert(input);
    }
  }
  int64_t bytes = 0;
  for (const Value operand : operands) bytes += graph.type(operand).bytes();
  return bytes;
}

int64_t part_of(int64_t whole, double fraction) {
  return std::llround(static_cast<double>(whole) * fraction);
}

}  // namespace

std::optional<Decoder> find_decoder(const ModelInfo& info) {
  const auto first = [&](const auto& is_meant) {
    return static_cast<size_t>(std::ranges::find_if(info.inputs, is_meant) - info.inputs.begin());
  };
  const size_t none = info.inputs.size();
  const size_t tokens = first(is_tokens);
  if (tokens == none) return {};
  if (const size_t cache = first(is_passed_cache); cache != none) return Decoder{tokens, cache, 2};
  const size_t position = first(is_position);
  const int64_t capacity = position != none ? static_capacity(info.origins) : 0;
  return capacity > 0 ? std::optional(Decoder{tokens, position, std::nullopt, capacity}) : std::nullopt;
}

std::vector<DynamicAxis> axes_to_vary(const SourceModel& model, const ModelInfo& info) {
  std::vector<DynamicAxis> axes = dynamic_axes(model);
  const bool is_torchscript = info.format.starts_with("TorchScript");
  for (uint32_t input = 0; is_torchscript && input < info.inputs.size(); ++input) {
    const auto& [name, type, labels] = info.inputs[input];
    for (uint32_t axis = 0; type && axis < type->shape.size(); ++axis)
      axes.push_back({cat(name, ':', axis), {{input, axis, type->shape[axis]}}});
  }
  const std::optional<Decoder> decoder = find_decoder(info);
  if (!decoder) return axes;
  for (DynamicAxis& axis : axes) {
    for (const TiedAxis& member : axis.members) {
      if (member.input == decoder->context && member.axis == decoder->context_axis) axis.meaning = "context";
      if (member.input != decoder->tokens || member.axis != 1) continue;
      axis.meaning = "tokens";
      if (decoder->has_static_cache())
        axis.most = std::min(axis.most.value_or(decoder->capacity), decoder->capacity);
    }
  }
  if (decoder->has_static_cache())
    axes.insert(axes.begin(), {info.inputs[decoder->context].name, {}, 0, decoder->capacity - 1, "context"});
  return axes;
}

void count_only_live_keys(RunReport& profile, const Graph& graph, int64_t capacity, int64_t position,
                          int64_t tokens) {
  const auto room = static_cast<double>(capacity);
  const double read = static_cast<double>(position + tokens) / room;
  // Each query sees one key more than the one before it.
  const double seen = (static_cast<double>(position) + (static_cast<double>(tokens + 1) / 2)) / room;
  for (KernelProfile& kernel : profile.kernels) {
    KernelWork& work = kernel.work;
    if (work.kind != "attention" || !graph.contains(kernel.nodes.front())) continue;
    const int64_t cache_bytes = std::min(state_bytes_read(graph, kernel), work.io_bytes);
    if (cache_bytes == 0) continue;
    const int64_t unread = cache_bytes - part_of(cache_bytes, read);
    kernel.bytes -= unread;
    work.io_bytes -= unread;
    for (int64_t* flops : {&kernel.flops, &work.product_flops, &work.direct_flops})
      *flops = part_of(*flops, seen);
    work.other_cost *= seen;
  }
}

}  // namespace spanlight
