#include "ui/report/page_words.h"

#include <algorithm>
#include <string_view>

#include "core/options/worker_machine.h"
#include "ui/logic/wording.h"

namespace spanlight::ui {
namespace {

constexpr std::string_view kQuotes = "\"'`";
constexpr std::string_view kAroundPaths = " \t\n\"'`()[]{}<>=,;";

/// `/data/a`, `~/a`, `../a`, `C:\a` and `host:/a`, but not `GB/s`, `a / b` or `a // 2`.
bool starts_path(std::string_view text) {
  if (text.starts_with(kHostPrefix)) text.remove_prefix(kHostPrefix.size());
  if (text.starts_with("file:")) text.remove_prefix(std::string_view("file:").size());
  if (text.starts_with('/')) {
    const size_t name = text.find_first_not_of('/');
    return name != std::string::npos && text[name] != ' ' && text.find('/', name) != std::string::npos;
  }
  return text.starts_with("~/") || text.starts_with("./") || text.starts_with("../") ||
         (text.size() > 2 && text.substr(1).starts_with(":\\"));
}

/// A path in quotes runs to the closing one, and any other to the end of its word.
std::string without_folders(const std::string& text) {
  std::string kept;
  for (size_t start = 0; start < text.size();) {
    const size_t word_end = std::min(text.find_first_of(kAroundPaths, start), text.size());
    const bool is_quoted = start > 0 && kQuotes.find(text[start - 1]) != std::string_view::npos;
    const size_t quote = is_quoted ? text.find(text[start - 1], start) : std::string::npos;
    const std::string path = text.substr(start, (quote != std::string::npos ? quote : word_end) - start);
    const bool divides = start > 0 && (text[start - 1] == ')' || text[start - 1] == ']');
    const bool is_path = starts_path(path) && !divides;
    const size_t end = is_path ? start + path.size() : word_end;
    kept += is_path ? base_name(path) : text.substr(start, end - start);
    kept += text.substr(end, 1);
    start = end + 1;
  }
  return kept;
}

}  // namespace

PageWords::PageWords(const std::set<std::string>& files) {
  for (const std::string& file : files) {
    if (base_name(file) != file) files_.push_back(file);
  }
  std::ranges::sort(files_, std::greater(), &std::string::size);
  verbatim("");
}

int PageWords::operator()(const std::string& text) {
  if (text.find_first_of("/\\") == std::string::npos) return verbatim(text);
  std::string shortened = text;
  for (const std::string& file : files_) {
    for (size_t at = 0; (at = shortened.find(file, at)) != std::string::npos;)
      shortened.replace(at, file.size(), base_name(file));
  }
  return verbatim(without_folders(shortened));
}

int PageWords::verbatim(const std::string& text) {
  const auto [known, is_new] = positions_.try_emplace(text, static_cast<int>(texts_.size()));
  if (is_new) texts_.push_back(text);
  return known->second;
}

}  // namespace spanlight::ui
