// The dialog that asks how PyTorch is to run the open model.
#pragma once

#include <functional>

#include "core/protocol/record.h"

class QWidget;

namespace spanlight::ui {

/// `start` fills in the fields, and gives the rest of what `then` gets.
void ask_for_recording(QWidget* parent, const RecordRequest& start,
                       std::function<void(const RecordRequest&)> then);

}  // namespace spanlight::ui
