#include "ui/dialogs/record_dialog.h"

#include <QCheckBox>
#include <QComboBox>
#include <QDialog>
#include <QDialogButtonBox>
#include <QDir>
#include <QFormLayout>
#include <QLineEdit>
#include <QPushButton>

#include "core/support/error.h"
#include "ui/dialogs/dialogs.h"
#include "ui/style/theme.h"
#include "ui/widgets/widgets.h"

namespace spanlight::ui {
namespace {

class RecordDialog final : public QDialog {
 public:
  RecordDialog(QWidget* parent, const RecordRequest& start) : QDialog(parent), start_(start) {
    setObjectName("record_dialog");
    setWindowTitle("Record in PyTorch");
    setMinimumWidth(600);
    const WorkerMachine machine = machine_of(start.model);
    spec_->setPlaceholderText("The open file. For the module itself: net.py:build, hf:NAME, timm:NAME…");
    spec_->setText(to_qt(machine.is_local() ? start.spec : ""));
    device_->setEditable(true);
    device_->addItems({"cpu", "cuda:0"});
    device_->setEditText(start.model.device.is_host() ? "cpu" : to_qt(to_string(start.model.device)));
    compile_->setChecked(start.compile);
    python_->setText(to_qt(start.python));
    if (!machine.is_local()) python_->setPlaceholderText(to_qt("python3 on " + machine.name()));
    output_->setPlaceholderText(to_qt(start.output));
    QLabel* explanation = plain_label(
        "Your PyTorch runs the model on the same inputs. Loading a file there can run code that it holds.",
        "quiet");
    for (QLabel* label : {explanation, problem_}) label->setWordWrap(true);
    buttons_->button(QDialogButtonBox::Ok)->setText("Record");

    auto* form = new QFormLayout(this);
    form->setContentsMargins(18, 18, 18, 14);
    form->setSpacing(9);
    form->addRow("Model", spec_);
    form->setRowVisible(spec_, machine.is_local());
    form->addRow("Device", device_);
    form->addRow("Compile", compile_);
    form->addRow("Python", python_);
    form->addRow("Save as", output_);
    form->addRow(explanation);
    form->addRow(problem_);
    form->addRow(buttons_);
    connect(spec_, &QLineEdit::textChanged, this, &RecordDialog::refresh);
    connect(device_, &QComboBox::editTextChanged, this, &RecordDialog::refresh);
    connect(buttons_, &QDialogButtonBox::accepted, this, &QDialog::accept);
    connect(buttons_, &QDialogButtonBox::rejected, this, &QDialog::reject);
    refresh();
  }

  /// Throws where a field is wrong.
  RecordRequest request() const {
    RecordRequest request = start_;
    request.spec = spec_->text().trimmed().toStdString();
    require(request.spec.empty() || is_spec(request.spec),
            "The model is file.py:factory, torchvision:NAME, timm:NAME or hf:NAME.");
    request.model.device = parse_device(device_->currentText().trimmed().toStdString());
    request.compile = compile_->isChecked();
    request.python = python_->text().toStdString();
    if (!output_->text().isEmpty()) request.output = QDir().absoluteFilePath(output_->text()).toStdString();
    return request;
  }

 private:
  void refresh() {
    problem_->clear();
    try {
      request();
    } catch (const Error& error) {
      problem_->setText(error.what());
    }
    buttons_->button(QDialogButtonBox::Ok)->setEnabled(problem_->text().isEmpty());
  }

  RecordRequest start_;
  QLineEdit* spec_ = named(new QLineEdit, "record_spec");
  QComboBox* device_ = named(new QComboBox, "record_device");
  QCheckBox* compile_ =
      named(new QCheckBox("Through torch.compile, which may take minutes"), "record_compile");
  QLineEdit* python_ = named(path_field("The one beside Spanlight", "All files (*)"), "record_python");
  QLineEdit* output_ = named(path_field({}, "Records (*.json)", true), "record_output");
  QLabel* problem_ = named(plain_label({}, "alert"), "record_problem");
  QDialogButtonBox* buttons_ = new QDialogButtonBox(QDialogButtonBox::Ok | QDialogButtonBox::Cancel);
};

}  // namespace

void ask_for_recording(QWidget* parent, const RecordRequest& start,
                       std::function<void(const RecordRequest&)> then) {
  auto* dialog = new RecordDialog(parent, start);
  dialog->setAttribute(Qt::WA_DeleteOnClose);
  QObject::connect(dialog, &QDialog::accepted, dialog,
                   [dialog, proceed = std::move(then)] { proceed(dialog->request()); });
  dialog->open();
}

}  // namespace spanlight::ui
