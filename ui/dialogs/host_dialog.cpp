#include <QComboBox>
#include <QDialog>
#include <QDialogButtonBox>
#include <QDir>
#include <QFormLayout>
#include <QInputDialog>
#include <QLineEdit>
#include <QPushButton>
#include <QRegularExpression>

#include "core/support/error.h"
#include "ui/dialogs/dialogs.h"
#include "ui/style/theme.h"
#include "ui/widgets/widgets.h"

namespace spanlight::ui {
namespace {

constexpr int kHostDialogWidth = 520;

/// The names that the user's ssh configuration gives, without its patterns.
QStringList configured_hosts() {
  QFile file(QDir::home().filePath(".ssh/config"));
  if (!file.open(QIODevice::ReadOnly)) return {};
  const QRegularExpression entry(R"(^[ \t]*host[ \t=]+([^#\n]*))", QRegularExpression::CaseInsensitiveOption |
                                                                       QRegularExpression::MultilineOption);
  QStringList hosts;
  for (const QRegularExpressionMatch& match : entry.globalMatch(QString::fromUtf8(file.readAll())))
    hosts << match.captured(1).simplified().split(' ', Qt::SkipEmptyParts);
  hosts.removeIf([](const QString& name) { return name.contains(QRegularExpression("[*?!]")); });
  hosts.removeDuplicates();
  return hosts;
}

class HostDialog final : public QDialog {
 public:
  HostDialog(QWidget* parent, const WorkerMachine& start) : QDialog(parent) {
    setWindowTitle("Run on Another Host");
    setMinimumWidth(kHostDialogWidth);
    host_->setEditable(true);
    host_->addItems(configured_hosts());
    host_->setEditText(to_qt(start.host));
    host_->lineEdit()->setPlaceholderText("user@host, or a name from your ssh configuration");
    launcher_->setText(to_qt(start.launcher));
    launcher_->setPlaceholderText("Optional: srun --gres=gpu:1, or kubectl exec -i POD --");
    QLabel* explanation = plain_label(
        "Your own ssh logs in, with its configuration and agent. The worker and the model are copied there "
        "once. A launcher alone is started on this machine.",
        "quiet");
    for (QLabel* label : {explanation, problem_}) label->setWordWrap(true);
    buttons_->button(QDialogButtonBox::Ok)->setText("Connect");

    auto* form = new QFormLayout(this);
    form->setContentsMargins(18, 18, 18, 14);
    form->setSpacing(9);
    form->addRow("Host", host_);
    form->addRow("Launcher", launcher_);
    form->addRow(explanation);
    form->addRow(problem_);
    form->addRow(buttons_);
    connect(host_, &QComboBox::editTextChanged, this, &HostDialog::refresh);
    connect(launcher_, &QLineEdit::textChanged, this, &HostDialog::refresh);
    connect(buttons_, &QDialogButtonBox::accepted, this, &QDialog::accept);
    connect(buttons_, &QDialogButtonBox::rejected, this, &QDialog::reject);
    refresh();
  }

  /// Throws where a field is wrong.
  WorkerMachine machine() const {
    return {parse_host(host_->currentText().trimmed().toStdString()),
            parse_launcher(launcher_->text().trimmed().toStdString())};
  }

 private:
  void refresh() {
    bool is_complete = false;
    try {
      is_complete = !machine().is_local();
      problem_->clear();
    } catch (const Error& error) {
      problem_->setText(error.what());
    }
    buttons_->button(QDialogButtonBox::Ok)->setEnabled(is_complete);
  }

  QComboBox* host_ = named(new QComboBox, "host_name");
  QLineEdit* launcher_ = named(new QLineEdit, "launcher");
  QLabel* problem_ = named(plain_label({}, "alert"), "host_problem");
  QDialogButtonBox* buttons_ = new QDialogButtonBox(QDialogButtonBox::Ok | QDialogButtonBox::Cancel);
};

}  // namespace

void ask_for_machine(QWidget* parent, const WorkerMachine& start,
                     std::function<void(const WorkerMachine&)> then) {
  auto* dialog = new HostDialog(parent, start);
  dialog->setAttribute(Qt::WA_DeleteOnClose);
  QObject::connect(dialog, &QDialog::accepted, dialog,
                   [dialog, proceed = std::move(then)] { proceed(dialog->machine()); });
  dialog->open();
}

void ask_for_host_path(QWidget* parent, const WorkerMachine& machine,
                       std::function<void(const QString&)> then) {
  auto* dialog = named(new QInputDialog(parent), "host_path");
  dialog->setAttribute(Qt::WA_DeleteOnClose);
  dialog->setWindowTitle("Open on the Host");
  dialog->setLabelText(to_qt(cat("The model's path on ", machine.name(), ", such as ~/models/net.pt2")));
  dialog->findChild<QLabel*>()->setTextFormat(Qt::PlainText);
  dialog->setOkButtonText("Open");
  dialog->resize(kHostDialogWidth, dialog->sizeHint().height());
  QObject::connect(dialog, &QDialog::accepted, dialog, [dialog, proceed = std::move(then)] {
    const std::string path = dialog->textValue().trimmed().toStdString();
    if (!path.empty()) proceed(to_qt(is_host_path(path) ? path : cat(kHostPrefix, path)));
  });
  dialog->open();
}

}  // namespace spanlight::ui
