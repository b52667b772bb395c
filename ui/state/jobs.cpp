#include "ui/state/jobs.h"

#include <algorithm>
#include <utility>

namespace spanlight::ui {

Jobs::Jobs(TransportFactory make_transport, Feedback& feedback)
    : worker_(std::move(make_transport)), feedback_(feedback) {}

void Jobs::send(AnyRequest request, const QObject* asker, Pending pending) {
  if (pending.job.is_long) feedback_.dismiss_failure();
  if (!worker_.is_busy()) activity_ = {pending.job.activity};
  const std::optional<Failure> refusal = pending.precondition ? pending.precondition() : std::nullopt;
  const uint64_t number = ++last_number_;
  pending.asker = asker;
  pending_[number] = std::move(pending);
  if (refusal) {
    const auto refuse = [this, number, refusal] {
      AnyReply reply = *refusal;
      take_reply(number, reply);
    };
    QMetaObject::invokeMethod(this, refuse, Qt::QueuedConnection);
    return;
  }
  worker_.send(std::move(request), [this, number](AnyReply& reply) { take_reply(number, reply); });
  emit activity_changed();
}

void Jobs::take_reply(uint64_t number, AnyReply& reply) {
  const auto found = pending_.find(number);
  if (found == pending_.end()) return;
  if (auto* progress = std::get_if<Progress>(&reply)) {
    activity_ = std::move(*progress);
    emit activity_changed();
    return;
  }
  const Pending done = std::move(found->second);
  pending_.erase(found);
  if (!pending_.empty()) activity_ = {pending_.begin()->second.job.activity};
  if (auto refusal = done.precondition ? done.precondition() : std::nullopt) reply = *std::move(refusal);
  if (done.asker && !done.take(reply)) {
    const auto* failure = std::get_if<Failure>(&reply);
    const std::string reason = failure != nullptr ? failure->message : "The worker's reply made no sense.";
    if (done.on_failure) done.on_failure(reason);
    if (!done.job.action.empty())
      feedback_.report_failure(QString::fromStdString("Could not " + done.job.action),
                               QString::fromStdString(reason));
  }
  emit finished();
  emit activity_changed();
}

bool Jobs::has_long_job() const {
  return std::ranges::any_of(pending_, [](const auto& entry) { return entry.second.job.is_long; });
}

void Jobs::cancel_all(bool ends_worker) {
  ends_worker ? worker_.stop() : worker_.forget();
  for (const auto& [number, cancelled] : std::exchange(pending_, {})) {
    if (cancelled.asker && cancelled.on_failure) cancelled.on_failure({});
  }
}

void Jobs::move_to(const WorkerMachine& machine) {
  if (machine == worker_.machine()) return;
  worker_.move_to(machine);
  cancel_all(false);
  emit machine_changed();
  emit activity_changed();
}

void Jobs::stop() {
  cancel_all(true);
  emit stopped();
  emit activity_changed();
}

}  // namespace spanlight::ui
