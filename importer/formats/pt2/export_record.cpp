#include "importer/formats/pt2/export_record.h"

#include "importer/formats/container/json.h"

namespace spanlight::formats {

void apply_export_record(const ZipArchive& archive, SourceModel& model) {
  // The second is where PyTorch 2.6 and 2.7 keep it.
  for (const char* member : {"extra/spanlight.json", "extra_files/spanlight.json"}) {
    if (!archive.contains(member)) continue;
    const JsonDocument record(archive.read(member));
    for (const JsonValue& position : record.root()["made_up_inputs"]) {
      const auto index = static_cast<uint64_t>(position.integer());
      if (index >= model.inputs.size())
        damaged("its record speaks of an input ", position.raw(), " that it lacks");
      model.inputs[index].is_sample_made_up = true;
    }
    if (const JsonValue* branch = record.root().find("draft_branch")) {
      model.info.problems.push_back(
          {.message = cat("This file is a draft. The model branches on a tensor at ", branch->text(),
                          ", and the graph holds only the path that the sample took from there on. Inputs "
                          "that take another are refused.")});
    }
  }
}

}  // namespace spanlight::formats
