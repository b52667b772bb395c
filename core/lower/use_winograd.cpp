// The filters' transform becomes a folded constant. The convolution keeps its plain filters too, for the
// tiles that its kernel computes again.
#include <algorithm>
#include <array>
#include <map>

#include "core/ir/tensor.h"
#include "core/lower/lowering.h"
#include "core/ops/window.h"
#include "core/ops/winograd.h"
#include "core/passes/graph_editor.h"
#include "core/passes/magnifiers.h"
#include "core/passes/scope_rules.h"
#include "core/support/text.h"
#include "core/target/winograd_cost.h"

namespace spanlight {
namespace {

/// It changes the rounding, so it has to gain clearly.
constexpr double kGreatestShareOfDirect = 0.85;
/// Small filters are often made by hand, to count or to find edges, and their users expect exact sums.
constexpr int64_t kFewestChannels = 16;
/// With more, a task's memory holds too few tiles.
constexpr int64_t kMostChannels = 2048;

/// With the small tile, a result depends only on its own window, and equal results come of constant windows.
/// With the large one, rounding error comes from all of the tile, and differs from pixel to pixel.
constexpr int64_t kSmallTile = 2;
constexpr int64_t kLargeTile = 4;

bool is_eligible(const Graph& graph, const Node& node) {
  if (!node.is("conv2d") || node.backend != kNative || node.device.kind != kCpu ||
      node.type().dtype != DType::Float32 || node.attributes["groups"].integer() != 1) {
    return false;
  }
  const Node& weight = graph.producer(node.inputs[1]);
  const auto [fewer, more] = std::minmax(weight.type().shape[0], weight.type().shape[1]);
  return weight.is("constant") && weight.type().dtype == DType::Float32 && fewer >= kFewestChannels &&
         more <= kMostChannels &&
         std::ranges::all_of(window_of({graph.types(node.inputs), node.attributes}),
                             [](const WindowAxis& axis) {
                               return axis.taps == kWinogradTaps && axis.stride == 1 && axis.dilation == 1;
                             });
}

/// A tile, and at how many points the filters are stored. A tile of 1 stands for the direct convolution.
struct Method {
  int64_t tile = 1;
  int64_t points = winograd_point_count(tile);
};

constexpr std::array kMethods{Method{kSmallTile, kIndependentPoints}, Method{kSmallTile}, Method{kLargeTile}};

double estimate_cycles(const Shape& result, int64_t channels, const Method& method, const Target& target) {
  const int64_t tiles =
      result[0] * winograd_tiles(result[2], method.tile) * winograd_tiles(result[3], method.tile);
  const int64_t points = winograd_point_count(method.tile);
  return layer_cycles({points, tiles, channels, result[1], points - method.points}, method.tile > 1, target);
}

Method best_method(const Shape& result, int64_t channels, int64_t largest_tile, const Target& target) {
  Method best;
  double fewest_cycles = estimate_cycles(result, channels, best, target) * kGreatestShareOfDirect;
  for (const Method& method : kMethods) {
    if (method.tile > largest_tile) continue;
    if (method.points == kIndependentPoints && channels % kChannelsCompletedAtOnce != 0) continue;
    if (const double cycles = estimate_cycles(result, channels, method, target); cycles < fewest_cycles) {
      fewest_cycles = cycles;
      best = method;
    }
  }
  return best;
}

struct TileLimit {
  int64_t largest = kLargeTile;
  std::string reason;
};

TileLimit tile_limit(const Magnifiers& magnifiers, const Node& convolution) {
  using enum Magnifier;
  if (const Node* reader = magnifiers.find_against_any_method(convolution)) {
    return {0, cat("it is computed directly, since ", reader->label(),
                   " could magnify the rounding of Winograd's method")};
  }
  for (const Magnifier kind : {Length, Tie, Spread}) {
    if (const Node* reader = magnifiers.find(convolution, kind))
      return {kSmallTile, cat("it does without Winograd's large tile, since ", reader->label(),
                              " could magnify what that rounds in a constant region")};
  }
  return {};
}

Node transformed_filters(const NodePtr& weight, const Method& method, NodeIds& ids) {
  const Shape& shape = weight->type().shape;
  const Shape matrix_shape{method.points, kWinogradTaps * kWinogradTaps};
  const auto matrix = std::make_shared<StoredTensor>(StoredTensor{
      cat("winograd", method.tile, " at ", method.points), {DType::Float64, matrix_shape, {}}, [=] {
        return Tensor::from_values(DType::Float64, matrix_shape,
                                   winograd_filter_matrix(method.tile, method.points));
      }});
  Builder build(ids);
  build.stamp(stamp_of(build.keep(weight)));
  const Value taps =
      build.reshape(build.transpose(weight->value(), {2, 3, 1, 0}), {matrix_shape[1], shape[1] * shape[0]});
  // The transforms magnify every rounding, so the stored points are rounded only once.
  const Value exact =
      build.op("matmul", {build.weight(matrix->key, matrix), build.cast(taps, DType::Float64)});
  const Value points =
      build.reshape(build.cast(exact, DType::Float32), {matrix_shape[0], shape[1], shape[0]});
  Node constant{.results = {{.type = build.type(points)}},
                .definition = std::make_shared<Graph>(build.finish({points}))};
  if (const Attribute* name = weight->attributes.find("name"))
    constant.attributes.set("name", name->text() + "_winograd");
  constant.attributes.set("folded", std::string("winograd"));
  return constant;
}

Graph choose_tiles(const Graph& graph, const Magnifiers& magnifiers, LoweringContext& context) {
  GraphEditor editor(graph, context,
                     [&](const Graph& region) { return choose_tiles(region, magnifiers, context); });
  Builder& builder = editor.builder();
  std::map<std::pair<NodeId, int64_t>, Value> transforms;
  for (const NodePtr& original : graph.nodes()) {
    const NodePtr node = editor.updated(original);
    if (!is_eligible(graph, *node)) {
      builder.keep(node);
      continue;
    }
    const auto best_up_to = [&](int64_t largest) {
      return best_method(node->type().shape, graph.type(node->inputs[0]).shape[1], largest,
                         context.machine.host);
    };
    const TileLimit limit = tile_limit(magnifiers, *node);
    const Method method = best_up_to(limit.largest);
    Node convolution = *node;
    if (method.tile != best_up_to(kLargeTile).tile) explain(convolution, limit.reason);
    if (method.tile == 1) {
      editor.keep(node, std::move(convolution));
      continue;
    }
    const NodePtr& weight = graph.nodes()[graph.position(node->inputs[1].node)];
    const auto [transform, is_new] = transforms.try_emplace({weight->id, method.points});
    if (is_new) {
      builder.stamp(stamp_of(*weight));
      transform->second = builder.add("constant", transformed_filters(weight, method, context.ids)).value();
    }
    convolution.inputs.push_back(transform->second);
    convolution.attributes.set("winograd", method.tile);
    editor.keep(node, std::move(convolution));
  }
  return editor.finish();
}

}  // namespace

Graph use_winograd(const Graph& graph, LoweringContext& context) {
  if (std::ranges::none_of(graph.all_nodes(), [](const Node* node) { return node->is("conv2d"); }))
    return graph;
  return choose_tiles(graph, Magnifiers(graph), context);
}

}  // namespace spanlight
