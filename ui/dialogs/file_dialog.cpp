#include <QAction>
#include <QFileDialog>
#include <QLineEdit>

#include "ui/dialogs/dialogs.h"
#include "ui/style/theme.h"

namespace spanlight::ui {

void ask_for_file(QWidget* parent, const FileQuestion& question, std::function<void(const QString&)> then) {
  auto* dialog = new QFileDialog(parent, question.title, question.start, question.filter);
  dialog->setAttribute(Qt::WA_DeleteOnClose);
  // A virtual environment's Python is a link that must stay one.
  dialog->setOption(QFileDialog::DontResolveSymlinks);
  dialog->setAcceptMode(question.is_output ? QFileDialog::AcceptSave : QFileDialog::AcceptOpen);
  dialog->setFileMode(question.is_output ? QFileDialog::AnyFile : QFileDialog::ExistingFile);
  if (question.is_output) dialog->setDefaultSuffix(QFileInfo(question.start).suffix());
  QObject::connect(dialog, &QDialog::accepted, dialog,
                   [dialog, proceed = std::move(then)] { proceed(dialog->selectedFiles().value(0)); });
  dialog->open();
}

QLineEdit* path_field(const QString& placeholder, const QString& filter, bool is_output) {
  auto* field = new QLineEdit;
  field->setPlaceholderText(placeholder);
  QAction* browse = field->addAction(icon("open"), QLineEdit::TrailingPosition);
  browse->setObjectName("path.browse");
  browse->setToolTip("Choose a file");
  QObject::connect(browse, &QAction::triggered, field, [=] {
    ask_for_file(field->window(), {"Choose a File", field->text(), filter, is_output},
                 [field](const QString& path) { field->setText(path); });
  });
  return field;
}

}  // namespace spanlight::ui
