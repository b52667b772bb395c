#include "app/commands/run_generation.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "core/protocol/prediction_text.h"
#include "core/runtime/profile.h"
#include "core/support/text.h"
#include "importer/formats/pt2/output_names.h"

namespace spanlight {
namespace {

/// Absent where the model's file does not name its tokens.
std::optional<std::string> spelt_out(const std::vector<int64_t>& tokens, const std::string& path) {
  const std::optional<OutputNames> vocabulary = read_output_names(path);
  if (!vocabulary || std::ranges::max(tokens) >= std::ssize(vocabulary->names)) return std::nullopt;
  std::string text;
  for (const int64_t token : tokens) text += vocabulary->names[token];
  return text;
}

double tokens_per_second(const Generation& generation) { return 1000 / quantile(generation.steps_ms, 0.5); }

}  // namespace

Json generation_json(const Generation& generation, const std::string& path) {
  const std::optional<std::string> text = spelt_out(generation.tokens, path);
  return {{"tokens", generation.tokens},
          {"text", text ? Json(*text) : Json()},
          {"steps_ms", generation.steps_ms},
          {"tokens_per_second", tokens_per_second(generation)}};
}

std::string generation_text(const Generation& generation, const std::string& path) {
  const std::optional<std::string> text = spelt_out(generation.tokens, path);
  return cat("generated at ", fixed(tokens_per_second(generation), 1), " tokens a second: ",
             text ? prediction_text({.kind = "transcript", .text = *text}) : dump(Json(generation.tokens)),
             '\n');
}

}  // namespace spanlight
