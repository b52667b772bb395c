# A script that joins the report's page, style and scripts into one C++ text, so that every executable has them:
# cmake -DFOLDER=DIR -DOUTPUT=FILE -P PageShell.cmake

cmake_minimum_required(VERSION 3.25)

file(READ "${FOLDER}/page.html" page)
string(REGEX MATCHALL "@[a-z_]+\\.(css|js)@" marks "${page}")
foreach(mark IN LISTS marks)
  string(REPLACE "@" "" name "${mark}")
  file(READ "${FOLDER}/${name}" part)
  string(REPLACE "${mark}" "${part}" page "${page}")
endforeach()
file(WRITE "${OUTPUT}" "#include \"ui/report/page_shell.h\"\n
std::string_view spanlight::ui::page_shell() { return R\"page(${page})page\"; }\n")
