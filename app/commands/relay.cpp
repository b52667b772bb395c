#include "app/commands/relay.h"

#include <utility>

#include "app/command_parts.h"
#include "app/descriptor.h"
#include "core/support/error.h"

namespace spanlight {
namespace {

/// An answer may be long, and only the window needs to decode it. A reply's kind follows its number.
bool is_progress(const std::string& line) {
  const size_t comma = line.find(',');
  return comma != std::string::npos && std::string_view(line).substr(comma).starts_with(R"(,"progress":)");
}

/// The path of the file or folder that the request writes; null for a kind that writes none.
std::string* output_of(AnyRequest& request) {
  if (auto* tensor = std::get_if<TensorRequest>(&request)) return &tensor->save_path;
  auto* extract = std::get_if<ExtractRequest>(&request);
  return extract != nullptr ? &extract->folder : nullptr;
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
  worker_->send_files(std::visit([](auto& asked) { return models_in(asked); }, request.body));
  std::string* output = output_of(request.body);
  const std::string wanted_path = output != nullptr ? *output : "";
  if (!wanted_path.empty()) *output = worker_->output_path(wanted_path);
  is_answer_due_ = true;
  worker_->write_line(encode(request));
  std::string answer = await_answer();
  is_answer_due_ = false;
  if (!wanted_path.empty() && !std::holds_alternative<Failure>(decode_reply(answer).body))
    worker_->fetch_output(*output, wanted_path, {});
  write_all(descriptor_, worker_->with_local_paths(std::move(answer), /*is_json=*/true) + '\n');
}

std::string Relay::await_answer() {
  std::string line = worker_->read_line();
  for (; is_progress(line); line = worker_->read_line()) write_all(descriptor_, line + '\n');
  return line;
}

}  // namespace spanlight
