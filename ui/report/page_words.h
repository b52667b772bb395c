// The texts of a page, each held once and without the folders of the user's machine.
#pragma once

#include <set>
#include <string>
#include <unordered_map>
#include <vector>

namespace spanlight::ui {

class PageWords {
 public:
  /// Any absolute path loses its folders. Those of `files` do so even where they are relative, or hold
  /// spaces.
  explicit PageWords(const std::set<std::string>& files);

  /// The text's position in `all`. The empty text has 0.
  int operator()(const std::string& text);
  /// For what the user wrote to be read.
  int verbatim(const std::string& text);
  const std::vector<std::string>& all() const { return texts_; }

 private:
  /// The longest first.
  std::vector<std::string> files_;
  std::vector<std::string> texts_;
  std::unordered_map<std::string, int> positions_;
};

}  // namespace spanlight::ui
