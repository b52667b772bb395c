#include <QComboBox>
#include <QDialog>
#include <QDialogButtonBox>
#include <QFileInfo>
#include <QGridLayout>
#include <QLineEdit>
#include <QPushButton>
#include <QRadioButton>
#include <QScrollArea>
#include <QSpinBox>
#include <algorithm>
#include <set>

#include "core/options/values.h"
#include "core/options/worker_machine.h"
#include "core/protocol/scaling_text.h"
#include "core/support/quantities.h"
#include "core/support/text.h"
#include "ui/dialogs/dialogs.h"
#include "ui/style/theme.h"
#include "ui/widgets/widgets.h"

namespace spanlight::ui {
namespace {

constexpr int kTallestList = 300;
constexpr int kWidestName = 180;

QString typed_shape(const Shape& shape) {
  QStringList sizes;
  for (const int64_t size : shape) sizes.push_back(size == kUnknownDim ? "?" : QString::number(size));
  return sizes.isEmpty() ? "scalar" : sizes.join('x');
}

std::optional<Shape> shape_of(const QString& text) {
  if (text.trimmed().isEmpty()) return std::nullopt;
  return text.trimmed() == "scalar" ? Shape{} : parse_shape(text.toStdString());
}

class InputsDialog final : public QDialog {
 public:
  InputsDialog(QWidget* parent, const ModelInfo& model, const std::vector<DynamicAxis>& axes,
               ModelOptions options)
      : QDialog(parent), options_(std::move(options)) {
    setObjectName("inputs_dialog");
    setWindowTitle("Inputs");
    setMinimumWidth(680);
    QLabel* intro = plain_label(
        "Spanlight compiles a model for fixed shapes. An array from a file brings its own shape.", "quiet");
    problem_->setWordWrap(true);
    auto* layout = new QVBoxLayout(this);
    layout->setContentsMargins(18, 18, 18, 14);
    layout->setSpacing(12);
    layout->addWidget(intro);
    QWidget* list = make_list(model);
    layout->addLayout(make_tied_axes(model, axes));
    layout->addWidget(list);
    layout->addLayout(make_sources());
    layout->addLayout(make_calibration());
    layout->addWidget(problem_);
    layout->addStretch();
    layout->addWidget(buttons_);
    fill_files();
    connect(buttons_, &QDialogButtonBox::accepted, this, &QDialog::accept);
    connect(buttons_, &QDialogButtonBox::rejected, this, &QDialog::reject);
    for (QLineEdit* field : findChildren<QLineEdit*>())
      connect(field, &QLineEdit::textChanged, this, &InputsDialog::check);
    for (QRadioButton* source : {samples_, seeded_, archive_})
      connect(source, &QRadioButton::toggled, this, &InputsDialog::check);
    for (size_t index = 0; index < inputs_.size(); ++index)
      connect(inputs_[index].shape, &QLineEdit::textEdited, this, [this, index] { follow_shape(index); });
    if (!inputs_.empty()) inputs_.front().shape->setFocus();
    if (!tied_.empty()) tied_.front().size->setFocus();
    check();
  }

  ModelOptions options() const {
    ModelOptions chosen = options_;
    chosen.inputs_path = archive_->isChecked() ? archive_file_->text().toStdString() : "";
    chosen.seed = seeded_->isChecked() ? seed() : std::nullopt;
    chosen.samples_path = samples_file_->text().toStdString();
    chosen.shapes.clear();
    chosen.input_files.clear();
    const bool had_types =
        !options_.shapes.empty() || !options_.inputs_path.empty() || !options_.input_files.empty();
    for (const Tied& tied : tied_) {
      if (is_typed(tied) && tied.size->value() != tied.axis.members.front().example)
        chosen.shapes.push_back(cat(tied.axis.name, '=', tied.size->value()));
    }
    for (const Input& input : inputs_) {
      if (!input.file->text().isEmpty())
        chosen.input_files.push_back(input.name + '=' + input.file->text().toStdString());
      // A type that is the model's own is left to the model, which may be exported again with another.
      const bool may_differ = had_types || type_of(input) != input.first_type;
      if (needs_shape(input) && may_differ && !differs_only_in_tied_axes(input))
        chosen.shapes.push_back(input.name + '=' + type_of(input));
    }
    return chosen;
  }

