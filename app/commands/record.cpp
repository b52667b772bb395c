// `spanlight record`: writes PyTorch's own time by layer.
#include <algorithm>

#include "app/client.h"
#include "app/commands/commands.h"
#include "app/commands/output.h"
#include "app/python/torch_recorder.h"
#include "app/session/sessions.h"
#include "core/support/atomic_file.h"
#include "core/support/quantities.h"

namespace spanlight {
namespace {

/// By their own time, since every layer around a slow one is slower still.
std::string slowest_layers_table(const TorchRecord& record) {
  constexpr size_t kMostRows = 12;
  constexpr size_t kNumberColumns = 4;
  std::vector<TorchLayer> layers = record.layers;
  std::erase_if(layers, [](const TorchLayer& layer) { return layer.own_ms <= 0; });
  if (layers.empty()) return {};
  double total = record.own_ms;
  for (const TorchLayer& layer : layers) total += layer.own_ms;
  std::ranges::stable_sort(layers, std::greater(), &TorchLayer::own_ms);
  layers.resize(std::min(layers.size(), kMostRows));
  std::vector<std::vector<std::string>> rows{
      {"own ms", "share", "with sublayers", "calls", "slowest layers"}};
  for (const TorchLayer& layer : layers) {
    const std::string mark = layer.estimated ? "≈" : "";
    rows.push_back({mark + fixed(layer.own_ms, 3), share_text(layer.own_ms, total),
                    mark + fixed(layer.median_ms, 3), cat(layer.calls_ms.size()), layer.scope});
  }
  return table(rows, kNumberColumns) + '\n';
}

}  // namespace

std::string execute(const RecordCommand& command, const FileWatch& watch) {
  // It is opened first, since a recording may take minutes.
  AtomicFile file(command.request.output);
  const ProgressSink progress = client_progress();
  Sessions sessions(progress);
  const TorchRecord record = record_in_pytorch(command.request, sessions, [&](const std::string& line) {
    if (!line.starts_with("note: ")) progress ? progress(line, 0, 0) : tell(line);
  });
  watch.require_unchanged();
  for (const std::string& note : record.notes) tell("note: " + note);
  std::string text = record_file_text(record);
  file.write(text);
  file.commit();
  if (command.json) return text;
  return cat(slowest_layers_table(record), record_accounts(record), "\nmedian ", fixed(record.median_ms, 3),
             " ms of ", plural(std::ssize(record.runs_ms), "run"), " in ", record_title(record), '\n');
}

}  // namespace spanlight
