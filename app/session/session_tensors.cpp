// A session's answers about tensors.
#include <algorithm>

#include "app/session/session.h"
#include "app/tensors/codes.h"
#include "app/tensors/tensor_lookup.h"
#include "app/tensors/tensor_report.h"
#include "app/tensors/tensor_values.h"
#include "importer/formats/npz.h"

namespace spanlight {
namespace {

/// Whether it is no inner node of a kernel.
bool is_stored(const Graph& graph, const Node& node) {
  const Graph& owner = *find_node(graph, [&](const Node& other) { return other.id == node.id; })->graph;
  return std::ranges::none_of(owner.groups(), [&](const Group& kernel) {
    return kernel.nodes.back() != node.id && std::ranges::count(kernel.nodes, node.id) > 0;
  });
}

/// Stages share their ids, but for `source`. A node that a pass replaced is found by the source value it
/// equals.
std::optional<std::pair<FoundNode, uint32_t>> counterpart_in(const Graph& final_graph, const Node& node,
                                                             uint32_t result, const std::string& stage) {
  const bool shares_ids = stage != kSourceStage;
  const bool is_final = stage == kFinalStage;
  const auto has_id = [&](const Node& other) { return shares_ids && other.id == node.id; };
  const std::string& name = node.results[result].equals;
  const auto same = find_node(final_graph, has_id);
  // A precision rule may have the node's kernel store only a conversion of it, which then equals it too.
  const auto is_conversion_of_it = [&](const Node& other) {
    return other.precision != Precision::Saved && !name.empty() && other.results.size() == 1 &&
           other.results[0].equals == name && is_stored(final_graph, other);
  };
  if (same && is_stored(final_graph, *same->node)) return std::pair(*same, result);
  if (const auto narrow = find_node(final_graph, is_conversion_of_it); narrow && !is_final)
    return std::pair(*narrow, 0U);
  if (same) return std::pair(*same, result);
  const auto position_in = [&](const Node& other) {
    return static_cast<uint32_t>(std::ranges::find(other.results, name, &Result::equals) -
                                 other.results.begin());
  };
  const auto is_equal = [&](const Node& other) {
    return !name.empty() && position_in(other) < other.results.size();
  };
  const auto equal = find_node(final_graph, is_equal);
  return equal ? std::optional(std::pair(*equal, position_in(*equal->node))) : std::nullopt;
}

/// Explains codes, and a dtype other than the one that was asked for.
std::vector<std::string> notes_on_precision(const FoundNode& place, uint32_t result, DType expected) {
  const Value value = place.node->value(result);
  if (const std::optional<CodeGrid> grid = grid_of(*place.graph, value)) {
    const std::string steps = grid->zero_point == 0 ? "code" : cat("(code - ", grid->zero_point, ')');
    return {cat("These are codes. Each stands for ", steps, " × ", grid->scale, '.')};
  }
  if (quantizer_of(*place.graph, value)) return {"These are codes, whose scales are another value."};
  const DType dtype = place.graph->type(value).dtype;
  if (dtype == expected) return {};
  return {cat("A precision rule holds this ", torch_name(expected), " value in ", torch_name(dtype), '.')};
}

}  // namespace

Session::Shown Session::look_up(const TensorRequest& request) {
  const SourceModel& model = read_->model;
  if (!request.parameter.empty())
    return {request, request.parameter, load_parameter(model, request.parameter)};
  const auto found = find_node(stage({request.model, request.stage}),
                               [&](const Node& node) { return node.id == request.value.node; });
  require(found && request.value.index < found->node->results.size(), "The stage ", request.stage,
          " has no value %", request.value.node, '.');
  const Node& node = *found->node;
  const Origins& origins = model.info.origins;
  const std::string& equals = node.results[request.value.index].equals;
  const bool is_source = request.stage == kSourceStage;
  const auto constant_value = [&](const Node& constant) {
    return evaluate_constant(constant, origins, program_options(request.threads));
  };
  if (node.is("constant")) {
    if (is_source) return {request, equals, load_parameter(model, equals)};
    return {request, origins[node.home()].source, row_major(constant_value(node))};
  }

  require(conversion_error().empty(), conversion_error());
  const std::string name = origins.name(node.home());
  const Graph& final_graph = *lowered_->stages.back().graph;
  const auto counterpart = counterpart_in(final_graph, node, request.value.index, request.stage);
  const std::vector<Tensor>& inputs = inputs_->chosen.values;
  std::string absence = "No kernel stores this value";
  if (counterpart) {
    const auto& [place, result] = *counterpart;
    if (const auto input = std::ranges::find(final_graph.inputs(), place.node->id);
        input != final_graph.inputs().end())
      return {request, name, inputs.at(input - final_graph.inputs().begin()), inputs_->chosen.notes};
    if (auto tensor = capture(program(request.model, request.threads), inputs, place, result, constant_value))
      return {request, name, *std::move(tensor),
              notes_on_precision(place, result, node.results[request.value.index].type.dtype)};
    const auto kernels = place.graph->groups_by_node();
    const Group* kernel = kernels.contains(place.node->id) ? kernels.at(place.node->id) : nullptr;
    if (kernel && kernel->nodes.back() != place.node->id)
      absence = cat("This value lives only inside the kernel ", kernel->name, ", whose result is %",
                    kernel->nodes.back());
  }
  std::optional<Tensor> last_turn;
  const Watcher keep = [&](const WatchedValue& watched) {
    last_turn = watched.value.tensor;
    return std::nullopt;
  };
  if (!equals.empty())
    reference({.watched = {equals}, .watcher = keep})->advance([](const std::string&) { return true; });
  require(last_turn.has_value(), absence, ", and PyTorch computes no such tensor on these inputs.");
  return {request, name, *last_turn, {absence + ". These are LibTorch's values for it."}};
}

TensorReport Session::tensor(const TensorRequest& request) {
  open(request.model);
  std::optional<Shown>& shown = shown_;
  const auto is_same = [&](const TensorRequest& last) {
    return last.parameter == request.parameter && last.stage == request.stage && last.value == request.value;
  };
  if (!shown || !is_same(shown->request)) {
    shown.reset();
    shown = look_up(request);
  }
  if (!shown->summary || shown->request.bins != request.bins)
    shown->summary = summarise_tensor(shown->tensor, request.bins);
  shown->request = request;
  TensorReport report = *shown->summary;
  report.name = shown->name;
  report.slice = slice_tensor(shown->tensor, request.window);
  report.notes.insert(report.notes.begin(), shown->notes.begin(), shown->notes.end());
  if (request.save_path.empty()) return report;
  // A weight is mapped from its file, so it is copied before that is known to be unchanged.
  const Tensor saved = for_numpy(shown->tensor, report.name, report.notes).clone();
  require(changed_since(inputs_->stamps).empty(), "The model changed while it was being read.");
  write_npy(request.save_path, {report.name, saved});
  return report;
}

}  // namespace spanlight