 private:
  struct Input {
    std::string name;
    QLineEdit* shape = named(new QLineEdit, "shape");
    QComboBox* dtype = new QComboBox;
    QLineEdit* file = named(path_field("Optional", "NumPy arrays (*.npy)"), "array");
    std::string first_type;
    /// As it was first shown, with the sizes that the tied axes have since been given.
    std::optional<TensorType> tied_type;
    /// Whether all that may vary of it is tied.
    bool follows_ties = false;
  };

  struct Tied {
    DynamicAxis axis;
    QSpinBox* size = named(new QSpinBox, "tied_axis");
  };

  bool differs_only_in_tied_axes(const Input& input) const {
    return input.follows_ties && shape_of(input.shape->text()) == input.tied_type->shape &&
           input.dtype->currentText() == to_qt(torch_name(input.tied_type->dtype));
  }

  /// An array's own shape sets an axis.
  bool is_typed(const Tied& tied) const {
    return std::ranges::all_of(tied.axis.members,
                               [this](const TiedAxis& member) { return needs_shape(inputs_[member.input]); });
  }

  /// Gives each axis of `tied` its size, where `leader` has `size`. The field that is being typed in stays.
  void resize_tied(const Tied& tied, const TiedAxis& leader, int64_t size, const QLineEdit* typed_in) {
    for (const TiedAxis& member : tied.axis.members) {
      Input& input = inputs_[member.input];
      const int64_t wanted = std::max<int64_t>(member.size_beside(leader, size), 0);
      input.tied_type->shape[member.axis] = wanted;
      std::optional<Shape> shape = shape_of(input.shape->text());
      if (input.shape == typed_in || !shape || member.axis >= shape->size()) continue;
      (*shape)[member.axis] = wanted;
      input.shape->setText(typed_shape(*shape));
    }
  }

  void follow_shape(size_t index) {
    const std::optional<Shape> shape = shape_of(inputs_[index].shape->text());
    for (const Tied& tied : tied_) {
      const auto own = std::ranges::find(tied.axis.members, index, &TiedAxis::input);
      if (own == tied.axis.members.end() || !shape || shape->size() != inputs_[index].tied_type->shape.size())
        continue;
      const int64_t size = std::min<int64_t>((*shape)[own->axis], INT_MAX);
      resize_tied(tied, *own, size, inputs_[index].shape);
      const QSignalBlocker blocker(tied.size);
      tied.size->setValue(static_cast<int>(tied.axis.members.front().size_beside(*own, size)));
    }
  }

  void add_tied_axis(QGridLayout& grid, const ModelInfo& model, const DynamicAxis& axis) {
    const TiedAxis& first = axis.members.front();
    QSpinBox* size = tied_.emplace_back(Tied{axis}).size;
    size->setButtonSymbols(QAbstractSpinBox::NoButtons);
    size->setRange(0, INT_MAX);
    size->setValue(static_cast<int>(model.inputs[first.input].type->shape[first.axis]));
    connect(size, &QSpinBox::valueChanged, this, [this, index = tied_.size() - 1](int value) {
      resize_tied(tied_[index], tied_[index].axis.members.front(), value, nullptr);
    });
    const auto others = std::ssize(axis.members) - 1;
    const std::string range = axis.most ? cat("; from ", axis.least, " to ", *axis.most) : "";
    const int row = static_cast<int>(tied_.size());
    grid.addWidget(plain_label(to_qt(axis_title(axis.name, axis.meaning))), row, 0);
    grid.addWidget(size, row, 1);
    grid.addWidget(
        plain_label(to_qt(cat("takes ", plural(others, "other axis", "other axes"), " along", range)),
                    "quiet"),
        row, 2);
  }

