// Keeps a copy of unsaved work in the user's state folder, where it outlasts a crash.
#pragma once

#include <QString>
#include <memory>

#include "core/workspace/workspace.h"

class QLockFile;

namespace spanlight::ui {

/// One copy. It is locked while this object lives, so other windows leave it alone, and stays until
/// discarded.
class RecoveryCopy {
 public:
  /// A new one, of which nothing is written yet.
  RecoveryCopy();
  ~RecoveryCopy();
  /// The newest copy that no living window holds, or null.
  static std::unique_ptr<RecoveryCopy> claim_abandoned();
  static QString folder();

  /// Both throw where they cannot. `saved_path` is the workspace that the work belongs to, or empty.
  void write(const Workspace& workspace, const QString& saved_path);
  Workspace read() const;
  QString saved_path() const;
  void discard();

 private:
  explicit RecoveryCopy(QString path);

  /// The copy is an ordinary workspace, so what it belongs to is noted in a file beside it.
  QString note_path() const { return path_ + ".of"; }

  QString path_;
  std::unique_ptr<QLockFile> lock_;
};

}  // namespace spanlight::ui
