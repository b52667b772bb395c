#include "ui/report/page_data.h"

#include <charconv>
#include <cmath>

#include "core/options/table.h"
#include "ui/logic/wording.h"

namespace spanlight::ui {
namespace {

std::set<std::string> files_spoken_of(const ReportSources& sources) {
  std::set<std::string> files;
  for (const NamedFile& file : files_read(sources.options)) files.insert(file.path);
  for (const NamedFile& file : sources.other_files) files.insert(file.path);
  for (const Span& span : sources.model->origins.spans()) files.insert(span.line.file);
  return files;
}

}  // namespace

int DistinctValues::position_of(Json value) {
  const auto [known, is_new] = positions_.try_emplace(value.dump(), static_cast<int>(values_.size()));
  if (is_new) values_.push_back(std::move(value));
  return known->second;
}

Selection PagePicks::simplest(const Selection& selection) const {
  if (selection.calls.size() != 1 || selection != Selection::of(selection.calls.front())) return selection;
  const ScopeId scope = origins_[selection.calls.front()].scope;
  return origins_[scope].calls.size() == 1 ? Selection::of(scope) : selection;
}

int PagePicks::add(const Selection& selection) {
  if (selection.empty()) return kNowhere;
  Selection simple = simplest(selection);
  const auto [known, is_new] = positions_.try_emplace(
      Key(simple.scopes, simple.calls, simple.spans, simple.focus), static_cast<int>(selections_.size()));
  if (is_new) selections_.push_back(std::move(simple));
  return known->second;
}

int PagePicks::find(const Selection& selection) const {
  const Selection simple = simplest(selection);
  const auto found = positions_.find(Key(simple.scopes, simple.calls, simple.spans, simple.focus));
  return found == positions_.end() ? kNowhere : found->second;
}

PageData::PageData(const ReportSources& made_of)
    : sources(made_of),
      origins(sources.model->origins),
      statistics(origins, sources.stage.get()),
      tree(sources.stage ? std::make_shared<const BoxTree>(sources.model, sources.stage) : nullptr),
      words(files_spoken_of(sources)),
      picks(origins) {
  if (sources.profile) timings.emplace(origins, *sources.profile);
  if (sources.diff) diff_rows.emplace(*sources.diff);
}

Json PageData::texts_json(const std::vector<std::string>& texts) {
  Json json = Json::array();
  for (const std::string& text : texts) {
    if (!text.empty()) json.push_back(words(text));
  }
  return json;
}

Json PageData::cell_json(const TableCell& cell) {
  Json json = Json::array({words(cell.text)});
  if (!cell.number && cell.bar <= 0 && !cell.mark) return json;
  json.push_back(cell.number ? Json(page_number(*cell.number)) : Json());
  if (cell.bar > 0 || cell.mark) json.push_back(page_number(cell.bar));
  if (cell.mark) json.push_back(hue_number(*cell.mark));
  return json;
}

double page_number(double value) {
  if (value == std::floor(value)) return value;
  const std::string text = number_text(value, 4);
  std::from_chars(text.data(), text.data() + text.size(), value);
  return value;
}

}  // namespace spanlight::ui
