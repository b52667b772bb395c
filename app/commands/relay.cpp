#include "app/commands/relay.h"

#include <utility>

#include "app/descriptor.h"
#include "core/support/error.h"

namespace spanlight {
namespace {

/// An answer may be long, and only the window needs to decode it. A reply's kind follows its number.
bool is_progress(const std::string& line) {
  const size_t comma = line.find(',');
  return comma != std::string::npos && std::string_view(line).substr(comma).starts_with(R"(,"progress":)");
}

}  // namespace

void Relay::forward(Request request) {
  if (!worker_ || !worker_->is_usable())
    worker_.emplace(machine_, Audience{report_, [](const std::string& /*line*/) {}});
  try {
    exchange(std::move(request));
  } catch (const std::exception& error) {
    const std::string reason = worker_->with_local_paths(error.what());
    // A worker is kept where it can be, since a new one may have to wait in a queue.
    if (std::exchange(is_answer_due_, false) || !worker_->is_usable()) worker_.reset();
    fail(reason);
  }
}

void Relay::exchange(Request request) {
  std::visit(
      [this](auto& asked) {
        if constexpr (requires { asked.model; }) asked.model = worker_->send_files(asked.model);
      },
      request.body);
  auto* tensor = std::get_if<TensorRequest>(&request.body);
  const std::string saved_path = tensor != nullptr ? tensor->save_path : "";
  if (!saved_path.empty()) tensor->save_path = worker_->output_path(saved_path);
  is_answer_due_ = true;
  worker_->write_line(encode(request));
  std::string answer = await_answer();
  is_answer_due_ = false;
  if (!saved_path.empty() && std::holds_alternative<TensorReport>(decode_reply(answer).body))
    worker_->fetch_output(tensor->save_path, saved_path, {});
  write_all(descriptor_, worker_->with_local_paths(std::move(answer), /*is_json=*/true) + '\n');
}

std::string Relay::await_answer() {
  std::string line = worker_->read_line();
  for (; is_progress(line); line = worker_->read_line()) write_all(descriptor_, line + '\n');
  return line;
}

}  // namespace spanlight