  QLayout* make_tied_axes(const ModelInfo& model, const std::vector<DynamicAxis>& axes) {
    auto* grid = new QGridLayout;
    grid->setColumnStretch(2, 1);
    std::set<uint32_t> varying_alone;
    for (const DynamicAxis& axis : axes) {
      if (axis.members.size() > 1) add_tied_axis(*grid, model, axis);
      if (axis.members.size() == 1) varying_alone.insert(axis.members.front().input);
    }
    for (const Tied& tied : tied_) {
      for (const TiedAxis& member : tied.axis.members)
        inputs_[member.input].follows_ties = !varying_alone.contains(member.input);
    }
    if (!tied_.empty()) grid->addWidget(plain_label("Axes that the file ties together", "quiet"), 0, 0, 1, 3);
    return grid;
  }

  static std::string type_of(const Input& input) {
    const std::optional<Shape> shape = shape_of(input.shape->text());
    if (!shape) return {};
    return ((shape->empty() ? "" : typed_shape(*shape)) + ':' + input.dtype->currentText()).toStdString();
  }

  bool needs_shape(const Input& input) const {
    return !archive_->isChecked() && input.file->text().isEmpty();
  }

  std::optional<uint64_t> seed() const {
    bool is_number = false;
    const uint64_t value = seed_->text().toULongLong(&is_number);
    return is_number ? std::optional(value) : std::nullopt;
  }

  QWidget* make_list(const ModelInfo& model) {
    auto* list = new QWidget;
    auto* grid = new QGridLayout(list);
    grid->setContentsMargins({});
    int column = 0;
    for (const char* title : {"Input", "Shape", "Dtype", "Values from an .npy file"})
      grid->addWidget(plain_label(title, "quiet"), 0, column++);
    grid->setColumnStretch(1, 2);
    grid->setColumnStretch(3, 3);
    for (const Port& port : model.inputs) add_input(*grid, port);
    auto* area = new QScrollArea;
    area->setFrameShape(QFrame::NoFrame);
    area->setFocusPolicy(Qt::NoFocus);
    area->setWidgetResizable(true);
    area->setWidget(list);
    area->setFixedHeight(std::min(list->sizeHint().height(), kTallestList));
    return area;
  }

  void add_input(QGridLayout& grid, const Port& port) {
    Input& input = inputs_.emplace_back(Input{port.name});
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
    input.first_type = type_of(input);
    input.tied_type = port.type;
    QLabel* name = plain_label(fontMetrics().elidedText(to_qt(port.name), Qt::ElideMiddle, kWidestName));
    name->setToolTip(plain_tooltip(to_qt(port.name)));
    const int row = static_cast<int>(inputs_.size());
    int column = 0;
    for (QWidget* part : std::initializer_list<QWidget*>{name, input.shape, input.dtype, input.file})
      grid.addWidget(part, row, column++);
  }

  QLayout* make_sources() {
    seed_->setText(QString::number(options_.seed.value_or(0)));
    seed_->setMaximumWidth(140);
    archive_file_->setText(to_qt(options_.inputs_path));
    (options_.inputs_path.empty() ? (options_.seed ? seeded_ : samples_) : archive_)->setChecked(true);
    auto* grid = new QGridLayout;
    grid->addWidget(plain_label("Inputs without an .npy file take", "quiet"), 0, 0, 1, 2);
    grid->addWidget(samples_, 1, 0, 1, 2);
    grid->addWidget(seeded_, 2, 0);
    grid->addWidget(seed_, 2, 1, Qt::AlignLeft);
    grid->addWidget(archive_, 3, 0);
    grid->addWidget(archive_file_, 3, 1);
    grid->setColumnStretch(1, 1);
    grid->setRowMinimumHeight(1, seed_->sizeHint().height());
    return grid;
  }

  QLayout* make_calibration() {
    samples_file_->setText(to_qt(options_.samples_path));
    auto* column = new QVBoxLayout;
    column->setSpacing(6);
    column->addWidget(plain_label("Samples that calibrate int8. Without them, the inputs above do", "quiet"));
    column->addWidget(samples_file_);
    return column;
  }

