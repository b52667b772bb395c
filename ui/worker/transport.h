// A connection to one worker, wherever that runs.
#pragma once

#include <QObject>
#include <memory>
#include <string>

#include "core/protocol/messages.h"

namespace spanlight::ui {

/// Destroying it ends the worker and all that the worker started, and no signal follows. A slot may do so.
/// The signals come from the event loop, never from within the constructor or `send`.
class Transport : public QObject {
  Q_OBJECT

 public:
  /// `line` is one message, without its end. Where it cannot be delivered, `ended` follows.
  virtual void send(const std::string& line) = 0;

 signals:
  /// Decoded already, since a stage may be megabytes of JSON. The receiver may move from the reply.
  void received(const std::shared_ptr<spanlight::Reply>& reply);
  /// The last signal. `reason` is a sentence for the user.
  void ended(const std::string& reason);
};

}  // namespace spanlight::ui
