#include "ui/graph/export.h"

#include <QBuffer>
#include <QFileInfo>
#include <QImage>
#include <QPainter>
#include <QPdfWriter>
#include <algorithm>
#include <cmath>

#include "core/support/atomic_file.h"
#include "core/support/error.h"
#include "ui/graph/legend.h"
#include "ui/graph/svg_device.h"

namespace spanlight::ui {
namespace {

constexpr double kPageMargin = 16;
constexpr double kLeastPageWidth = 420;
constexpr double kSharpScale = 2;
/// Many viewers stop at the first, and libpng at the second.
constexpr double kCommonSide = 32'767;
constexpr double kLongestSide = 999'000;
/// QPainter cannot reach all of a very large image at once.
constexpr int kTile = 4096;
constexpr int kDotsPerInch = 96;
/// zlib's level 3, which is several times quicker than the default and hardly larger on flat colours.
constexpr int kPngQuality = 66;

/// The picture with a margin, above its legend.
class Sheet {
 public:
  explicit Sheet(const Picture& picture) : picture_(picture), legend_(picture) {
    const Scene& scene = picture.scene;
    const double side = std::ceil(std::max(kPageMargin, (kLeastPageWidth - scene.size.width) / 2));
    corner_ = {side, kPageMargin};
    const int width = qCeil(scene.size.width + (2 * side));
    legend_strip_ = QRect(0, scene.size.height + qRound(2 * kPageMargin), width, legend_.height_for(width));
  }

  QColor canvas() const { return picture_.colours.canvas; }
  QSize size() const { return {legend_strip_.width(), legend_strip_.bottom() + 1}; }

  void paint(QPainter& painter, const QRectF& exposed) const {
    painter.fillRect(exposed, canvas());
    painter.translate(corner_);
    paint_scene(painter, picture_, exposed.translated(-corner_));
    painter.translate(-corner_);
    painter.setRenderHint(QPainter::Antialiasing);
    if (exposed.intersects(legend_strip_)) legend_.paint(painter, legend_strip_);
  }

  void paint(QPaintDevice& device) const {
    QPainter painter(&device);
    require(painter.isActive(), "The graph could not be drawn.");
    paint(painter, QRectF({}, size()));
  }

 private:
  const Picture& picture_;
  Legend legend_;
  QPointF corner_;
  QRect legend_strip_;
};

void write(AtomicFile& file, const QBuffer& buffer) {
  file.write({buffer.data().constData(), static_cast<size_t>(buffer.data().size())});
}

void write_svg(AtomicFile& file, const Sheet& sheet) {
  SvgDevice device(file, sheet.size());
  sheet.paint(device);
  device.finish();
}

void write_pdf(AtomicFile& file, const Sheet& sheet) {
  QBuffer buffer;
  buffer.open(QIODevice::WriteOnly);
  QPdfWriter writer(&buffer);
  // From this version on, a page may be longer than 200 inches.
  writer.setPdfVersion(QPagedPaintDevice::PdfVersion_1_6);
  writer.setCreator("Spanlight");
  writer.setResolution(kDotsPerInch);
  const QSizeF points = QSizeF(sheet.size()) * 72 / kDotsPerInch;
  writer.setPageLayout(
      QPageLayout(QPageSize(QSize(qCeil(points.width()), qCeil(points.height())), {}, QPageSize::ExactMatch),
                  QPageLayout::Portrait, {}));
  sheet.paint(writer);
  write(file, buffer);
}

void write_png(AtomicFile& file, const Sheet& sheet, double scale) {
  const QSize size(qCeil(sheet.size().width() * scale), qCeil(sheet.size().height() * scale));
  QImage image(size, QImage::Format_RGB32);
  require(!image.isNull(), "There is no memory for a PNG of ", size.width(), " × ", size.height(),
          " pixels. Export an SVG or a PDF instead.");
  for (int top = 0; top < size.height(); top += kTile) {
    for (int left = 0; left < size.width(); left += kTile) {
      const QRect part = QRect(left, top, kTile, kTile) & image.rect();
      QImage tile(image.scanLine(top) + (left * sizeof(QRgb)), part.width(), part.height(),
                  image.bytesPerLine(), image.format());
      tile.fill(sheet.canvas());
      QPainter painter(&tile);
      painter.setTransform({scale, 0, 0, scale, -1.0 * left, -1.0 * top});
      sheet.paint(painter, painter.transform().inverted().mapRect(QRectF(tile.rect())));
    }
  }
  QBuffer buffer;
  require(image.save(&buffer, "PNG", kPngQuality),
          "The PNG could not be encoded. Export an SVG or a PDF instead.");
  write(file, buffer);
}

}  // namespace

PictureFormat format_of(const std::string& path) {
  const QString ending = QFileInfo(to_qt(path)).suffix().toLower();
  if (ending == "svg") return PictureFormat::Svg;
  if (ending == "pdf") return PictureFormat::Pdf;
  require(ending == "png", "'", path, "' names no picture format. End it in .svg, .pdf or .png.");
  return PictureFormat::Png;
}

double png_scale(QSize size, double most_pixels) {
  const double side = std::max(size.width(), size.height());
  const double most = std::min(std::sqrt(most_pixels / size.width() / size.height()), kLongestSide / side);
  return std::min(most, most >= kSharpScale && side * kSharpScale <= kCommonSide ? kSharpScale : 1);
}

std::string export_picture(Picture picture, const std::string& path) {
  const PictureFormat format = format_of(path);
  AtomicFile file(path);
  picture.zoom = 1;
  picture.hovered = picture.cursor = nullptr;
  const Sheet sheet(picture);
  const double scale = format == PictureFormat::Png ? png_scale(sheet.size()) : 1;
  if (format == PictureFormat::Svg) write_svg(file, sheet);
  if (format == PictureFormat::Pdf) write_pdf(file, sheet);
  if (format == PictureFormat::Png) {
    picture.zoom = scale;
    write_png(file, sheet, scale);
  }
  file.commit();
  if (scale >= 1) return {};
  return cat("The graph is ", sheet.size().width(), " × ", sheet.size().height(),
             " pixels, which is too large for a PNG, so it was scaled to ",
             fixed(100 * scale, scale < 0.1 ? 1 : 0),
             "%. An SVG or a PDF keeps every detail, and so does a PNG with fewer boxes open.");
}

}  // namespace spanlight::ui
