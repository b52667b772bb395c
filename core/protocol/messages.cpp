#include "core/protocol/messages.h"

#include <array>

#include "core/options/table.h"
#include "core/protocol/fields.h"
#include "core/protocol/messages_json.h"
#include "core/protocol/reports_json.h"
#include "core/support/error.h"

namespace spanlight {

void to_json(Json& json, const ModelOptions& options) {
  json["path"] = options.path;
  for (const Option& option : option_table()) json[std::string(option.key)] = option.field.get(options);
}

void from_json(const Json& json, ModelOptions& options) {
  json.at("path").get_to(options.path);
  for (const Option& option : option_table())
    option.field.set(options, json.at(std::string(option.key)).get<OptionTexts>());
}

SPANLIGHT_JSON_FIELDS(BackendInfo, kind, backend, title, memory_scopes, forms)

void to_json(Json& json, const Hello& hello) {
  json = {{"protocol", hello.protocol}, {"version", hello.version}, {"backends", hello.backends}};
}

void from_json(const Json& json, Hello& hello) {
  json.at("protocol").get_to(hello.protocol);
  json.at("version").get_to(hello.version);
  if (hello.protocol == kProtocolVersion) json.at("backends").get_to(hello.backends);
}

SPANLIGHT_JSON_FIELDS(SpanNaming, by_op, parser_friendly)
SPANLIGHT_JSON_FIELDS(OpenRequest, model, closes_others)
SPANLIGHT_JSON_FIELDS(StageRequest, model, stage)
SPANLIGHT_JSON_FIELDS(RunRequest, model, repeat, threads, profile, seconds)
SPANLIGHT_JSON_FIELDS(ExportRequest, spec, output, python, arguments)
SPANLIGHT_JSON_FIELDS(OffloadsRequest, model)
SPANLIGHT_JSON_FIELDS(PassesRequest, model)
SPANLIGHT_JSON_FIELDS(KernelCodeRequest, model, kernel, threads)
SPANLIGHT_JSON_FIELDS(VerifyRequest, model, threads)
SPANLIGHT_JSON_FIELDS(TensorRequest, model, parameter, stage, value, window, bins, save_path, threads)
SPANLIGHT_JSON_FIELDS(AlternateRequest, model, baseline, repeat, threads, baseline_threads, profile, seconds)
SPANLIGHT_JSON_FIELDS(AlternatedRuns, baseline, report)
SPANLIGHT_JSON_FIELDS(OffloadEntry, node, op, span, backend, device, pattern, reason, precision)
SPANLIGHT_JSON_FIELDS(OffloadReport, entries)
SPANLIGHT_JSON_FIELDS(DeviceStatus, name, available, description, memory_bytes)
SPANLIGHT_JSON_FIELDS(DeviceList, devices, threads)
SPANLIGHT_JSON_FIELDS(Progress, activity, done, total, kind, partial_answer)
SPANLIGHT_JSON_FIELDS(Failure, message)
SPANLIGHT_JSON_FIELDS(StageSummary, name, nodes, milliseconds)
SPANLIGHT_JSON_FIELDS(Opened, stages, info, file_digests, axes)
SPANLIGHT_JSON_FIELDS(StageGraph, name, graph)
SPANLIGHT_JSON_FIELDS(Exported, path, notes)

void to_json(Json& json, const DevicesRequest& /*request*/) { json = Json::object(); }
void from_json(const Json& /*json*/, DevicesRequest& /*request*/) {}

namespace {

/// The keys of each message's alternatives, in their order.
template <typename All>
struct Names;

template <typename... Requests>
struct Names<Messages<Requests...>> {
  static constexpr std::array kOfRequests{Requests::kName...};
  static constexpr std::array kOfReplies{"hello", "progress", "failure", Requests::kName...};
};

constexpr const auto& kRequestKinds = Names<AllMessages>::kOfRequests;
constexpr const auto& kReplyKinds = Names<AllMessages>::kOfReplies;

template <typename Message, size_t Count>
std::string encode_message(const Message& message, const std::array<const char*, Count>& kinds) {
  static_assert(std::variant_size_v<decltype(Message::body)> == Count);
  Json json;
  json["number"] = message.number;
  std::visit([&](const auto& body) { json[kinds[message.body.index()]] = body; }, message.body);
  if constexpr (requires { message.file_digests; }) {
    if (!message.file_digests.empty()) json["file_digests"] = message.file_digests;
  }
  return dump(json);
}

template <typename Message, size_t Count, size_t Index = 0>
Message message_from(const Json& json, const std::array<const char*, Count>& kinds) {
  if constexpr (Index == Count) {
    fail("A message is of no known kind");
  } else {
    if (!json.contains(kinds[Index])) return message_from<Message, Count, Index + 1>(json, kinds);
    Message message{.number = json.at("number").get<uint64_t>()};
    json[kinds[Index]].get_to(message.body.template emplace<Index>());
    if constexpr (requires { message.file_digests; })
      message.file_digests = json.value("file_digests", std::vector<std::string>());
    return message;
  }
}

template <typename Message, size_t Count>
Message decode_message(std::string_view line, const std::array<const char*, Count>& kinds) {
  try {
    return message_from<Message>(Json::parse(line), kinds);
  } catch (const Json::exception& error) {
    fail("A message is malformed: ", error.what());
  }
}

}  // namespace

std::string encode(const Request& request) { return encode_message(request, kRequestKinds); }
std::string encode(const Reply& reply) { return encode_message(reply, kReplyKinds); }
Request decode_request(std::string_view line) { return decode_message<Request>(line, kRequestKinds); }
Reply decode_reply(std::string_view line) { return decode_message<Reply>(line, kReplyKinds); }

}  // namespace spanlight
