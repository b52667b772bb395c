// The graph of a page: its cards, where each level of detail puts them, and their colours.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "core/support/text.h"
#include "ui/logic/graph/defaults.h"
#include "ui/logic/graph/marks.h"
#include "ui/logic/graph/opening.h"
#include "ui/logic/graph/slowest.h"
#include "ui/logic/graph/views.h"
#include "ui/logic/noise_grades.h"
#include "ui/logic/precisions.h"
#include "ui/logic/rules.h"
#include "ui/logic/wording.h"
#include "ui/report/page_data.h"
#include "ui/report/page_font.h"

namespace spanlight::ui {
namespace {

int pixel(double value) { return static_cast<int>(std::lround(value)); }

/// Classes of resources/report/page.css.
std::string card_classes(const BoxTree& tree, ItemId id, CardForm form) {
  constexpr std::array kForms{"terminal", "views", "minor", "major"};
  const Item& item = tree[id];
  const auto is_libtorch = [](const Place& place) { return place.backend == kLibTorch; };
  std::string classes = kForms.at(static_cast<size_t>(form));
  for (const auto& [holds, name] :
       {std::pair{item.blocks > 0, " stack"},
        {item.can_close() && !item.lists_ops() && form == CardForm::Major, " layer"},
        {item.is_fused, " fused"},
        {tree.is_fused_elsewhere(id), " fused-elsewhere"},
        {item.is_outline(), " outline"},
        {item.kind() == ItemKind::Control, " control"},
        {!item.is_box() && item.tally.copies > 0, " copy"},
        {!item.is_box() && std::ranges::any_of(item.tally.places, is_libtorch), " foreign"}}) {
    if (holds) classes += name;
  }
  return classes;
}

Json chip_json(PageData& page, const std::string& text, const Rect& rect) {
  return Json::array({page.words(text), pixel(rect.left), pixel(rect.top), pixel(rect.width())});
}

Json card_json(PageData& page, Measures& measures, ItemId id) {
  const Item& item = (*page.tree)[id];
  const Card card = measures.card(id);
  const CardGeometry geometry = measures.geometry(id, card);
  Json ops = Json::array();
  for (size_t index = 0; index < geometry.ops.size(); ++index) {
    ops.push_back(chip_json(page, card.ops[index].text, geometry.ops[index]));
    ops.back().push_back(card.ops[index].id - id);
  }
  Json chips = Json::array();
  for (size_t index = 0; index < card.chips.size() && card.form != CardForm::Views; ++index) {
    const Rect rect = index < geometry.chips.size() ? geometry.chips[index] : Rect();
    chips.push_back(chip_json(page, card.chips[index].text, rect));
  }
  const std::set<Place>& places = item.tally.places;
  const Hue place_hue =
      places.size() == 1 ? page.sources.hues.of(places.begin()->device, places.begin()->backend) : Hue::Grey;
  return {{"classes", page.words(card_classes(*page.tree, id, card.form))},
          {"title", page.words(card.title)},
          {"note", page.words(card.note)},
          {"caption", chip_json(page, card.caption, geometry.caption)},
          {"repeats", page.words(card.repeats)},
          {"placement", {page.words(card.placement), hue_number(place_hue)}},
          {"precision", {page.words(card.precision), hue_number(precision_hue(card.precision))}},
          {"ops", std::move(ops)},
          {"chips", std::move(chips)}};
}

/// Paths are from the corner of the wire's bounds, so that the wires of alike blocks share their text.
Json wire_json(PageData& page, const PlacedWire& wire) {
  const Point corner{std::floor(wire.bounds.left), std::floor(wire.bounds.top)};
  const auto at = [&](Point point) {
    return cat(number_text(std::round(2 * (point.x - corner.x)) / 2, 9), ' ',
               number_text(std::round(2 * (point.y - corner.y)) / 2, 9));
  };
  std::string line;
  std::string end;
  for (const Curve& curve : wire.curves) {
    if (at(curve.from) != end) line += 'M' + at(curve.from);
    end = at(curve.to);
    const bool is_straight = curve.from.x == curve.to.x || curve.from.y == curve.to.y;
    line += is_straight ? 'L' + end : cat('C', at(curve.pull_from), ' ', at(curve.pull_to), ' ', end);
  }
  std::string ends;
  for (const Point tip : wire.arrows)
    ends += cat('M', at(tip), wire.is_bundle ? "l-5.5-6h11z" : "l-3.5-6h7z");
  for (const Point port : wire.ports) ends += cat('M', at(port), "m-3 0a3 3 0 1 0 6 0a3 3 0 1 0-6 0");
  return Json::array({pixel(corner.x), pixel(corner.y), pixel(wire.bounds.width()) + 1,
                      pixel(wire.bounds.height()) + 1, page.words(line), page.words(ends),
                      wire.is_bundle ? 1 : 0});
}

Json rect_json(const Rect& rect) {
  return Json::array({pixel(rect.left), pixel(rect.top), pixel(rect.width()), pixel(rect.height())});
}

/// `giver` is the item that a tag leads to.
Json label_json(PageData& page, const Rect& rect, const std::string& text, std::optional<ItemId> giver) {
  Json json = rect_json(rect);
  json.push_back(page.words(text));
  json.push_back(giver ? static_cast<int>(*giver) : kNowhere);
  return json;
}

Json slowest_json(PageData& page, const Slowest& slowest) {
  const auto scale = [&](const char* what, double time) {
    return Json::array(
        {page_number(time), page.words(time > 0 ? cat(what, " up to ", time_text(time)) : "")});
  };
  return {{"op", scale("ops", slowest.op)}, {"layer", scale("layers", slowest.box)}};
}

Json heat_json(PageData& page, const Marks& times) {
  Json items = Json::array();
  for (ItemId id = 0; id < times.items.size(); ++id) {
    const ItemMarks& item = times.items[id];
    const std::string badge = item.torch_ms > 0 ? time_text(item.torch_ms, item.is_torch_estimate) : "";
    items.push_back(Json::array({page_number(times.heat_ms(id)), page.words(badge)}));
  }
  Json slowest = Json::array();
  for (const Scene& scene : page.levels.scenes)
    slowest.push_back(slowest_json(page, slowest_in(scene, times)));
  return {{"items", std::move(items)}, {"slowest", std::move(slowest)}};
}

Json level_json(PageData& page, const Scene& scene) {
  Json placed = Json::array();
  for (const PlacedItem& item : scene.items) {
    if (item.is_listed) continue;
    placed.push_back(rect_json(item.rect));
    placed.back().push_back(item.id);
    placed.back().push_back(item.is_open ? item.depth : kNowhere);
  }
  Json wires = Json::array();
  Json labels = Json::array();
  for (const PlacedWire& wire : scene.wires) {
    wires.push_back(wire_json(page, wire));
    if (!wire.label.empty()) labels.push_back(label_json(page, wire.label_rect, wire.label, std::nullopt));
  }
  for (const Annex& annex : scene.annexes) {
    const bool is_tag = annex.kind != Annex::Kind::Label;
    labels.push_back(
        label_json(page, annex.rect, annex.text, is_tag ? page.tree->find(annex.value.node) : std::nullopt));
  }
  return {{"width", scene.size.width},
          {"height", scene.size.height},
          {"placed", std::move(placed)},
          {"wires", std::move(wires)},
          {"labels", std::move(labels)}};
}

Json items_json(PageData& page, Measures& measures, const Marks& times, DistinctValues& cards) {
  const BoxTree& tree = *page.tree;
  std::vector<int> nodes_before{0};
  for (const Item& item : tree.items())
    nodes_before.push_back(nodes_before.back() + (item.kind() == ItemKind::Node ? 1 : 0));
  Json items = Json::array();
  for (ItemId id = 0; id < tree.items().size(); ++id) {
    const bool is_shown = page.levels.is_shown[id];
    const std::optional<size_t> opens_at = tree[id].can_close() ? page.levels.opens_at[id] : std::nullopt;
    const ItemMarks& time = times.items[id];
    items.push_back(Json::array(
        {tree[id].parent, is_shown ? cards.position_of(card_json(page, measures, id)) : kNowhere,
         is_shown ? page.picks.add(selection_of(tree, id)) : kNowhere, nodes_before[id],
         nodes_before[tree[id].end], opens_at ? static_cast<int>(*opens_at) : kNowhere,
         page.words(is_shown && time.milliseconds > 0 ? time_text(time.milliseconds, time.is_estimate)
                                                      : "")}));
  }
  return items;
}

/// A badge, and the hues of a card's stripe with their percentages of it.
Json paint_json(PageData& page, const Marks& marks, ItemId id) {
  const BoxTree& tree = *page.tree;
  const ItemMarks& item = marks.items[id];
  const auto whole = [&](const std::string& badge, Hue hue) {
    return Json::array({page.words(badge), Json::array({Json::array({hue_number(hue), 100})})});
  };
  if (marks.by_error() && grade_of(item.comparison) != Grade::Unchecked)
    return whole(badge_text(item.comparison), category_of(grade_of(item.comparison)).hue);
  if (item.overlay_mark != nullptr)
    return whole(item.overlay_mark->badge, marks.overlay->categories[item.overlay_mark->category].hue);
  // By count, a product's bias and activation would outweigh it.
  if (tree[id].lists_ops() && marks.colouring == ColourBy::OpClass) {
    const auto work_of = [&](ItemId op) { return tree[op].tally.flops; };
    return paint_json(page, marks, std::ranges::max(tree.nodes_within(id), {}, work_of));
  }
  Json stripe = Json::array();
  const double total = std::accumulate(item.hues.begin(), item.hues.end(), 0.0);
  for (size_t hue = 0; hue < kHueCount && !marks.by_error() && !marks.overlay; ++hue) {
    if (item.hues.at(hue) > 0)
      stripe.push_back({hue, pixel(100 * static_cast<double>(item.hues.at(hue)) / total)});
  }
  return Json::array({0, std::move(stripe)});
}

Json legend_json(PageData& page, const Marks& marks) {
  std::vector<Category> categories;
  if (marks.overlay) {
    categories = marks.overlay->categories;
  } else {
    for (const auto& [name, hue] : marks.legend) categories.push_back({name, hue});
  }
  Json legend = Json::array();
  for (const auto& [name, hue] : categories) {
    if (marks.legend.contains(name)) legend.push_back({page.words(name), hue_number(hue)});
  }
  if (marks.overlay || marks.by_error())
    legend.push_back({page.words(marks.overlay ? marks.overlay->unmarked : "not checked"), kNowhere});
  return legend;
}

std::shared_ptr<const Overlay> overlay_for(const PageData& page, ColourBy colouring) {
  if (colouring == ColourBy::Change)
    return std::make_shared<const Overlay>(page.diff_rows->overlay(DiffSide::A));
  if (colouring != ColourBy::OwnNoise && colouring != ColourBy::AccumulatedNoise) return nullptr;
  const NoiseKind kind = colouring == ColourBy::OwnNoise ? NoiseKind::Own : NoiseKind::Accumulated;
  return std::make_shared<const Overlay>(noise_overlay(*page.sources.accuracy, kind));
}

Json colouring_json(PageData& page, ColourBy colouring, const char* name, DistinctValues& paints) {
  const std::optional<VerifyReport>& verification = page.sources.verification;
  Marks marks(*page.tree, {}, colouring, colouring == ColourBy::Time ? &*page.timings : nullptr,
              verification ? &*verification : nullptr, page.sources.hues, overlay_for(page, colouring));
  if (marks.by_torch_time()) marks.add_torch_times(*page.tree, *page.sources.torch);
  Json by_item = Json::array();
  for (ItemId id = 0; id < marks.items.size() && !marks.by_time(); ++id)
    by_item.push_back(page.levels.is_shown[id] ? paints.position_of(paint_json(page, marks, id)) : 0);
  return {{"name", page.words(name)},
          {"heat", marks.by_time() ? heat_json(page, marks) : Json()},
          {"isFaint", colouring == ColourBy::OpClass},
          {"legend", legend_json(page, marks)},
          {"paints", std::move(by_item)}};
}

std::vector<std::pair<ColourBy, const char*>> offered_colourings(const PageData& page) {
  const ReportSources& sources = page.sources;
  std::vector<std::pair<ColourBy, const char*>> offered{{ColourBy::OpClass, "op class"}};
  const auto offer = [&](bool is_known, ColourBy colouring, const char* name) {
    if (is_known) offered.emplace_back(colouring, name);
  };
  offer(page.has_ir(), ColourBy::Placement, "placement");
  offer(page.has_ir(), ColourBy::Precision, "precision");
  offer(page.timings.has_value(), ColourBy::Time, "time");
  offer(sources.torch.has_value(), ColourBy::TorchTime, "PyTorch's time");
  offer(sources.verification.has_value(), ColourBy::Error, "error against LibTorch");
  offer(sources.accuracy != nullptr, ColourBy::OwnNoise, "own noise");
  offer(sources.accuracy != nullptr, ColourBy::AccumulatedNoise, "accumulated noise");
  offer(sources.diff != nullptr, ColourBy::Change, "change");
  return offered;
}

/// What the reader most likely came for.
ColourBy first_colouring(const ReportSources& sources) {
  if (sources.colour_by == ColourBy::Device || sources.colour_by == ColourBy::Backend)
    return ColourBy::Placement;
  if (sources.colour_by) return *sources.colour_by;
  if (sources.verification && !sources.verification->passed) return ColourBy::Error;
  if (sources.diff) return ColourBy::Change;
  if (sources.profile) return ColourBy::Time;
  if (sources.torch) return ColourBy::TorchTime;
  if (sources.accuracy) return ColourBy::OwnNoise;
  return colouring_after({}, sources.options, ColourBy::OpClass);
}

/// What the letters on the wires stand for.
Json letters_json(PageData& page) {
  std::set<ViewKind> kinds;
  for (const Item& item : page.tree->items()) {
    if (item.kind() != ItemKind::Views) continue;
    for (const ItemId view : item.children)
      kinds.insert(*view_kind(page.tree->stage(), *(*page.tree)[view].entry));
  }
  Json letters = Json::array();
  for (const ViewKind kind : kinds)
    letters.push_back({page.words(std::string(view_letter(kind))), page.words(std::string(view_name(kind)))});
  return letters;
}

}  // namespace

Json page_graph(PageData& page) {
  if (!page.tree) return {};
  Measures measures(*page.tree, page.sources.naming, page_text_width);
  page.levels = arrange_levels(page.tree, page.sources.open_scopes, measures);
  if (page.levels.is_cut_short) {
    page.omissions.push_back(cat("The graph has ", plural((*page.tree)[kRootItem].tally.ops, "op"),
                                 ", so its innermost boxes do not open here."));
  }
  const Marks times(*page.tree, {}, ColourBy::Time, page.timings ? &*page.timings : nullptr);
  DistinctValues cards;
  Json items = items_json(page, measures, times, cards);
  Json levels = Json::array();
  for (const Scene& scene : page.levels.scenes) levels.push_back(level_json(page, scene));
  DistinctValues paints;
  Json colourings = Json::array();
  size_t first = 0;
  for (const auto& [colouring, name] : offered_colourings(page)) {
    if (colouring == first_colouring(page.sources)) first = colourings.size();
    colourings.push_back(colouring_json(page, colouring, name, paints));
  }
  const std::string unusual = Defaults(*page.tree).unusual_text();
  return {{"items", std::move(items)},
          {"cards", cards.take()},
          {"levels", std::move(levels)},
          {"firstLevel", page.levels.first},
          {"colourings", std::move(colourings)},
          {"firstColouring", first},
          {"paints", paints.take()},
          {"letters", letters_json(page)},
          {"defaults", page.words(unusual.empty() ? "" : unusual + " unless marked")},
          {"fontSample", {page.words(kFontSample), page_text_width(Font::Small, kFontSample)}}};
}

}  // namespace spanlight::ui
