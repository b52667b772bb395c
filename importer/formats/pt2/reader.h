// Reads the archives that `torch.export.save` writes.
#pragma once

#include <string>

#include "importer/formats/container/zip_archive.h"
#include "importer/source_graph.h"

namespace spanlight::formats {

bool is_pt2(const ZipArchive& archive);

/// Reads the program of this name, or the first. `path` is for messages.
SourceModel read_pt2(const ZipArchive& archive, const std::string& path, const std::string& program);

}  // namespace spanlight::formats
