#include "ui/report/report_page.h"

#include "core/support/text.h"
#include "ui/logic/named_selection.h"
#include "ui/logic/precisions.h"
#include "ui/logic/rules.h"
#include "ui/logic/wording.h"
#include "ui/report/page_data.h"
#include "ui/report/page_shell.h"

namespace spanlight::ui {
namespace {

/// What the model is, and where and how it runs.
std::vector<std::string> subtitle_parts(const PageData& page) {
  const ReportSources& sources = page.sources;
  const Tally& whole = page.statistics.by_scope.front();
  const bool is_final = sources.stage && sources.stage->name() == kFinalStage;
  return {sources.title.empty() ? "" : base_name(sources.options.path),
          page.origins[kRootScope].class_name,
          sources.model->format,
          sources.stage && !is_final ? "stage " + sources.stage->name() : "",
          placement_text(whole),
          precision_shares_text(whole),
          sources.diff ? "compared with " + base_name(sources.other_files.at(0).path) : ""};
}

Json page_json(const ReportSources& sources) {
  PageData page(sources);
  Json json{
      {"title", page.words.verbatim(sources.title.empty() ? base_name(sources.options.path) : sources.title)},
      {"subtitle", page.texts_json(subtitle_parts(page))},
      {"rules", page.texts_json(scope_rule_texts(sources.options))}};
  json["tree"] = page_tree(page);
  json["graph"] = page_graph(page);
  json["figures"] = page_figures(page);
  json["results"] = page_results(page);
  json["firstPick"] = page.picks.add(selection_of(page.origins, sources.selection));
  json["details"] = page_details(page);
  json["words"] = page.words.all();
  return json;
}

}  // namespace

std::string report_page(const ReportSources& sources) {
  constexpr std::string_view kPlace = "@DATA@";
  const std::string_view shell = page_shell();
  const size_t place = shell.find(kPlace);
  std::string page(shell.substr(0, place));
  // Without a `<`, no text of a model can end the element that holds the data.
  for (const char letter : dump(page_json(sources))) {
    if (letter == '<') {
      page += "\\u003c";
    } else {
      page += letter;
    }
  }
  return page.append(shell.substr(place + kPlace.size()));
}

}  // namespace spanlight::ui
