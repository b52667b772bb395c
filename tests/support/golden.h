// The cases in tests/golden: `PASS.CASE.ir` holds a graph, a line of dashes, and what that pass makes of it.
//
// The pass runs alone, so the graph must be as the passes before it would leave it; ir_parser.h gives the
// syntax.
#pragma once

#include <string>
#include <vector>

namespace spanlight::test {

struct GoldenCase {
  std::string path;
  std::string pass;
  std::string name;
  std::string input;
  std::string expected;
};

std::vector<GoldenCase> golden_cases();

/// Replaces what the case expects.
void rewrite_golden(const GoldenCase& golden, const std::string& expected);

}  // namespace spanlight::test
