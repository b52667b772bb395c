// Writes what the window knows of the open model as a report.
#pragma once

namespace spanlight::ui {

struct Document;
class Workbench;

/// The page starts as the window is: its stage, open boxes, colours and selection. Outdated results stay out.
void ask_to_export_report(Document& document, Workbench& workbench);

}  // namespace spanlight::ui
