// A chart as plain data: two axes, and the boxes, dots and lines between them.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "ui/logic/colouring.h"

namespace spanlight::ui {

/// Times are in milliseconds, and rates in FLOP/s.
enum class Unit : uint8_t { Number, Count, Time, Bytes, Rate };

struct Axis {
  double low = 0;
  double high = 1;
  Unit unit = Unit::Number;
  bool is_logarithmic = false;
  std::string title;
  /// Where there are any, they stand at 0, 1, 2... in place of numbers.
  std::vector<std::string> names;
};

/// The boxes and dots that stand for one thing share its number.
using ChartItem = uint32_t;

struct Box {
  ChartItem item = 0;
  double left = 0;
  double right = 0;
  double bottom = 0;
  double top = 0;
  Hue hue = Hue::Orange;
  bool is_pale = false;
};

struct Dot {
  ChartItem item = 0;
  double x = 0;
  double y = 0;
  Hue hue = Hue::Blue;
  /// In pixels.
  double radius = 3;
};

struct Line {
  std::vector<double> x;
  std::vector<double> y;
  Hue hue = Hue::Grey;
  bool is_dashed = true;
  /// Stands at its last point.
  std::string label;
};

/// An entry of the legend.
struct Key {
  std::string name;
  Hue hue = Hue::Grey;
  bool is_pale = false;
};

struct Figure {
  Axis x;
  Axis y;
  std::vector<Box> boxes;
  std::vector<Dot> dots;
  std::vector<Line> lines;
  std::vector<Key> keys;
  /// Boxes lie in lanes and hold their captions, where otherwise they stand on the x axis under them.
  bool has_lanes = false;
  /// Colours say something that must stay legible, so a selected item is set off by a band or a ring alone.
  bool keeps_colours = false;
  /// Neighbouring boxes form one area.
  bool is_seamless = false;
  /// Whether the wheel zooms along x, and dragging pans.
  bool zooms = false;
  /// Texts are made on demand, since there may be many thousands. Either may be absent.
  std::function<std::string(ChartItem)> caption;
  std::function<std::string(ChartItem)> tooltip;
  /// What the chart says, in a line.
  std::string finding;

  /// Unless the legend has that name already.
  void add_key(Key key);
};

struct Tick {
  double position = 0;
  std::string text;
  friend bool operator==(const Tick&, const Tick&) = default;
};

/// At most `most` round values from `axis.low` to `axis.high`, all in the unit that suits them.
std::vector<Tick> ticks_of(const Axis& axis, int most);

/// From a little below `least` to a little above `most`, which must be positive.
Axis logarithmic_axis(double least, double most, Unit unit);

/// Bars of equal width from `low` to `high`, each the item of its position. `spell` writes a bin's bounds,
/// and `noun` is what is counted.
Figure histogram_figure(const std::vector<int64_t>& counts, double low, double high,
                        const std::function<std::string(double)>& spell, const std::string& noun);

}  // namespace spanlight::ui
