#include "importer/formats/python_stack.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>
#include <string>
#include <vector>

namespace spanlight::formats {
namespace {

constexpr size_t kNowhere = std::string_view::npos;

struct Frame {
  std::string_view file;
  int line = 0;
  std::string_view code;
};

std::string_view take_line(std::string_view& text) {
  const size_t end = std::min(text.find('\n'), text.size());
  const std::string_view line = text.substr(0, end);
  text.remove_prefix(std::min(end + 1, text.size()));
  return trimmed(line);
}

int leading_number(std::string_view text) {
  int number = 0;
  std::from_chars(text.begin(), text.end(), number);
  return number;
}

std::optional<Frame> parse_traced_frame(std::string_view line) {
  const size_t close = line.rfind("): ");
  const size_t open = close == kNowhere ? kNowhere : line.rfind('(', close);
  const int number = open == kNowhere ? 0 : leading_number(line.substr(open + 1));
  if (number <= 0) return std::nullopt;
  return Frame{line.substr(0, open), number};
}

bool lies_in(std::string_view file, std::string_view folder) {
  std::string path = "/" + std::string(file);
  std::ranges::replace(path, '\\', '/');
  return path.find(folder) != std::string::npos;
}

/// Code that FX or the import system made up. A line typed at a prompt is the user's.
bool is_generated(std::string_view file) {
  return file.starts_with("<eval_with_key") || file.starts_with("<frozen");
}

/// `frames` run from the inside out.
SourceLine choose(const std::vector<Frame>& frames) {
  auto chosen = std::ranges::find_if(
      frames, [](const Frame& frame) { return !is_generated(frame.file) && !is_torch_file(frame.file); });
  if (chosen == frames.end()) {
    chosen = std::ranges::find_if(frames, [](const Frame& frame) { return lies_in(frame.file, "/nn/"); });
  }
  if (chosen == frames.end()) return {};
  return {std::string(chosen->file), chosen->line, std::string(chosen->code)};
}

}  // namespace

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view kSpace = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(kSpace), text.size()));
  return text.substr(0, text.find_last_not_of(kSpace) + 1);
}

bool is_trace(std::string_view line) { return parse_traced_frame(line).has_value(); }

bool is_torch_file(std::string_view file) {
  // A user's own folder may be called `torch` too, so that name alone does not decide.
  constexpr std::array kFolders = {"-packages/torch/", "/torch/nn/",          "/torch/_",
                                   "/torch/fx/",       "/torch/ao/",          "/torch/jit/",
                                   "/torch/export/",   "/torch/functional.py"};
  return file.find("torch") != kNowhere &&
         std::ranges::any_of(kFolders, [file](const char* folder) { return lies_in(file, folder); });
}

SourceLine line_of_traceback(std::string_view traceback) {
  constexpr std::string_view kBeforeFile = "File \"";
  constexpr std::string_view kBeforeLine = "\", line ";
  std::vector<Frame> frames;
  while (!traceback.empty()) {
    const std::string_view line = take_line(traceback);
    const size_t end = line.find(kBeforeLine, kBeforeFile.size());
    if (line.starts_with(kBeforeFile) && end != kNowhere) {
      frames.push_back({line.substr(kBeforeFile.size(), end - kBeforeFile.size()),
                        leading_number(line.substr(end + kBeforeLine.size()))});
    } else if (!frames.empty() && frames.back().code.empty()) {
      frames.back().code = line;
    }
  }
  std::ranges::reverse(frames);
  return choose(frames);
}

SourceLine line_of_trace(std::string_view frames) {
  std::vector<Frame> parsed;
  while (!frames.empty()) {
    const std::optional<Frame> frame = parse_traced_frame(take_line(frames));
    // Beyond the tracer lies the script that called it, which is no part of the model.
    if (frame && lies_in(frame->file, "/jit/_trace.py")) break;
    if (frame) parsed.push_back(*frame);
  }
  return choose(parsed);
}

}  // namespace spanlight::formats
