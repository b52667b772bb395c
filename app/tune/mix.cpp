// This is a knapsack with several choices for each item. Noise gets a price in milliseconds, and the cheapest
// path through the blocks at that price is found as by Viterbi. Bisection finds the lowest price at which the
// path is exact enough. Single blocks then use up the noise that is left.
#include "app/tune/mix.h"

#include <algorithm>
#include <cmath>

namespace spanlight::tuning {
namespace {

constexpr int kBisections = 40;
constexpr int kMostSingleMoves = 64;
constexpr double kLowestPrice = 1e-12;
constexpr double kHighestPrice = 1e30;

/// Of entering a block in one setting from the block before it in another.
double switch_cost(const MixProblem& problem, size_t block, size_t from, size_t to) {
  if (from == to) return 0;
  const size_t layers = std::min(problem.blocks[block - 1].layers, problem.blocks[block].layers);
  return problem.switch_ms + (problem.copy_ms[from][to] * static_cast<double>(layers));
}

/// A block's own time in a setting, and the switches at both its ends.
double local_cost(const MixProblem& problem, const std::vector<size_t>& settings, size_t block,
                  size_t setting) {
  const bool is_last = block + 1 == settings.size();
  return problem.blocks[block].offers[setting].ms +
         (block == 0 ? 0 : switch_cost(problem, block, settings[block - 1], setting)) +
         (is_last ? 0 : switch_cost(problem, block + 1, setting, settings[block + 1]));
}

Mix mix_of(const MixProblem& problem, const std::vector<size_t>& settings) {
  Mix mix{settings};
  for (size_t block = 0; block < settings.size(); ++block) {
    const Block::Offer& offer = problem.blocks[block].offers[settings[block]];
    mix.ms += offer.ms + (block == 0 ? 0 : switch_cost(problem, block, settings[block - 1], settings[block]));
    mix.noise += offer.noise;
  }
  return mix;
}

Mix cheapest_at(const MixProblem& problem, double price) {
  const size_t count = problem.copy_ms.size();
  std::vector<double> costs(count);
  std::vector came_from(problem.blocks.size(), std::vector<size_t>(count));
  for (size_t block = 0; block < problem.blocks.size(); ++block) {
    std::vector<double> next(count);
    for (size_t to = 0; to < count; ++to) {
      const auto cost_from = [&](size_t from) {
        return block == 0 ? 0 : costs[from] + switch_cost(problem, block, from, to);
      };
      size_t& best = came_from[block][to] = to;
      for (size_t from = 0; from < count; ++from) {
        if (cost_from(from) < cost_from(best)) best = from;
      }
      const Block::Offer& offer = problem.blocks[block].offers[to];
      next[to] = cost_from(best) + offer.ms + (price * offer.noise);
    }
    costs = std::move(next);
  }
  std::vector<size_t> settings(problem.blocks.size());
  auto setting = static_cast<size_t>(std::ranges::min_element(costs) - costs.begin());
  for (size_t block = settings.size(); block-- > 0; setting = came_from[block][setting])
    settings[block] = setting;
  return mix_of(problem, settings);
}

/// False where no block can get faster alone.
bool move_one_block(const MixProblem& problem, Mix& mix) {
  std::optional<std::pair<size_t, size_t>> move;
  double most_gain = 0;
  for (size_t block = 0; block < mix.settings.size(); ++block) {
    const std::vector<Block::Offer>& offers = problem.blocks[block].offers;
    const size_t now = mix.settings[block];
    for (size_t setting = 0; setting < offers.size(); ++setting) {
      const double gain =
          local_cost(problem, mix.settings, block, now) - local_cost(problem, mix.settings, block, setting);
      if (gain <= most_gain || mix.noise - offers[now].noise + offers[setting].noise > problem.most_noise)
        continue;
      most_gain = gain;
      move = {block, setting};
    }
  }
  if (!move) return false;
  mix.settings[move->first] = move->second;
  mix = mix_of(problem, mix.settings);
  return true;
}

}  // namespace

std::optional<Mix> fastest_mix(const MixProblem& problem) {
  double low = kLowestPrice;
  double high = kHighestPrice;
  Mix mix = cheapest_at(problem, high);
  if (mix.noise > problem.most_noise) return std::nullopt;
  for (int step = 0; step < kBisections; ++step) {
    const double price = std::sqrt(low * high);
    Mix next = cheapest_at(problem, price);
    const bool fits = next.noise <= problem.most_noise;
    (fits ? high : low) = price;
    if (fits) mix = std::move(next);
  }
  for (int move = 0; move < kMostSingleMoves && move_one_block(problem, mix); ++move) {
  }
  return mix;
}

}  // namespace spanlight::tuning
