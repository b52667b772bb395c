#include "app/python/exporter.h"

#include "app/python/helper_process.h"

namespace spanlight {

Exported export_model(const ExportRequest& request, const std::function<void(const std::string&)>& on_line) {
  std::vector<std::string> words{resolve_example(request.spec), "--output=" + request.output};
  words.insert(words.end(), request.arguments.begin(), request.arguments.end());
  auto [path, notes] = run_helper({request.python, "export.py", words, "Exporting", "exported"}, on_line);
  return {std::move(path), std::move(notes)};
}

}  // namespace spanlight
