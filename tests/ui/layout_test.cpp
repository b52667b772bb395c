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
    problem.blocks.push_back({60 + (2 * below(150)), 20 + below(90), 16});
  const auto terminal = [&](int block) {
    return Terminal{block, below(3) == 0 ? 4 + below(problem.blocks[block].width - 8) : kAnywhere};
  };
  for (int block = 0; block + 1 < blocks; ++block) {
    if (below(8) == 0) continue;
    Net net{.source = terminal(block)};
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

Point middle_of(const Curve& curve) {
  return {(curve.from.x + (3 * (curve.pull_from.x + curve.pull_to.x)) + curve.to.x) / 8,
          (curve.from.y + (3 * (curve.pull_from.y + curve.pull_to.y)) + curve.to.y) / 8};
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

void expect_sound(const LayoutProblem& problem, const Placement& placement) {
  expect_no_overlap(problem, placement);
  for (size_t index = 0; index < problem.nets.size(); ++index) {
    const Net& net = problem.nets[index];
    const Wire& wire = placement.wires[index];
    expect_attached(problem, placement, net.source, wire.start, true);
    for (size_t target = 0; target < net.targets.size(); ++target) {
      expect_attached(problem, placement, net.targets[target], wire.ends[target], false);
    }
    for (const Curve& curve : wire.curves) {
      for (size_t block = 0; block < problem.blocks.size(); ++block) {
        ASSERT_FALSE(is_inside(problem, placement, block, middle_of(curve)))
            << "net " << index << " crosses " << block;
      }
    }
  }
}

TEST(Layout, EveryPlacerKeepsBlocksApartAndWiresOffThem) {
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
  expect_sound(problem, *LayeredEngine().lay_out(problem));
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
