// `spanlight verify`: compares each kernel with LibTorch, and names the first layer that diverges.
#include <algorithm>
#include <array>
#include <charconv>
#include <nlohmann/json.hpp>

#include "app/client.h"
#include "app/commands/commands.h"
#include "app/commands/output.h"
#include "app/session/session.h"
#include "core/protocol/profile_files.h"
#include "core/protocol/reports_json.h"

namespace spanlight {
namespace {

bool is_compared(const Comparison& one) {
  return one.verdict == Verdict::Matches || one.verdict == Verdict::Diverges;
}

std::string as_json(const VerifyReport& report, const Origins& origins, const VerifyCommand& command) {
  const SpanNaming naming = command.naming;
  Json json;
  json["format"] = kJsonFormat;
  name_machine(json, machine_of(command.request.model));
  json["compared"] =
      std::ranges::count_if(report.kernels, is_compared) + std::ranges::count_if(report.outputs, is_compared);
  json.update(Json(report));
  for (const auto& [key, comparisons] :
       {std::pair("kernels", &report.kernels), {"outputs", &report.outputs}}) {
    for (size_t index = 0; index < comparisons->size(); ++index)
      name_spans(json[key][index], (*comparisons)[index].spans, origins, naming);
  }
  for (const auto& [key, index] : {std::pair("first_divergence", report.first_divergence),
                                   {"first_nan", report.first_nan},
                                   {"first_infinity", report.first_infinity}}) {
    if (!index) continue;
    const Comparison& kernel = report.kernels[*index];
    json[key] = {
        {"index", *index}, {"kernel", kernel.name}, {"layer", origins.name(kernel.spans.front(), naming)}};
  }
  return dump(json) + '\n';
}

std::string scientific(double value) {
  std::array<char, 32> text{};
  if (value == 0) return "0";
  return {text.data(),
          std::to_chars(text.data(), text.data() + text.size(), value, std::chars_format::scientific, 1).ptr};
}

std::string comparison_table(const std::vector<Comparison>& comparisons, const char* kind,
                             const Origins& origins, SpanNaming naming) {
  constexpr std::array kVerdicts{"matches", "DIVERGES", "not comparable", "no counterpart"};
  std::vector<std::vector<std::string>> rows{
      {"error", "tolerance", "NaNs", "infinities", "verdict", kind, "on", "from"}};
  for (const Comparison& one : comparisons) {
    rows.push_back({is_compared(one) ? scientific(one.error) : "",
                    is_compared(one) ? scientific(one.tolerance) : "", one.nans > 0 ? cat(one.nans) : "",
                    one.infinities > 0 ? cat(one.infinities) : "",
                    kVerdicts.at(static_cast<size_t>(one.verdict)), one.name,
                    cat(one.device, ' ', one.backend), join(span_names(one.spans, origins, naming), ", ")});
  }
  return comparisons.empty() ? "" : table(rows, 4) + '\n';
}

}  // namespace

Judgement execute(const VerifyCommand& command) {
  Session session(client_progress());
  const ModelInfo& info = session.open(command.request.model).info;
  tell_problems(info, session.conversion_error());
  const VerifyReport report = session.verify(command.request);
  if (command.json) return {as_json(report, info.origins, command), report.passed};
  return {cat(comparison_table(report.kernels, "kernel", info.origins, command.naming),
              comparison_table(report.outputs, "output", info.origins, command.naming), report.summary, '\n'),
          report.passed};
}

}  // namespace spanlight
