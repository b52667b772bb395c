// The steps of a layered layout: assign rows, place each row's vertices, route the wires.
#pragma once

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "ui/logic/layout/layout.h"

namespace spanlight::ui {

/// The least room between neighbours in a row. Vertices that are blocks are wider by a margin of their own.
inline constexpr int kVertexGap = 10;
inline constexpr int kBlockMargin = 6;

struct Vertex {
  int width = 0;
  int row = 0;
  /// Where wires attach that may do so anywhere, as a Terminal's offset, if that is not its centre.
  int middle = kAnywhere;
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
  /// Neighbouring branches of one row, the left one first.
  std::vector<std::pair<int, int>> branches;

  int offset_of(const Terminal& terminal) const {
    return terminal.offset == kAnywhere ? vertices[terminal.block].middle : terminal.offset;
  }
  /// From a vertex's centre to where a wire attaches.
  double off_centre(const Terminal& terminal) const {
    const int offset = offset_of(terminal);
    return offset == kAnywhere ? 0 : offset + kBlockMargin - (vertices[terminal.block].width / 2.0);
  }
};

/// For each block, those that read it.
using Adjacency = std::vector<std::vector<int>>;

/// The longest path to each block, with cycles broken.
std::vector<int> earliest_rows(Adjacency readers);

Rows assign_rows(const LayoutProblem& problem);

enum class Effort : uint8_t { Thorough, Quick };

/// Each gives the centre of every vertex. Graphviz gives nothing where it fails.
std::optional<std::vector<double>> place_with_graphviz(const Rows& rows, Effort effort);
std::vector<double> place_plainly(const Rows& rows);
/// Only for a long chain, each of whose blocks is then entered on one vertical line. Lining each block up
/// with the exit of the one before would let the chain drift sideways.
std::optional<std::vector<double>> place_in_column(const LayoutProblem& problem, const Rows& rows);

Placement route(const LayoutProblem& problem, const Rows& rows, const std::vector<double>& centres);

/// The centres nearest to `targets` at which things of these widths keep their order and do not overlap.
std::vector<double> spread(const std::vector<double>& targets, const std::vector<double>& widths);

}  // namespace spanlight::ui
