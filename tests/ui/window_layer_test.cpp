// Following a layer down: its Python, its kernels, and what the passes did to it.
#include <QtTest/qtestkeyboard.h>

#include <QAction>
#include <QComboBox>
#include <QFile>
#include <QListWidget>
#include <QTabBar>
#include <QTemporaryDir>
#include <QTextBlock>
#include <QTreeWidget>

#include "tests/support/paths.h"
#include "tests/ui/test_model.h"
#include "tests/ui/window_driver.h"
#include "ui/panels/code_view.h"
#include "ui/panels/diff_view.h"
#include "ui/state/document.h"
#include "ui/style/theme.h"

namespace spanlight::ui {
namespace {

std::string line_at_cursor(const CodeView& view) { return view.textCursor().block().text().toStdString(); }

/// Each coloured word, with a letter for its colour in the order of first use.
std::string coloured_words(Language language, const QString& line, bool is_in_text = false) {
  QList<QColor> inks;
  QStringList words;
  for (const QTextLayout::FormatRange& range : syntax_colours(language, line, is_in_text)) {
    const QColor ink = range.format.foreground().color();
    if (!inks.contains(ink)) inks << ink;
    words << line.mid(range.start, range.length).trimmed() + '/' +
                 QChar('a' + static_cast<int>(inks.indexOf(ink)));
  }
  return words.join(' ').toStdString();
}

TEST(Syntax, TellsTheWordsOfEachLanguageApart) {
  EXPECT_EQ(coloured_words(Language::Python, "return self.fc(x, 2, 'if') # not"),
            "return/a self/b fc/c 2/d 'if'/e # not/f");
  EXPECT_EQ(coloured_words(Language::Python, R"(if so""" or 1)", true), R"(if so"""/a or/b 1/c)");
  EXPECT_TRUE(leaves_text_open(Language::Python, R"(  """Begins)", false));
  EXPECT_FALSE(leaves_text_open(Language::Python, R"("""All in one."""")", false));
  EXPECT_EQ(coloured_words(Language::Ir, "%7 = relu(%5) : f32[1,8] on cpu:0 from a.b"),
            "%7 =/a relu/b f32[1,8]/c on cpu:0/a from/a a.b/d");
  EXPECT_EQ(coloured_words(Language::Llvm, "  %3 = fadd <8 x float> %1, %2 ; sum"),
            "fadd/a 8/b float/c ; sum/d");
  EXPECT_EQ(coloured_words(Language::Assembly, "\tvaddps\tymm1, [rax + 32] # spill"),
            "vaddps/a ymm1/b rax/b 32/c # spill/d");
  EXPECT_EQ(coloured_words(Language::OpenCl, "const float4 v1 = fma(a, b, 1.5f);"),
            "const/a float4/b fma/c 1.5f/d");
  EXPECT_EQ(coloured_words(Language::Ptx, "\tld.global.f32 %f1, [%rd2+4];"), "ld/a .f32/b 4/c");
}

TEST_F(Window, ThePythonViewShowsALayersLinesAndALineSelectsItsOps) {
  // The file that the fixture was made from may have been another checkout's.
  const QTemporaryDir folder;
  QFile::copy(to_qt(path_of("net.pt2")), folder.filePath("net.pt2"));
  QFile::copy(to_qt(test::source_dir() + "/tests/ui/window_models.py"), folder.filePath("window_models.py"));
  start(folder.filePath("net.pt2").toStdString());
  click_layer("blocks/2/norm");
  press("Ctrl+4");
  auto& code = part<CodeView>("python");
  EXPECT_EQ(line_at_cursor(code), "        y = self.act(self.norm(self.conv(x)))");
  EXPECT_TRUE(has(code.toPlainText().toStdString(), "class Block(nn.Module):"));
  EXPECT_EQ(code.look_of(code.current_line()).note.toStdString(), "1 of 18 ops");
  EXPECT_EQ(code.look_of(code.current_line()).background, theme().selected());

  QTest::keyClick(window->focusWidget(), Qt::Key_Down);
  press("Ctrl+1");
  settle();
  EXPECT_EQ(highlighted(graph()), "add relu");
  EXPECT_EQ(document().model.info()->origins.scope_path(document().selection.current().spans.front()),
            "blocks.2");
}

TEST_F(Window, ThePythonViewFallsBackOnTheStoredLinesAndTakesALocatedFile) {
  start("ghost.pt2");
  press("Ctrl+4");
  auto& code = part<CodeView>("python");
  EXPECT_TRUE(has(text_of("python_remark"), "The file is not here"));
  EXPECT_EQ(code.toPlainText().toStdString(), "y = x.relu()\n\nreturn y.sigmoid()");
  EXPECT_EQ(code.look_of(2).gutter.toStdString(), "5");

  click_button("Locate…");
  choose_file(to_qt(test::source_dir() + "/tests/ui/window_models.py"));
  EXPECT_TRUE(has(text_of("python_remark"), "The file has changed"));
  const QTemporaryDir folder;
  QFile::copy(to_qt(path_of("ghost.txt")), folder.filePath("ghost.py"));
  click_button("Locate…");
  choose_file(folder.filePath("ghost.py"));
  EXPECT_TRUE(has(code.toPlainText().toStdString(), "# A line that no op comes from."));
}

TEST_F(Window, TheKernelViewShowsEachFormOfTheSelectionsKernels) {
  start_with({.model = {.path = path_of("net.pt2"),
                        .placements = placements({"blocks.3=cuda:0", "blocks.4=opencl:0"})}});
  click_layer("blocks/1/norm");
  press("Ctrl+5");
  settle();
  auto& kernels = part<QComboBox>("kernel_choice");
  auto& forms = part<QTabBar>("kernel_forms");
  auto& code = part<CodeView>("kernel_code");
  const auto text = [&] { return code.toPlainText().toStdString(); };
  EXPECT_TRUE(has(kernels.currentText().toStdString(), "blocks.1.conv"));
  EXPECT_TRUE(has(text_of("kernel_facts"), "cpu:0 · native · conv2d + relu + add + relu"))
      << text_of("kernel_message");
  EXPECT_TRUE(text_of("kernel_target").starts_with("Target: "));
  EXPECT_TRUE(has(text(), "for "));
  click(forms, forms.tabRect(forms.count() - 2).center());
  EXPECT_TRUE(has(text(), "define "));
  click(forms, forms.tabRect(forms.count() - 1).center());
  EXPECT_TRUE(has(text(), ".globl"));
  code.viewport()->repaint();
  EXPECT_FALSE(code.document()->findBlockByNumber(1).layout()->formats().isEmpty());

  click_layer("blocks/3/conv");
  EXPECT_TRUE(has(text(), ".entry"));
  document().catalog.fetch();
  settle();
  const bool has_cuda = std::ranges::any_of(document().catalog.devices(), [](const DeviceStatus& device) {
    return device.name == "cuda:0" && device.available;
  });
  EXPECT_TRUE(text_of("kernel_target").starts_with(has_cuda ? "Target: sm_" : "Assumed target: sm_"))
      << text_of("kernel_target");
  click_layer("blocks/4/conv");
  EXPECT_TRUE(has(text(), "kernel "));
  const QTemporaryDir folder;
  part<QAction>("kernel.save_code").trigger();
  choose_file(folder.filePath("saved"));
  QFile saved(folder.filePath("saved.cl"));
  ASSERT_TRUE(saved.open(QIODevice::ReadOnly));
  EXPECT_EQ(saved.readAll().toStdString(), text() + '\n');

  press("Esc");
  settle();
  EXPECT_GE(kernels.count(), 9);
  QTest::keyClick(&kernels, Qt::Key_End);
  settle();
  EXPECT_TRUE(has(selected_rows(), "head"));
  EXPECT_TRUE(has(text_of("kernel_facts"), "matmul"));
}

TEST_F(Window, AFusedReductionsKernelIsNamedAfterItsAnchor) {
  start("summed.pt2");
  click_layer("0");
  press("Ctrl+5");
  settle();
  ASSERT_TRUE(has(text_of("kernel_facts"), "tanh + sum"));
  EXPECT_TRUE(part<QComboBox>("kernel_choice").currentText().endsWith("  ·  1"))
      << part<QComboBox>("kernel_choice").currentText().toStdString();
}

TEST_F(Window, ALongDiffIsShownAPageAtATime) {
  start("net.pt2");
  const auto chain = [](int length) {
    ModelMaker maker;
    Value value = maker.input("x");
    maker.span("aten::relu");
    for (int step = 0; step < length; ++step) value = maker.builder.op("relu", {value});
    const auto tree = maker.finish({value});
    return std::make_shared<const StageIndex>("chain", tree->stage().graph());
  };
  DiffView view(document().model, document().selection, document().appearance, nullptr);
  view.show();
  view.compare(chain(0), chain(1500));
  wait_until([&] { return !view.is_comparing(); });
  auto& code = *view.findChild<QPlainTextEdit*>();
  const auto note = [&](int row) { return static_cast<CodeView&>(code).look_of(row).note.toStdString(); };
  ASSERT_EQ(code.blockCount(), 1001);
  EXPECT_TRUE(has(note(1000), "502 more lines"));
  QTest::keyClick(&code, Qt::Key_End, Qt::ControlModifier);
  EXPECT_TRUE(has(note(0), "500 more lines"));
  EXPECT_TRUE(has(code.textCursor().block().text().toStdString(), "%1000 = relu(%999)"));
}

TEST_F(Window, AFoldedBatchNormLeadsToItsPassWhichCanBeTurnedOff) {
  start("net.pt2");
  click_layer("blocks/1/conv");
  EXPECT_EQ(text_of("fate"), "");
  click_layer("blocks/1/norm");
  EXPECT_TRUE(has(text_of("fate"), "folded into blocks.1.conv by fold_batch_norm"));
  click_button("Show the Pass");
  settle();
  wait_until([this] { return !part<DiffView>("diff_view").is_comparing(); });
  auto& passes = part<QTreeWidget>("passes");
  auto& diff = part<CodeView>("diff");
  QTreeWidgetItem& folding = *passes.currentItem();
  EXPECT_EQ(folding.text(0).toStdString(), "fold_batch_norm");
  EXPECT_TRUE(has(folding.text(1).toStdString(), " → "));
  EXPECT_TRUE(has(part<QListWidget>("story").item(0)->text().toStdString(), "folded into blocks.1.conv"));
  EXPECT_TRUE(has(line_at_cursor(diff), "= batch_norm("));
  EXPECT_TRUE(has(line_at_cursor(diff), "from blocks.1.norm"));
  EXPECT_EQ(diff.look_of(diff.current_line()).gutter.toStdString(), "−");
  ASSERT_TRUE(diff.find("from blocks.1.conv, blocks.1.norm"));
  EXPECT_EQ(diff.look_of(diff.current_line()).gutter.toStdString(), "+");
  EXPECT_FALSE(diff.toPlainText().contains("from head.weight"));

  click(*passes.viewport(), QPoint(10, passes.visualItemRect(&folding).center().y()));
  settle();
  EXPECT_EQ(document().model.options().disabled_passes, std::vector<std::string>{"fold_batch_norm"});
  EXPECT_EQ(folding.text(1).toStdString(), "turned off");
  EXPECT_EQ(passes.currentItem(), &folding);
  EXPECT_EQ(text_of("fate"), "");
  press("Ctrl+Z");
  settle();
  EXPECT_EQ(folding.checkState(0), Qt::Checked);
  EXPECT_NE(text_of("fate"), "");

  QTest::keyClick(&passes, Qt::Key_Down);
  settle();
  EXPECT_TRUE(has(text_of("pass_heading"), "deduplicate"));
  click_button("Show This Stage");
  settle();
  EXPECT_EQ(document().model.stage()->name(), "deduplicate");
}

}  // namespace
}  // namespace spanlight::ui
