#include "ui/worker/worker_client.h"

#include <utility>

#include "core/support/text.h"
#include "ui/worker/transport.h"

namespace spanlight::ui {

WorkerClient::WorkerClient(TransportFactory make_transport) : make_transport_(std::move(make_transport)) {}
WorkerClient::~WorkerClient() = default;

void WorkerClient::start() {
  if (transport_) return;
  transport_ = make_transport_(machine_);
  has_hello_ = false;
  last_answered_ = last_number_;
  QObject::connect(
      transport_.get(), &Transport::received, transport_.get(),
      [this](const std::shared_ptr<Reply>& reply) { has_hello_ ? deliver(*reply) : take_hello(*reply); });
  QObject::connect(transport_.get(), &Transport::ended, transport_.get(),
                   [this](const std::string& reason) { fail_pending(reason); });
}

/// A request does not wait for the Hello, which a worker too old to send one would leave waiting for ever.
void WorkerClient::send(AnyRequest request, Handler handler) {
  start();
  handlers_[++last_number_] = std::move(handler);
  transport_->send(encode(Request{last_number_, std::move(request), file_digests_}));
}

void WorkerClient::stop() {
  handlers_.clear();
  transport_.reset();
}

void WorkerClient::move_to(WorkerMachine machine) {
  stop();
  machine_ = std::move(machine);
}

void WorkerClient::take_hello(const Reply& reply) {
  const auto* hello = std::get_if<Hello>(&reply.body);
  if (hello != nullptr && hello->protocol == kProtocolVersion) {
    has_hello_ = true;
    backends_ = hello->backends;
    return;
  }
  const std::string theirs =
      hello != nullptr ? cat("is Spanlight ", hello->version, " and speaks protocol ", hello->protocol)
                       : "did not say which protocol it speaks";
  fail_pending(cat("The worker ", theirs, ", but this window speaks protocol ", kProtocolVersion,
                   ". Use the same version of Spanlight for both."));
}

void WorkerClient::deliver(Reply& reply) {
  // Nobody can tell which request such a reply stands for, so waiting on could be for ever.
  if (reply.number != last_answered_ + 1) {
    const auto* failure = std::get_if<Failure>(&reply.body);
    return fail_pending(
        cat("The worker's reply belongs to no request", failure ? ": " + failure->message : "."));
  }
  const bool is_final = !std::holds_alternative<Progress>(reply.body);
  if (is_final) ++last_answered_;
  const auto found = handlers_.find(reply.number);
  if (found == handlers_.end()) return;
  const Handler handler = found->second;
  if (is_final) handlers_.erase(found);
  handler(reply.body);
}

void WorkerClient::fail_pending(const std::string& message) {
  // The message may belong to the transport.
  const Failure failure{message};
  const std::map<uint64_t, Handler> pending = std::exchange(handlers_, {});
  transport_.reset();
  for (const auto& [number, handler] : pending) {
    AnyReply reply = failure;
    handler(reply);
  }
}

}  // namespace spanlight::ui
