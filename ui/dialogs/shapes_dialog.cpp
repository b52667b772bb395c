#include <QComboBox>
#include <QDialog>
#include <QDialogButtonBox>
#include <QFormLayout>
#include <QHBoxLayout>
#include <QLineEdit>
#include <QPushButton>
#include <QRegularExpression>
#include <algorithm>

#include "ui/dialogs/dialogs.h"
#include "ui/panels/widgets.h"
#include "ui/style/theme.h"

namespace spanlight::ui {
namespace {

/// `1x3x224x224` from that, `1, 3, 224, 224` or `[1 3 224 224]`; nothing from what is no shape.
std::optional<QString> canonical_shape(const QString& text) {
  static const QRegularExpression shape(R"(^[\[(]?\s*(\d+(?:(?:\s*[x×,]\s*|\s+)\d+)*),?\s*[\])]?$)");
  static const QRegularExpression separator(R"(\D+)");
  if (text.trimmed() == "scalar") return QString();
  const QRegularExpressionMatch match = shape.match(text.trimmed());
  return match.hasMatch() ? std::optional(match.captured(1).replace(separator, "x")) : std::nullopt;
}

QString typed_shape(const Shape& shape) {
  QStringList sizes;
  for (const int64_t size : shape) sizes.push_back(size == kUnknownDim ? "?" : QString::number(size));
  return sizes.isEmpty() ? "scalar" : sizes.join('x');
}

class ShapesDialog final : public QDialog {
 public:
  ShapesDialog(QWidget* parent, const ModelInfo& model, ModelOptions options)
      : QDialog(parent),
        options_(std::move(options)),
        file_(path_field("Optional", "NumPy archives (*.npz)")) {
    setObjectName("shapes_dialog");
    setWindowTitle("Input Shapes");
    setMinimumWidth(480);
    QLabel* intro = plain_label(
        "Spanlight compiles a model for fixed shapes. Give one for each input, or a file with the inputs' "
        "values.",
        "quiet");
    intro->setWordWrap(true);
    auto* form = new QFormLayout(this);
    form->setContentsMargins(18, 18, 18, 14);
    form->setSpacing(10);
    form->addRow(intro);
    for (const Port& port : model.inputs) add_input(*form, port);
    file_->setText(to_qt(options_.inputs_path));
    connect(file_, &QLineEdit::textChanged, this, &ShapesDialog::check);
    form->addRow("Values from", file_);
    form->addRow(buttons_);
    connect(buttons_, &QDialogButtonBox::accepted, this, &QDialog::accept);
    connect(buttons_, &QDialogButtonBox::rejected, this, &QDialog::reject);
    check();
  }

  ModelOptions options() const {
    ModelOptions chosen = options_;
    chosen.inputs_path = file_->text().toStdString();
    chosen.shapes.clear();
    if (!chosen.inputs_path.empty()) return chosen;
    for (const Input& input : inputs_) {
      chosen.shapes.push_back(
          input.name + '=' +
          (*canonical_shape(input.shape->text()) + ':' + input.dtype->currentText()).toStdString());
    }
    return chosen;
  }

 private:
  struct Input {
    std::string name;
    QLineEdit* shape;
    QComboBox* dtype;
  };

  void add_input(QFormLayout& form, const Port& port) {
    const Input& input = inputs_.emplace_back(Input{port.name, new QLineEdit, new QComboBox});
    input.shape->setPlaceholderText("such as 1x3x224x224");
    for (const DType dtype : {DType::Float32, DType::Float16, DType::BFloat16, DType::Float64, DType::Int64,
                              DType::Int32, DType::Int16, DType::Int8, DType::UInt8, DType::Bool}) {
      input.dtype->addItem(to_qt(torch_name(dtype)));
    }
    if (port.type) {
      input.shape->setText(typed_shape(port.type->shape));
      if (!is_native(port.type->dtype)) input.dtype->addItem(to_qt(torch_name(port.type->dtype)));
      input.dtype->setCurrentText(to_qt(torch_name(port.type->dtype)));
    }
    connect(input.shape, &QLineEdit::textChanged, this, &ShapesDialog::check);
    auto* row = new QHBoxLayout;
    row->addWidget(input.shape, 1);
    row->addWidget(input.dtype);
    form.addRow(plain_label(to_qt(port.name)), row);
    if (inputs_.size() == 1) input.shape->setFocus();
  }

  void check() {
    const bool has_file = !file_->text().isEmpty();
    for (const Input& input : inputs_) {
      input.shape->setEnabled(!has_file);
      input.dtype->setEnabled(!has_file);
    }
    const auto is_valid = [](const Input& input) { return canonical_shape(input.shape->text()).has_value(); };
    buttons_->button(QDialogButtonBox::Ok)->setEnabled(has_file || std::ranges::all_of(inputs_, is_valid));
  }

  ModelOptions options_;
  std::vector<Input> inputs_;
  QLineEdit* file_;
  QDialogButtonBox* buttons_ = new QDialogButtonBox(QDialogButtonBox::Ok | QDialogButtonBox::Cancel);
};

}  // namespace

void ask_for_shapes(QWidget* parent, const ModelInfo& model, const ModelOptions& options,
                    std::function<void(const ModelOptions&)> then) {
  auto* dialog = new ShapesDialog(parent, model, options);
  dialog->setAttribute(Qt::WA_DeleteOnClose);
  QObject::connect(dialog, &QDialog::accepted, dialog,
                   [dialog, proceed = std::move(then)] { proceed(dialog->options()); });
  dialog->open();
}

}  // namespace spanlight::ui
