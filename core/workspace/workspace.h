// The workspace file, which keeps what the user has set up around one model.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/analysis/torch_record.h"
#include "core/options/options.h"
#include "core/options/worker_machine.h"
#include "core/protocol/tune.h"
#include "core/runtime/profile.h"
#include "core/support/file_identity.h"
#include "core/workspace/layer_notes.h"

namespace spanlight {

/// The newest. A file is written in the oldest that holds all its options, so that an older Spanlight can
/// open it.
inline constexpr int kWorkspaceFormat = 4;
inline constexpr std::string_view kWorkspaceExtension = ".spanlight";
inline constexpr int64_t kMostWorkspaceBytes = int64_t{64} << 20U;
inline constexpr int kDeepestWorkspaceNesting = 32;

/// A profile that is kept to compare later ones with.
struct PinnedRun {
  std::string name;
  ModelOptions options;
  /// As `summarised` gives it: the times of layers by path, and no ids.
  RunReport report;
};

struct CallName {
  std::string scope;
  /// Position among the scope's calls.
  uint32_t index = 0;
  friend bool operator==(const CallName&, const CallName&) = default;
};

/// A selection by names, which hold when the model is read again.
struct NamedSelection {
  std::vector<std::string> scopes;
  std::vector<CallName> calls;
  /// Source names: `aten::conv2d_1`.
  std::vector<std::string> spans;
  friend bool operator==(const NamedSelection&, const NamedSelection&) = default;
};

struct Workspace {
  /// Paths are usable as they are; the file holds them relative to itself.
  ModelOptions options;
  /// Loading a library runs its code, so those that a file names are read into this list and never into
  /// `options`. Both lists are written.
  std::vector<std::string> unconfirmed_libraries;
  /// A host gets the model and a launcher is a command, so those that a file names are read into this as
  /// well. It is written where `options` have neither.
  WorkerMachine unconfirmed_machine;
  /// 0 uses every core.
  int threads = 0;
  SpanNaming naming;
  /// Empty for the window's own choice.
  std::string stage;
  std::string colour_by;
  std::optional<std::vector<std::string>> open_scopes;
  NamedSelection selection;
  std::vector<PinnedRun> pinned_runs;
  /// The last search for faster rules, which gives their reasons.
  std::optional<TuneReport> tuning;
  /// PyTorch's own time, which the window shows beside ours.
  std::optional<TorchRecord> torch_record;
  LayerNotes notes;
};

/// What its options read, and the libraries that wait for the user's word.
std::vector<NamedFile> files_named(const Workspace& workspace);

/// Judges by the file's first bytes. A damaged or newer workspace is one too.
bool is_workspace(const std::string& path);

/// `path` is where the text lies or will lie: it anchors relative paths, and errors name it.
Workspace parse_workspace(std::string_view text, const std::string& path);
std::string workspace_text(const Workspace& workspace, const std::string& path);

/// Neither looks at the model's file. A write that fails leaves the old workspace whole.
Workspace read_workspace(const std::string& path);
void write_workspace(const Workspace& workspace, const std::string& path);

}  // namespace spanlight
