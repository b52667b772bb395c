#include "core/protocol/prediction_text.h"

#include "core/support/text.h"

namespace spanlight {
namespace {

/// A name comes from the model's file, and must not steer a terminal.
std::string on_one_line(const std::string& name) {
  std::string text;
  for (const char letter : name) {
    const bool is_control = static_cast<unsigned char>(letter) < ' ' || letter == '\x7f';
    if (letter == '\n' || letter == '\t') {
      text += letter == '\n' ? "\\n" : "\\t";
    } else {
      text += is_control ? '?' : letter;
    }
  }
  return text;
}

}  // namespace

std::string prediction_heading(const Prediction& prediction) {
  std::string heading = "No top label or token";
  for (const auto& [kind, words] : {std::pair{"labels", "Top labels"},
                                    {"labels_by_row", "Labels by row"},
                                    {"next_token", "Next token"},
                                    {"masked_token", "Masked token"},
                                    {"transcript", "Top tokens"}}) {
    if (prediction.kind == kind) heading = words;
  }
  return prediction.has_made_up_inputs ? heading + ", on made-up inputs" : heading;
}

std::string prediction_text(const Prediction& prediction) {
  if (prediction.kind == "transcript") return cat('"', on_one_line(prediction.text), '"');
  const char* quote = prediction.kind.ends_with("token") ? "\"" : "";
  std::vector<std::string> items;
  for (const NamedScore& one : prediction.top) {
    items.push_back(cat(quote, on_one_line(one.name), quote, ' ', fixed(100 * one.probability, 1), '%',
                        prediction.kind == "labels_by_row" ? cat(" (row ", one.row, ')') : ""));
  }
  return items.empty() ? prediction.text : join(items, ", ");
}

}  // namespace spanlight
