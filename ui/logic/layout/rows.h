// The steps of a layered layout: assign rows, place each row's vertices, route the wires.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "ui/logic/layout/layout.h"

namespace spanlight::ui {

/// The least room between neighbours in a row. Vertices that are blocks are wider by a margin of their own.
inline constexpr int kVertexGap = 10;
inline constexpr int kBlockMargin = 6;

struct Vertex {
  int width = 0;
  int row = 0;
};

/// A piece of a net. A Terminal's `block` is a vertex here.
struct Link {
  int net = 0;
  Terminal from;
  Terminal to;
  /// Which of the net's targets it reaches, or -1 where it ends at a waypoint.
  int target = -1;
  /// How much it wants to be vertical.
  int weight = 1;
};

/// A net that passes a row has one waypoint there for all its readers below. So a mask that every layer reads
/// is one trunk with branches, and costs as much as a chain does.
struct Rows {
  /// The problem's blocks, then the waypoints.
  std::vector<Vertex> vertices;
  /// Each goes from one row to the next.
  std::vector<Link> links;
  /// Links that go around the side: those that close a cycle, and long ones where waypoints would be too
  /// many.
  std::vector<Link> detours;
  /// The first and last rows are those of pinned blocks, and may be empty.
  int count = 0;
};

Rows assign_rows(const LayoutProblem& problem);

enum class Effort : uint8_t { Thorough, Quick };

/// Each gives the centre of every vertex. Graphviz gives nothing where it fails.
std::optional<std::vector<double>> place_with_graphviz(const Rows& rows, Effort effort);
std::vector<double> place_plainly(const Rows& rows);

Placement route(const LayoutProblem& problem, const Rows& rows, const std::vector<double>& centres);

/// The centres nearest to `targets` at which things of these widths keep their order and do not overlap.
std::vector<double> spread(const std::vector<double>& targets, const std::vector<double>& widths);

}  // namespace spanlight::ui
