#include "ui/graph/render_graph.h"

#include <QApplication>
#include <QEventLoop>
#include <array>
#include <clocale>

#include "core/support/error.h"
#include "ui/graph/export.h"
#include "ui/logic/graph/opening.h"
#include "ui/logic/rules.h"
#include "ui/worker/worker_client.h"

namespace spanlight {
namespace {

using namespace ui;

using OnProgress = std::function<void(const Progress&)>;

template <typename Asked>
Asked::Answer ask(WorkerClient& worker, Asked request, const OnProgress& on_progress = {}) {
  QEventLoop waiting;
  AnyReply answer;
  worker.send(std::move(request), [&](AnyReply& reply) {
    answer = std::move(reply);
    const auto* progress = std::get_if<Progress>(&answer);
    if (progress == nullptr) return waiting.quit();
    if (on_progress) on_progress(*progress);
  });
  waiting.exec();
  if (const auto* failure = std::get_if<Failure>(&answer)) fail(failure->message);
  return std::get<typename Asked::Answer>(std::move(answer));
}

ColourBy colouring_of(const RenderOptions& options) {
  if (options.colour_by.empty()) return colouring_after({}, options.model, ColourBy::OpClass);
  if (options.colour_by == "op" || options.colour_by == "op_class") return ColourBy::OpClass;
  if (options.colour_by == "device") return ColourBy::Device;
  if (options.colour_by == "backend") return ColourBy::Backend;
  if (options.colour_by == "precision") return ColourBy::Precision;
  require(options.colour_by == "placement", "A graph cannot be coloured by '", options.colour_by,
          "'. Choose op, device, backend, placement or precision.");
  return ColourBy::Placement;
}

std::shared_ptr<const BoxTree> fetch_tree(WorkerClient& worker, const RenderOptions& options,
                                          const OnProgress& on_progress, std::vector<std::string>& notes) {
  auto opened = ask(worker, OpenRequest{options.model}, on_progress);
  const bool has_ir = !opened.stages.empty() && opened.stages.back().name != kSourceStage;
  for (const Problem& problem : opened.info.problems) {
    if (!problem.span && (!has_ir || problem.severity != Severity::Note)) notes.push_back(problem.message);
  }
  require(!opened.stages.empty(), "This file holds no graph. ", join(notes, " "));
  if (!has_ir && options.stage.empty())
    notes.emplace_back("The model was not converted, so its source graph is drawn.");
  const std::string stage = options.stage.empty() ? opened.stages.back().name : options.stage;
  auto graph = ask(worker, StageRequest{options.model, stage});
  return std::make_shared<const BoxTree>(
      std::make_shared<const ModelInfo>(std::move(opened.info)),
      std::make_shared<const StageIndex>(graph.name, std::move(graph.graph)));
}

OpenBoxes boxes_to_open(const BoxTree& tree, const RenderOptions& options) {
  if (options.depth) return open_to_depth(tree, *options.depth);
  return options.open_scopes ? boxes_named(tree, *options.open_scopes) : initially_open(tree);
}

}  // namespace

std::vector<std::string> render_graph(const TransportFactory& make_transport, const RenderOptions& options,
                                      const OnProgress& on_progress) {
  // Both throw before a large model has been read in vain.
  format_of(options.output);
  const ColourBy colouring = colouring_of(options);

  // The picture depends on no display, desktop theme or scale factor.
  qputenv("QT_QPA_PLATFORM", "offscreen");
  for (const char* name : {"QT_QPA_PLATFORMTHEME", "QT_SCALE_FACTOR", "QT_SCREEN_SCALE_FACTORS"})
    qunsetenv(name);
  std::string program = "spanlight";
  std::array<char*, 2> arguments{program.data(), nullptr};
  int count = 1;
  const QApplication application(count, arguments.data());
  std::setlocale(LC_NUMERIC, "C");
  apply_theme(options.dark);

  std::vector<std::string> notes;
  WorkerClient worker(make_transport);
  worker.move_to(machine_of(options.model));
  const std::shared_ptr<const BoxTree> tree = fetch_tree(worker, options, on_progress, notes);
  worker.stop();
  const CardFonts fonts;
  LayeredEngine engine;
  Measures measures(*tree, options.naming, fonts.text_width());
  const Scene scene = arrange(tree, boxes_to_open(*tree, options), measures, engine);
  const Marks marks(*tree, {}, colouring, nullptr, nullptr, PlacementHues(worker.backends()));
  std::string note = export_picture({scene, marks, &fonts, options.naming}, options.output);
  if (!note.empty()) notes.push_back(std::move(note));
  return notes;
}

}  // namespace spanlight
