// The page without its data. The build makes it from resources/report.
#pragma once

#include <string_view>

namespace spanlight::ui {

/// `@DATA@` stands where the data goes.
std::string_view page_shell();

}  // namespace spanlight::ui
