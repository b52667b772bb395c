#include "ui/state/recovery.h"

#include <QDir>
#include <QLockFile>
#include <QStandardPaths>
#include <QUuid>

#include "core/support/atomic_file.h"

namespace spanlight::ui {

RecoveryCopy::RecoveryCopy()
    : RecoveryCopy(folder() + '/' + QUuid::createUuid().toString(QUuid::Id128) + ".spanlight") {}

RecoveryCopy::RecoveryCopy(QString path)
    : path_(std::move(path)), lock_(std::make_unique<QLockFile>(path_ + ".lock")) {
  // A lock is stale when its process is gone, and never by age.
  lock_->setStaleLockTime(0);
}

RecoveryCopy::~RecoveryCopy() = default;

QString RecoveryCopy::folder() {
  return QStandardPaths::writableLocation(QStandardPaths::GenericStateLocation) + "/spanlight/unsaved";
}

std::unique_ptr<RecoveryCopy> RecoveryCopy::claim_abandoned() {
  for (const QFileInfo& file : QDir(folder()).entryInfoList({"*.spanlight"}, QDir::Files, QDir::Time)) {
    std::unique_ptr<RecoveryCopy> copy(new RecoveryCopy(file.filePath()));
    if (copy->lock_->tryLock()) return copy;
  }
  return nullptr;
}

void RecoveryCopy::write(const Workspace& workspace, const QString& saved_path) {
  QDir().mkpath(folder());
  if (!lock_->isLocked()) lock_->tryLock();
  if (saved_path.isEmpty()) {
    QFile::remove(note_path());
  } else {
    write_file(note_path().toStdString(), QFileInfo(saved_path).absoluteFilePath().toStdString());
  }
  write_workspace(workspace, path_.toStdString());
}

Workspace RecoveryCopy::read() const { return read_workspace(path_.toStdString()); }

QString RecoveryCopy::saved_path() const {
  QFile note(note_path());
  return note.open(QIODevice::ReadOnly) ? QString::fromUtf8(note.readAll()) : QString();
}

void RecoveryCopy::discard() {
  QFile::remove(path_);
  QFile::remove(note_path());
  lock_->unlock();
}

}  // namespace spanlight::ui
