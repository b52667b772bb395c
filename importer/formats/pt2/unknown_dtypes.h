// Finds where a program uses dtypes that the IR lacks, which the reader takes for bytes.
#pragma once

#include "importer/formats/container/json.h"
#include "importer/source_graph.h"

namespace spanlight::formats {

/// Adds a problem where `graph` has tensors of such a dtype. Where it also reads or makes one, the model
/// is unsupported, since computing on the bytes would give wrong answers.
void report_unknown_dtypes(const JsonValue& graph, SourceModel& model);

}  // namespace spanlight::formats
