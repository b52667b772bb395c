// Writes a whole graph, with its legend, as SVG, PDF or PNG.
#pragma once

#include <cstdint>
#include <string>

#include "ui/graph/card_painter.h"

namespace spanlight::ui {

enum class PictureFormat : uint8_t { Svg, Pdf, Png };

/// By the ending. Throws on any other.
PictureFormat format_of(const std::string& path);

/// Replaces the file atomically, and throws where it cannot. Returns what the user must know, which is that a
/// PNG had to be scaled down, or nothing. Any thread may call it, with fonts of its own.
std::string export_picture(Picture picture, const std::string& path);

/// Pixels for each unit of a drawing: two, or as many as `most_pixels` and the format's readers allow.
double png_scale(QSize size, double most_pixels = 80e6);

}  // namespace spanlight::ui
