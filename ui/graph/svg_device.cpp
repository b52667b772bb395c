#include "ui/graph/svg_device.h"

#include <QPaintEngine>
#include <QPainterPath>
#include <exception>

#include "core/support/text.h"

namespace spanlight::ui {
namespace {

constexpr int kSvgDotsPerInch = 96;
constexpr size_t kPiece = 1U << 20U;

std::string number(double value) {
  std::string text = fixed(value, 2);
  text.erase(text.find_last_not_of('0') + 1);
  if (text.ends_with('.')) text.pop_back();
  return text;
}

std::string paint_of(const char* role, const QColor& colour) {
  return cat(' ', role, "=\"", colour.name().toStdString(), '"',
             colour.alpha() < 255 ? cat(' ', role, "-opacity=\"", number(colour.alphaF()), '"') : "");
}

std::string stroke_of(const QPen& pen) {
  if (pen.style() == Qt::NoPen) return {};
  std::string text = cat(paint_of("stroke", pen.color()), " stroke-width=\"", number(pen.widthF()), '"');
  if (pen.capStyle() == Qt::RoundCap) text += R"( stroke-linecap="round" stroke-linejoin="round")";
  std::vector<std::string> dashes;
  for (const double length : pen.dashPattern()) dashes.push_back(number(length * pen.widthF()));
  return dashes.empty() ? text : cat(text, " stroke-dasharray=\"", join(dashes, " "), '"');
}

}  // namespace

class SvgDevice::Engine final : public QPaintEngine {
 public:
  Engine(AtomicFile& file, QSize size) : QPaintEngine(AllFeatures), file_(file) {
    text_ = cat("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n",
                R"(<svg xmlns="http://www.w3.org/2000/svg" width=")", size.width(), "\" height=\"",
                size.height(), "\" viewBox=\"0 0 ", size.width(), ' ', size.height(),
                R"(" font-family="Ubuntu, Inter, Noto Sans, sans-serif" xml:space="preserve">)", '\n');
  }

  void finish() {
    if (failure_) std::rethrow_exception(failure_);
    file_.write(text_ + "</svg>\n");
  }

  bool begin(QPaintDevice* /*device*/) override { return true; }
  bool end() override { return true; }
  Type type() const override { return User; }
  void updateState(const QPaintEngineState& /*state*/) override {}
  void drawPixmap(const QRectF& /*target*/, const QPixmap& /*pixmap*/, const QRectF& /*source*/) override {}

  void drawPath(const QPainterPath& path) override { draw(path, state->brush()); }

  using QPaintEngine::drawPolygon;
  void drawPolygon(const QPointF* points, int count, PolygonDrawMode mode) override {
    QPainterPath path;
    path.addPolygon(QPolygonF(QList<QPointF>(points, points + count)));
    if (mode != PolylineMode) path.closeSubpath();
    draw(path, mode == PolylineMode ? QBrush() : state->brush());
  }

  /// The length holds a text to its room where the reader lacks the font.
  void drawTextItem(const QPointF& position, const QTextItem& item) override {
    const QPointF at = state->transform().map(position);
    const QFont font = item.font();
    add(cat(
        "<text x=\"", number(at.x()), "\" y=\"", number(at.y()), "\" font-size=\"", font.pixelSize(), '"',
        font.weight() == QFont::Normal ? "" : cat(" font-weight=\"", static_cast<int>(font.weight()), '"'),
        paint_of("fill", state->pen().color()), " textLength=\"", number(item.width()),
        R"(" lengthAdjust="spacingAndGlyphs">)", item.text().toHtmlEscaped().toStdString(), "</text>\n"));
  }

 private:
  void draw(const QPainterPath& path, const QBrush& brush) {
    const QTransform view = state->transform();
    std::string element = "<path d=\"";
    for (int index = 0; index < path.elementCount(); ++index) {
      const QPainterPath::Element part = path.elementAt(index);
      const QPointF at = view.map(QPointF(part));
      element += cat(std::string_view("MLC ").at(part.type), number(at.x()), ' ', number(at.y()));
    }
    add(cat(element, '"', brush.style() == Qt::NoBrush ? " fill=\"none\"" : paint_of("fill", brush.color()),
            stroke_of(state->pen()), "/>\n"));
  }

  /// An exception must not pass through QPainter.
  void add(const std::string& element) {
    if (failure_) return;
    text_ += element;
    if (text_.size() < kPiece) return;
    try {
      file_.write(text_);
    } catch (const std::exception&) {
      failure_ = std::current_exception();
    }
    text_.clear();
  }

  AtomicFile& file_;
  std::string text_;
  std::exception_ptr failure_;
};

SvgDevice::SvgDevice(AtomicFile& file, QSize size)
    : size_(size), engine_(std::make_unique<Engine>(file, size)) {}
SvgDevice::~SvgDevice() = default;

void SvgDevice::finish() { engine_->finish(); }

QPaintEngine* SvgDevice::paintEngine() const { return engine_.get(); }

int SvgDevice::metric(PaintDeviceMetric metric) const {
  switch (metric) {
    case PdmWidth:
      return size_.width();
    case PdmHeight:
      return size_.height();
    case PdmDpiX:
    case PdmDpiY:
    case PdmPhysicalDpiX:
    case PdmPhysicalDpiY:
      return kSvgDotsPerInch;
    case PdmDepth:
      return 32;
    default:
      return QPaintDevice::metric(metric);
  }
}

}  // namespace spanlight::ui
