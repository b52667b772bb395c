#include "ui/logic/layout/layout.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <random>

#include "ui/logic/layout/rows.h"

namespace spanlight::ui {
namespace {

/// Mostly forward and near, with some far readers, some ports on the blocks, and some cycles.
LayoutProblem random_problem(unsigned seed, int blocks) {
  std::mt19937 random(seed);
  const auto below = [&](int limit) { return static_cast<int>(random() % limit); };
  LayoutProblem problem{.padding = 13};
  for (int block = 0; block < blocks; ++block)
    problem.blocks.push_back({.width = 60 + (2 * below(150)),
                              .height = 20 + below(90),
                              .clearance = 16,
                              .row = static_cast<RowChoice>(below(3)),
                              .left_annex = below(2) * 24});
  const auto terminal = [&](int block) {
    return Terminal{block, below(3) == 0 ? 4 + below(problem.blocks[block].width - 8) : kAnywhere};
  };
  for (int block = 0; block + 1 < blocks; ++block) {
    if (below(8) == 0) continue;
    Net net{.source = terminal(block), .label_width = below(2) * (20 + below(120))};
    for (int reader = below(3); reader >= 0; --reader) {
      const int reach = std::min(below(6) == 0 ? 30 : 3, blocks - block - 1);
      net.targets.push_back(terminal(block + 1 + below(reach)));
    }
    if (block > 2 && below(25) == 0) net.targets.push_back(terminal(block - 2));
    problem.nets.push_back(net);
  }
  problem.blocks.push_back({.width = 4, .pin = Pin::Top});
  problem.nets.push_back({{blocks}, {terminal(below(blocks))}});
  problem.blocks.push_back({.width = 4, .pin = Pin::Bottom});
  problem.nets.push_back({terminal(below(blocks)), {{blocks + 1}}});
  return problem;
}

bool is_inside(const LayoutProblem& problem, const Placement& placement, size_t block, Point point) {
  const Point corner = placement.corners[block];
  return corner.x < point.x && point.x < corner.x + problem.blocks[block].width &&
         corner.y + 0.01 < point.y && point.y + 0.01 < corner.y + problem.blocks[block].height;
}

void expect_no_overlap(const LayoutProblem& problem, const Placement& placement) {
  for (size_t one = 0; one < problem.blocks.size(); ++one) {
    const Point corner = placement.corners[one];
    ASSERT_GE(corner.x, -1);
    ASSERT_LE(corner.x + problem.blocks[one].width, placement.width);
    ASSERT_LE(corner.y + problem.blocks[one].height, placement.height);
    for (size_t other = 0; other < problem.blocks.size(); ++other) {
      const Point inner = corner + Point{1, 1};
      ASSERT_TRUE(one == other || !is_inside(problem, placement, other, inner))
          << one << " lies on " << other;
    }
  }
}

void expect_attached(const LayoutProblem& problem, const Placement& placement, Terminal terminal, Point point,
                     bool at_bottom) {
  const Block& block = problem.blocks[terminal.block];
  const Point corner = placement.corners[terminal.block];
  EXPECT_EQ(point.y, corner.y + (at_bottom ? block.height : 0));
  EXPECT_TRUE(corner.x <= point.x && point.x <= corner.x + block.width);
  EXPECT_TRUE(terminal.offset == kAnywhere || point.x == corner.x + terminal.offset);
}

Point point_on(const Curve& curve, double part) {
  const double rest = 1 - part;
  const auto along = [&](double Point::* axis) {
    return (rest * rest * rest * curve.from.*axis) + (3 * rest * rest * part * curve.pull_from.*axis) +
           (3 * rest * part * part * curve.pull_to.*axis) + (part * part * part * curve.to.*axis);
  };
  return {along(&Point::x), along(&Point::y)};
}

void expect_clear_label(const LayoutProblem& problem, const Placement& placement, size_t net) {
  const Point corner = *placement.wires[net].label;
  const Point end = corner + Point{1.0 * problem.nets[net].label_width, kLabelHeight};
  const auto covers = [&](Point point) {
    return corner.x < point.x && point.x < end.x && corner.y < point.y && point.y < end.y;
  };
  ASSERT_TRUE(corner.x >= 0 && end.x <= placement.width);
  for (size_t block = 0; block < problem.blocks.size(); ++block)
    ASSERT_FALSE(is_inside(problem, placement, block, corner) || is_inside(problem, placement, block, end));
  for (const Wire& wire : placement.wires) {
    ASSERT_FALSE(wire.label && covers(*wire.label + Point{0, 1}));
    for (const Curve& curve : wire.curves) {
      if (std::max(curve.from.y, curve.to.y) < corner.y || std::min(curve.from.y, curve.to.y) > end.y)
        continue;
      for (int step = 0; step <= 32; ++step)
        ASSERT_FALSE(covers(point_on(curve, step / 32.0))) << "net " << net;
    }
  }
}

void expect_sound(const LayoutProblem& problem, const Placement& placement) {
  expect_no_overlap(problem, placement);
  for (size_t index = 0; index < problem.nets.size(); ++index) {
    const Net& net = problem.nets[index];
    const Wire& wire = placement.wires[index];
    expect_attached(problem, placement, net.source, wire.start, true);
    if (wire.label) expect_clear_label(problem, placement, index);
    for (size_t target = 0; target < net.targets.size(); ++target) {
      expect_attached(problem, placement, net.targets[target], wire.ends[target], false);
    }
    for (const Curve& curve : wire.curves) {
      for (size_t block = 0; block < problem.blocks.size(); ++block) {
        ASSERT_FALSE(is_inside(problem, placement, block, point_on(curve, 0.5)))
            << "net " << index << " crosses " << block;
      }
    }
  }
}

TEST(Layout, EveryPlacerKeepsBlocksApartAndWiresOffThemAndOffLabels) {
  for (unsigned seed = 0; seed < 25; ++seed) {
    SCOPED_TRACE(seed);
    const LayoutProblem problem = random_problem(seed, 2 + static_cast<int>(seed));
    const Rows rows = assign_rows(problem);
    expect_sound(problem, route(problem, rows, place_plainly(rows)));
    for (const Effort effort : {Effort::Thorough, Effort::Quick}) {
      const auto centres = place_with_graphviz(rows, effort);
      ASSERT_TRUE(centres);
      expect_sound(problem, route(problem, rows, *centres));
    }
  }
}

TEST(Layout, TakesProblemsTooLargeForGraphviz) {
  const LayoutProblem problem = random_problem(1, 700);
  const auto placement = LayeredEngine().lay_out(problem);
  expect_sound(problem, *placement);
  EXPECT_GT(std::ranges::count_if(placement->wires, [](const Wire& wire) { return wire.label.has_value(); }),
            100);
}

TEST(Layout, TakesAnEmptyProblem) { EXPECT_TRUE(LayeredEngine().lay_out({})->corners.empty()); }

TEST(Layout, ReusesTheLayoutOfAnEqualProblem) {
  LayeredEngine engine;
  EXPECT_EQ(engine.lay_out(random_problem(3, 9)), engine.lay_out(random_problem(3, 9)));
  EXPECT_NE(engine.lay_out(random_problem(3, 9)), engine.lay_out(random_problem(4, 9)));
}

TEST(Layout, LinesUpAChainByItsPorts) {
  const LayoutProblem problem{.blocks = {{100, 30, 20}, {400, 200, 20}, {100, 30, 20}},
                              .nets = {{{0}, {{1, 60}}}, {{1, 330}, {{2}}}}};
  const auto placement = LayeredEngine().lay_out(problem);
  EXPECT_NEAR(placement->corners[0].x + 50, placement->corners[1].x + 60, 1);
  EXPECT_NEAR(placement->corners[2].x + 50, placement->corners[1].x + 330, 1);
}

LayoutProblem chain_of(int length) {
  LayoutProblem problem{.blocks = std::vector<Block>(length, {100, 30, 20})};
  for (int block = 0; block + 1 < length; ++block) problem.nets.push_back({{block}, {{block + 1}}});
  return problem;
}

TEST(Layout, KeepsALongChainFromDriftingSideways) {
  LayoutProblem problem{.blocks = std::vector<Block>(30, {400, 200, 20})};
  for (int block = 0; block < 29; ++block) problem.nets.push_back({{block, 330}, {{block + 1, 60}}});
  const auto placement = LayeredEngine().lay_out(problem);
  expect_sound(problem, *placement);
  EXPECT_EQ(placement->corners[29].x, placement->corners[1].x);
}

TEST(Layout, StartsBranchesInOneRowAndInTheirOrder) {
  // Block 0 feeds 1, 2 and 3. The middle branch is the longest, and the outer two meet first.
  const LayoutProblem problem{.blocks = std::vector<Block>(9, {100, 30, 20}),
                              .nets = {{{0}, {{3}, {1}, {2}}},
                                       {{2}, {{4}}},
                                       {{4}, {{5}}},
                                       {{5}, {{6}}},
                                       {{1}, {{7}}},
                                       {{3}, {{7}}},
                                       {{6}, {{8}}},
                                       {{7}, {{8}}}}};
  const std::vector<Point> corners = LayeredEngine().lay_out(problem)->corners;
  EXPECT_TRUE(corners[1].y == corners[2].y && corners[2].y == corners[3].y);
  EXPECT_TRUE(corners[1].x < corners[2].x && corners[2].x < corners[3].x);
}

TEST(Layout, GivesAWidelySharedValueOneTrunk) {
  LayoutProblem problem = chain_of(80);
  for (int reader = 2; reader < 80; ++reader) problem.nets.front().targets.push_back({reader});
  EXPECT_EQ(assign_rows(problem).vertices.size(), 80U + 78U);
}

TEST(Layout, SendsLongWiresAroundTheSideWhereWaypointsWouldExplode) {
  LayoutProblem problem = chain_of(400);
  for (int block = 0; block < 300; ++block) problem.nets[block].targets.push_back({399});
  const Rows rows = assign_rows(problem);
  EXPECT_EQ(rows.vertices.size(), 400U);
  EXPECT_EQ(rows.detours.size(), 300U);
}

}  // namespace
}  // namespace spanlight::ui
