#include <QCheckBox>
#include <QComboBox>
#include <QDialog>
#include <QDialogButtonBox>
#include <QDir>
#include <QFileDialog>
#include <QFormLayout>
#include <QLineEdit>
#include <QPlainTextEdit>
#include <QPushButton>
#include <QRegularExpression>
#include <array>
#include <limits>

#include "ui/dialogs/dialogs.h"
#include "ui/style/theme.h"
#include "ui/widgets/widgets.h"

namespace spanlight::ui {
namespace {

struct Source {
  const char* title;
  /// Empty for the user's own file.
  const char* prefix;
  const char* field;
  const char* example;
  bool takes_only_images = false;
};

constexpr std::array<Source, 4> kSources{{
    {"Python file", "", "Factory", "The function that returns the model"},
    {"torchvision", "torchvision", "Name", "such as resnet50", true},
    {"timm", "timm", "Name", "such as resnet18.a1_in1k", true},
    {"Hugging Face", "hf", "Name", "such as google-bert/bert-base-uncased"},
}};

constexpr int kTextsHeight = 68;
/// Many pasted sentences must not push the buttons off the screen.
constexpr qsizetype kLongestCommand = 600;
constexpr const char* kPathSeparator = "; ";
constexpr const char* kImageFilter =
    "Images (*.jpg *.jpeg *.png *.webp *.bmp *.gif *.tif *.tiff *.avif);;All files (*)";
constexpr const char* kSoundFilter = "Sounds (*.wav *.flac *.mp3 *.ogg *.opus *.aif *.aiff);;All files (*)";

QLineEdit* text_field(const QString& placeholder) {
  auto* field = new QLineEdit;
  field->setPlaceholderText(placeholder);
  return field;
}

/// A field for several paths, with a button that opens a file dialog.
QLineEdit* paths_field(const QString& placeholder, const QString& filter) {
  QLineEdit* field = text_field(placeholder);
  QAction* browse = field->addAction(icon("open"), QLineEdit::TrailingPosition);
  browse->setToolTip("Choose one file or several");
  QObject::connect(browse, &QAction::triggered, field, [=] {
    auto* dialog = new QFileDialog(field->window(), "Choose Files", {}, filter);
    dialog->setAttribute(Qt::WA_DeleteOnClose);
    dialog->setFileMode(QFileDialog::ExistingFiles);
    QObject::connect(dialog, &QDialog::accepted, field,
                     [=] { field->setText(dialog->selectedFiles().join(kPathSeparator)); });
    dialog->open();
  });
  field->setMaxLength(std::numeric_limits<int>::max());
  return field;
}

QStringList paths_in(const QLineEdit& field) {
  return QFileInfo::exists(field.text()) ? QStringList{field.text()} : field.text().split(kPathSeparator);
}

/// The file that is offered never overwrites one.
QString unused_path(const QString& stem) {
  QString name = stem + ".pt2";
  for (int copy = 2; QDir().exists(name); ++copy) name = stem + '-' + QString::number(copy) + ".pt2";
  return QDir().absoluteFilePath(name);
}

QString shell_word(const std::string& word) {
  static const QRegularExpression harmless(R"(^[\w@%+=:,./-]+$)");
  QString text = to_qt(word);
  return harmless.match(text).hasMatch() ? text : '\'' + text.replace('\'', "'\\''") + '\'';
}

QString command_of(const ExportRequest& request) {
  QStringList words{"spanlight export", shell_word(request.spec), "-o", shell_word(request.output)};
  if (!request.python.empty()) words << "--python" << shell_word(request.python);
  for (const std::string& argument : request.arguments) words << shell_word(argument);
  return words.join(' ');
}

class ImportDialog final : public QDialog {
 public:
  ImportDialog(QWidget* parent, const QString& weights) : QDialog(parent) {
    setObjectName("import_dialog");
    setWindowTitle("Import a Model");
    setMinimumWidth(600);
    for (const Source& source : kSources) source_->addItem(source.title);
    dtype_->addItems({"as the model has it", "float32", "float16", "bfloat16", "float64"});
    weights_->setText(weights);
    command_->setObjectName("command");
    command_->setFont(code_font(11));
    command_->setWordWrap(true);
    command_->setTextInteractionFlags(Qt::TextSelectableByMouse);
    buttons_->button(QDialogButtonBox::Ok)->setText("Import");
    texts_->setPlaceholderText("A real input for the model's tokenizer. Each line is a sample");
    texts_->setTabChangesFocus(true);
    texts_->setFixedHeight(kTextsHeight);
    lay_out();
    connect(texts_, &QPlainTextEdit::textChanged, this, &ImportDialog::refresh);
    for (QLineEdit* field : {file_, name_, weights_, text_file_, images_, sounds_, shapes_, dynamic_, decode_,
                             python_, output_}) {
      connect(field, &QLineEdit::textChanged, this, &ImportDialog::refresh);
    }
    for (QComboBox* choice : {source_, dtype_})
      connect(choice, &QComboBox::currentIndexChanged, this, &ImportDialog::refresh);
    connect(draft_, &QCheckBox::toggled, this, &ImportDialog::refresh);
    connect(buttons_, &QDialogButtonBox::accepted, this, &QDialog::accept);
    connect(buttons_, &QDialogButtonBox::rejected, this, &QDialog::reject);
    refresh();
  }

