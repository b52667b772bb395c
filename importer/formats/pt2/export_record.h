// Reads what `spanlight export` records beside a program: how it came by its samples, and whether it is a
// draft.
#pragma once

#include "importer/formats/container/zip_archive.h"
#include "importer/source_graph.h"

namespace spanlight::formats {

/// Changes nothing where the archive has no such record.
void apply_export_record(const ZipArchive& archive, SourceModel& model);

}  // namespace spanlight::formats