  /// Files that name their input go first, and the others fill the gaps in order.
  void fill_files() {
    QStringList unnamed;
    for (const std::string& entry : options_.input_files) {
      const InputFile file = parse_input_file(entry);
      const auto owner = std::ranges::find_if(inputs_, [&](const Input& input) {
        const ptrdiff_t position = &input - inputs_.data();
        return !file.input.empty() && (file.input == input.name || file.input == cat(position));
      });
      if (owner == inputs_.end()) unnamed << to_qt(entry);
      if (owner != inputs_.end()) owner->file->setText(to_qt(file.path));
    }
    for (const Input& input : inputs_) {
      if (input.file->text().isEmpty() && !unnamed.isEmpty()) input.file->setText(unnamed.takeFirst());
    }
  }

  QString first_problem() const {
    const auto is_missing = [](const QLineEdit* field) {
      return !is_host_path(field->text().toStdString()) && !QFileInfo(field->text()).isFile();
    };
    for (const Input& input : inputs_) {
      if (!input.file->text().isEmpty() && is_missing(input.file))
        return "There is no file " + input.file->text() + '.';
      if (needs_shape(input) && type_of(input).empty())
        return to_qt(input.name) + " needs a shape, such as 1x3x224x224 or [1, 128].";
    }
    if (seeded_->isChecked() && !seed()) return "The seed is a whole number, from 0 up.";
    if (!samples_file_->text().isEmpty() && is_missing(samples_file_))
      return "There is no file " + samples_file_->text() + '.';
    if (!archive_->isChecked() || !is_missing(archive_file_)) return {};
    return archive_file_->text().isEmpty() ? "Choose an .npz file."
                                           : "There is no file " + archive_file_->text() + '.';
  }

  void check() {
    for (const Input& input : inputs_) {
      input.shape->setEnabled(needs_shape(input));
      input.dtype->setEnabled(needs_shape(input));
    }
    for (const Tied& tied : tied_) tied.size->setEnabled(is_typed(tied));
    seed_->setEnabled(seeded_->isChecked());
    archive_file_->setEnabled(archive_->isChecked());
    problem_->setText(first_problem());
    buttons_->button(QDialogButtonBox::Ok)->setEnabled(problem_->text().isEmpty());
  }

  ModelOptions options_;
  std::vector<Input> inputs_;
  std::vector<Tied> tied_;
  QRadioButton* samples_ = named(
      new QRadioButton("the &model's samples, or random values where it has none of that shape"), "samples");
  QRadioButton* seeded_ = named(new QRadioButton("random values from the &seed"), "seeded");
  QRadioButton* archive_ = named(new QRadioButton("the &arrays of an .npz file"), "archive");
  QLineEdit* seed_ = named(new QLineEdit, "seed");
  QLineEdit* archive_file_ =
      named(path_field("By name, or in order as arr_0, arr_1…", "NumPy archives (*.npz)"), "archive_file");
  QLineEdit* samples_file_ = named(
      path_field("Optional: an .npz file whose arrays have one more leading axis", "NumPy archives (*.npz)"),
      "samples_file");
  QLabel* problem_ = named(plain_label({}, "alert"), "inputs_problem");
  QDialogButtonBox* buttons_ = new QDialogButtonBox(QDialogButtonBox::Ok | QDialogButtonBox::Cancel);
};

}  // namespace

void ask_for_inputs(QWidget* parent, const ModelInfo& model, const std::vector<DynamicAxis>& axes,
                    const ModelOptions& options, std::function<void(const ModelOptions&)> then) {
  auto* dialog = new InputsDialog(parent, model, axes, options);
  dialog->setAttribute(Qt::WA_DeleteOnClose);
  QObject::connect(dialog, &QDialog::accepted, dialog,
                   [dialog, proceed = std::move(then)] { proceed(dialog->options()); });
  dialog->open();
}

}  // namespace spanlight::ui
