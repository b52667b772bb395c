// Loops that visit every element along some axes of a tensor, a vector at a time.
#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "codegen/schedule/common/kernel_writer.h"

namespace spanlight::codegen {

/// A kernel over no more elements stays scalar: its vector code would take longer to compile than it saves.
inline constexpr int64_t kFewElements = 128;

/// `extent` steps of `scale` elements along one axis. A panelled or interleaved axis is two dimensions.
struct Dimension {
  int64_t axis = 0;
  int64_t extent = 1;
  int64_t scale = 1;
};

using Dimensions = std::vector<Dimension>;

/// The inner dimensions count as one run, which is cut into vectors. The last of those may be masked.
struct Sweep {
  Dimensions outer;
  Dimensions inner;
  int64_t lanes = 1;

  int64_t elements() const;
  /// How many vectors it visits.
  int64_t steps() const;
};

/// A sweep in near-equal parts: each run is cut into pieces, or else the runs are taken in groups.
struct SweepParts {
  /// Each part has at most `most_steps` vectors. The sweep must not be empty.
  SweepParts(const Sweep& sweep, int64_t most_steps);

  int64_t count() const { return groups * pieces; }
  /// The vectors in the longest part.
  int64_t steps() const { return group_length * piece_length; }

  int64_t pieces;
  int64_t piece_length;
  int64_t groups;
  int64_t group_length;
};

/// `step` counts the vectors of the sweep.
using Visit = std::function<void(const Point& point, const Index& step)>;

/// The axes in the order of memory, without those of size 1.
Dimensions dimensions_of(const TensorType& type);
int64_t count_of(const Dimensions& dimensions);
/// The point that lies `position` steps further along the dimensions, counted in row-major order.
Point moved(Point point, const Dimensions& dimensions, const Index& position);
Sweep scalar_sweep(const Dimensions& dimensions);
/// The vectorised sweeps that keep the order, with ever more dimensions in the run.
std::vector<Sweep> vector_sweeps(const Dimensions& dimensions, int64_t lanes);

/// Visits the points that differ from `origin` along the sweep's axes, in order.
void sweep_in_order(ProgramBuilder& builder, const Sweep& sweep, const Point& origin, const Visit& visit);
/// Visits those points of `sweep_in_order` that lie in the part numbered `part`.
void sweep_part(ProgramBuilder& builder, const Sweep& sweep, const SweepParts& parts, const Index& part,
                const Point& origin, const Visit& visit);
/// Adds a phase whose tasks share the sweep. `weight` is how many elements one point stands for.
void sweep_in_parallel(ProgramBuilder& builder, const Sweep& sweep, int64_t rank, int64_t weight,
                       const Visit& visit);

/// The choice in which `cheapest_of` records its way.
inline constexpr const char* kSweepChoice = "sweep";

/// Writes a kernel in each of `count` ways, and keeps the planned one, or else the one that is estimated to
/// run fastest.
LoopProgram cheapest_of(const KernelSource& source, size_t count,
                        const std::function<void(KernelWriter&, size_t way)>& write);

}  // namespace spanlight::codegen