  ExportRequest request() const {
    const QString output = output_->text().isEmpty() ? output_->placeholderText() : output_->text();
    ExportRequest request{
        .spec =
            ((is_own_file() ? file_->text() : source().prefix) + ':' + name_->text().trimmed()).toStdString(),
        .output = QDir().absoluteFilePath(output).toStdString(),
        .python = python_->text().toStdString()};
    const auto add = [&](const char* option, const QString& value) {
      if (!value.isEmpty()) request.arguments.insert(request.arguments.end(), {option, value.toStdString()});
    };
    add("--weights", weights_->text());
    add("--dtype", dtype_->currentIndex() > 0 ? dtype_->currentText() : QString());
    // With `=`, since a text may begin with a dash.
    for (const QString& text : texts_->toPlainText().split('\n')) {
      if (takes_all_kinds() && !text.trimmed().isEmpty())
        request.arguments.push_back("--text=" + text.toStdString());
    }
    if (takes_all_kinds()) add("--texts", text_file_->text());
    for (const QString& path : paths_in(*images_)) add("--image", path);
    for (const QString& path : takes_all_kinds() ? paths_in(*sounds_) : QStringList()) add("--audio", path);
    for (const QString& shape : shapes_->text().split(' ')) add("--shape", shape);
    for (const QString& axis : dynamic_->text().split(' ')) add("--dynamic", axis);
    add("--decode", decode_->text().trimmed());
    if (draft_->isChecked()) request.arguments.emplace_back("--draft");
    return request;
  }

 private:
  const Source& source() const { return kSources.at(source_->currentIndex()); }
  bool is_own_file() const { return source_->currentIndex() == 0; }
  bool takes_all_kinds() const { return !source().takes_only_images; }

  void lay_out() {
    form_->setContentsMargins(18, 18, 18, 14);
    form_->setSpacing(9);
    const std::initializer_list<std::pair<const char*, QWidget*>> rows{{"From", source_},
                                                                       {"File", file_},
                                                                       {"Name", name_},
                                                                       {"Weights", weights_},
                                                                       {"Text", texts_},
                                                                       {"Texts from", text_file_},
                                                                       {"Images", images_},
                                                                       {"Sounds", sounds_},
                                                                       {"Dtype", dtype_},
                                                                       {"Shapes", shapes_},
                                                                       {"Dynamic axes", dynamic_},
                                                                       {"Decode after", decode_},
                                                                       {"Draft", draft_},
                                                                       {"Python", python_},
                                                                       {"Save as", output_}};
    for (const auto& [label, field] : rows) {
      field->setObjectName(label);
      form_->addRow(label, field);
    }
    form_->addRow(command_);
    form_->addRow(buttons_);
  }

  void refresh() {
    form_->setRowVisible(file_, is_own_file());
    for (QWidget* field : std::initializer_list<QWidget*>{texts_, text_file_, sounds_})
      form_->setRowVisible(field, takes_all_kinds());
    static_cast<QLabel*>(form_->labelForField(name_))->setText(source().field);
    name_->setPlaceholderText(source().example);
    const QString stem = name_->text().trimmed().section('/', -1);
    output_->setPlaceholderText(unused_path(stem.isEmpty() ? "model" : stem));
    const bool is_complete = !stem.isEmpty() && !(is_own_file() && file_->text().isEmpty());
    buttons_->button(QDialogButtonBox::Ok)->setEnabled(is_complete);
    const QString command =
        is_complete ? command_of(request()) : "The same as: spanlight export SPEC -o FILE";
    command_->setText(command.size() > kLongestCommand ? command.left(kLongestCommand) + "…" : command);
  }

  QFormLayout* form_ = new QFormLayout(this);
  QComboBox* source_ = new QComboBox;
  QLineEdit* file_ = path_field("model.py", "Python files (*.py)");
  QLineEdit* name_ = new QLineEdit;
  QLineEdit* weights_ =
      path_field("A state_dict, checkpoint or safetensors file, or: random", "All files (*)");
  QPlainTextEdit* texts_ = new QPlainTextEdit;
  QLineEdit* text_file_ = path_field("A file with a text on each line", "All files (*)");
  QLineEdit* images_ = paths_field("Real images, or a folder of them", kImageFilter);
  QLineEdit* sounds_ = paths_field("Real sounds, or a folder of them", kSoundFilter);
  QComboBox* dtype_ = new QComboBox;
  QLineEdit* shapes_ = text_field("such as x=1x3x224x224 mask=1x128:int64");
  QLineEdit* dynamic_ = text_field("such as input_ids:1 attention_mask:1");
  QLineEdit* decode_ = text_field("A number of tokens, to export one decoding step");
  QCheckBox* draft_ = new QCheckBox("At a branch on a tensor, keep the path that the sample takes");
  QLineEdit* python_ = path_field("The one beside Spanlight", "All files (*)");
  QLineEdit* output_ = path_field({}, "Exported programs (*.pt2)", true);
  QLabel* command_ = plain_label({}, "quiet");
  QDialogButtonBox* buttons_ = new QDialogButtonBox(QDialogButtonBox::Ok | QDialogButtonBox::Cancel);
};

}  // namespace

void ask_for_import(QWidget* parent, const QString& weights, std::function<void(const ExportRequest&)> then) {
  auto* dialog = new ImportDialog(parent, weights);
  dialog->setAttribute(Qt::WA_DeleteOnClose);
  QObject::connect(dialog, &QDialog::accepted, dialog,
                   [dialog, proceed = std::move(then)] { proceed(dialog->request()); });
  dialog->open();
}

}  // namespace spanlight::ui
