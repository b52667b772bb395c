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

  /// Both throw where they cannot.
  void write(const Workspace& workspace);
  Workspace read() const;
  void discard();

 private:
  explicit RecoveryCopy(QString path);

  QString path_;
  std::unique_ptr<QLockFile> lock_;
};

}  // namespace spanlight::ui
