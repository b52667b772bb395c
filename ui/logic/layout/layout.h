// The layout interface: sized blocks and the nets between them in, positions and curves out.
#pragma once

#include <compare>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <vector>

namespace spanlight::ui {

struct Point {
  double x = 0;
  double y = 0;
  friend Point operator+(Point left, Point right) { return {left.x + right.x, left.y + right.y}; }
};

/// A port of the enclosing box is a block without height that is held at its top or bottom border.
enum class Pin : uint8_t { None, Top, Bottom };

/// Which row a block takes, where its wires leave a choice.
enum class RowChoice : uint8_t {
  /// Just above its first reader, unless it is on one of several branches that start from one value.
  NearReaders,
  Highest,
  /// The last row. For a block that nothing reads.
  Lowest,
};

struct Block {
  int width = 0;
  int height = 0;
  /// The least room between it and the next row.
  int clearance = 0;
  Pin pin = Pin::None;
  RowChoice row = RowChoice::NearReaders;
  /// Whether it belongs right below its source, wherever its readers are.
  bool hangs = false;
  /// The parts of its width, at each side, where no wire may attach.
  int left_annex = 0;
  int right_annex = 0;

  /// The middle of the part where wires attach, from the left side.
  int middle() const { return (left_annex + width - right_annex) / 2; }
  friend auto operator<=>(const Block&, const Block&) = default;
};

inline constexpr int kAnywhere = -1;
inline constexpr int kLabelHeight = 14;

/// Where a net leaves a block's bottom or enters its top.
struct Terminal {
  int block = 0;
  /// From the block's left side.
  int offset = kAnywhere;
  friend auto operator<=>(const Terminal&, const Terminal&) = default;
};

/// One value and all its readers. A reader may be listed twice, and nets may form cycles.
struct Net {
  Terminal source;
  std::vector<Terminal> targets;
  /// Of a label beside its start; 0 for none.
  int label_width = 0;
  friend auto operator<=>(const Net&, const Net&) = default;
};

/// The inside of one box. It holds no text, so equal scopes make equal problems.
struct LayoutProblem {
  std::vector<Block> blocks;
  std::vector<Net> nets;
  /// The room above the first row.
  int padding = 0;
  friend auto operator<=>(const LayoutProblem&, const LayoutProblem&) = default;
};

/// A cubic Bézier curve.
struct Curve {
  Point from;
  Point pull_from;
  Point pull_to;
  Point to;
};

struct Wire {
  Point start;
  /// One for each of the net's targets.
  std::vector<Point> ends;
  std::vector<Curve> curves;
  /// The label's top left corner. Absent where neither side has room for it.
  std::optional<Point> label;
};

struct Placement {
  double width = 0;
  double height = 0;
  /// Each block's top left corner, and each net's wire.
  std::vector<Point> corners;
  std::vector<Wire> wires;
};

class LayoutEngine {
 public:
  virtual ~LayoutEngine() = default;
  /// Flows from top to bottom. No blocks overlap, and no wire crosses a block or a label. Branches that
  /// start from one value start in one row, in the order of their blocks.
  virtual std::shared_ptr<const Placement> lay_out(const LayoutProblem& problem) = 0;
};

/// Lays out with Graphviz, less thoroughly as problems grow, and plainly where Graphviz would take too long.
/// Remembers its answers. Graphviz has global state, so all instances must be used on one thread.
class LayeredEngine final : public LayoutEngine {
 public:
  std::shared_ptr<const Placement> lay_out(const LayoutProblem& problem) override;

 private:
  std::map<LayoutProblem, std::shared_ptr<const Placement>> known_;
};

}  // namespace spanlight::ui
