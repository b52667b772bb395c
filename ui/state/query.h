// A request to the worker paired with its answer: the one way in which a view waits, fails and goes stale.
#pragma once

#include <QObject>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>

#include "ui/state/open_model.h"

namespace spanlight::ui {

/// The part of a Query that is the same for every request, since a template can have no signals.
class QueryBase : public QObject {
  Q_OBJECT

 public:
  /// A query is cancelled by Stop, and when the model is planned again.
  enum class State : uint8_t { Empty, Waiting, Answered, Failed, Cancelled };

  State state() const { return state_; }
  /// The worker's sentence where the query has failed, and otherwise empty.
  const std::string& failure() const { return failure_; }

 signals:
  /// The wait is over, in one of the last three states.
  void finished();

 protected:
  void set_state(State state, std::string failure = {}) {
    state_ = state;
    failure_ = std::move(failure);
  }

 private:
  State state_ = State::Empty;
  std::string failure_;
};

/// The worker has one of its requests at a time. Of those that are asked meanwhile only the last is sent, and
/// only its answer is kept, so that a quick hand queues no work.
///
/// A request with a `model` goes through the OpenModel, and its answer is cleared when that is replaced.
template <typename Asked>
class Query : public QueryBase {
  static constexpr bool kIsAboutModel = requires(const Asked& request) { request.model; };

 public:
  using Answer = Asked::Answer;
  using Channel = std::conditional_t<kIsAboutModel, OpenModel, Jobs>;

  explicit Query(Channel& channel) : channel_(channel) {
    if constexpr (kIsAboutModel) connect(&channel, &OpenModel::replaced, this, [this] { clear(); });
  }

  /// Null unless the state is Answered.
  const Answer* answer() const { return answer_ ? &*answer_ : nullptr; }

  /// Replaces any earlier request and its answer. While the model is being planned nothing can be asked about
  /// it: the query is left empty, and this is false.
  bool ask(Asked request, Job job) {
    clear();
    if constexpr (kIsAboutModel) {
      if (channel_.is_planning()) return false;
    }
    set_state(State::Waiting);
    next_.emplace(std::move(request), std::move(job));
    if (!is_with_worker_) send_next();
    return true;
  }

  /// Asks unless an answer is here or on its way.
  void ask_once(Asked request, Job job) {
    if (state() != State::Waiting && state() != State::Answered) ask(std::move(request), std::move(job));
  }

  /// Forgets the answer, even one that is still on its way.
  void clear() {
    set_state(State::Empty);
    answer_.reset();
    next_.reset();
  }

 private:
  void send_next() {
    auto [request, job] = *std::exchange(next_, std::nullopt);
    is_with_worker_ = true;
    channel_.ask(
        std::move(request), std::move(job), this,
        [this](Answer answer) { finish(State::Answered, std::move(answer), {}); },
        [this](const std::string& reason) {
          finish(reason.empty() ? State::Cancelled : State::Failed, std::nullopt, reason);
        });
  }

  void finish(State outcome, std::optional<Answer> answer, const std::string& reason) {
    is_with_worker_ = false;
    if (state() != State::Waiting) return;
    // After Stop, not even a later request may start the worker again.
    if (next_ && outcome != State::Cancelled) return send_next();
    next_.reset();
    answer_ = std::move(answer);
    set_state(outcome, reason);
    emit finished();
  }

  Channel& channel_;
  bool is_with_worker_ = false;
  std::optional<std::pair<Asked, Job>> next_;
  std::optional<Answer> answer_;
};

}  // namespace spanlight::ui
