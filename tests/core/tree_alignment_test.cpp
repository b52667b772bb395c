// Pairing the layers of two trees.
#include "core/analysis/tree_alignment.h"

#include <gmock/gmock.h>

#include "core/support/hashing.h"
#include "core/support/text.h"

namespace spanlight {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

/// From layers such as `blocks.0.conv=conv#7`: a path, what it is made of, and perhaps what it holds.
struct Sketch {
  Sketch(const std::vector<std::string>& layers) {
    for (const std::string& text : layers) {
      const std::vector<std::string> parts = split(text, '=');
      const std::vector<std::string> kind = split(parts[1], '#');
      TreeLayer& layer = tree[add(parts[0])];
      layer.structure = {hash_text(kind[0])};
      if (kind.size() > 1) layer.content = {hash_text(kind[1])};
    }
  }

  uint32_t add(const std::string& path) {
    if (const auto known = std::ranges::find(paths, path); known != paths.end()) return known - paths.begin();
    const size_t dot = path.rfind('.');
    const uint32_t parent = dot == std::string::npos ? 0 : add(path.substr(0, dot));
    tree.push_back({path.substr(dot + 1), parent});
    paths.push_back(path);
    return paths.size() - 1;
  }

  std::vector<TreeLayer> tree{{}};
  std::vector<std::string> paths{""};
};

/// Of the layers with a structure, those that keep neither their path nor their partner.
std::vector<std::string> moves(const Sketch& a, const Sketch& b) {
  const TreeAlignment alignment = align_trees(a.tree, b.tree);
  std::vector<std::string> found;
  for (size_t layer = 0; layer < a.tree.size(); ++layer) {
    const std::optional<uint32_t> other = alignment.of_a[layer].layer;
    if (a.tree[layer].structure.empty() || (other && b.paths[*other] == a.paths[layer])) continue;
    found.push_back(other ? cat(a.paths[layer], '>', b.paths[*other]) : '-' + a.paths[layer]);
  }
  for (size_t layer = 0; layer < b.tree.size(); ++layer) {
    if (!b.tree[layer].structure.empty() && !alignment.of_b[layer].layer)
      found.push_back('+' + b.paths[layer]);
  }
  return found;
}

TEST(TreeAlignment, APathHoldsWhateverTheLayerHasBecome) {
  EXPECT_THAT(moves({{"0=conv#1", "1=relu", "2=conv#2", "act=relu"}},
                    {{"0=conv#3", "1=gelu", "2=conv#4", "act=tanh"}}),
              IsEmpty());
}

TEST(TreeAlignment, ContentTellsWhichOfAlikeBlocksIsNew) {
  const Sketch before({"layer0=conv#a", "layer1=conv#b", "layer2=conv#c"});
  const Sketch after({"layer0=conv#a", "layer1=conv#new", "layer2=conv#b", "layer3=conv#c"});
  EXPECT_THAT(moves(before, after), ElementsAre("layer1>layer2", "layer2>layer3", "+layer1"));
  EXPECT_THAT(moves(after, before), ElementsAre("-layer1", "layer2>layer1", "layer3>layer2"));
  EXPECT_EQ(align_trees(before.tree, after.tree).of_a[2].naming, Naming::Renumbered);
}

TEST(TreeAlignment, WithoutContentTheLastOfAlikeBlocksIsNew) {
  EXPECT_THAT(moves({{"0=conv#a", "1=conv#b"}}, {{"0=conv#x", "1=conv#y", "2=conv#z"}}), ElementsAre("+2"));
}

TEST(TreeAlignment, AChangedActivationKeepsItsPlaceAfterAnInsertion) {
  EXPECT_THAT(moves({{"0=conv#a", "1=relu", "2=conv#b"}}, {{"0=pad", "1=conv#a", "2=gelu", "3=conv#b"}}),
              ElementsAre("0>1", "1>2", "2>3", "+0"));
}

TEST(TreeAlignment, ABlockThatTakesAnothersPlaceIsNotThatBlock) {
  EXPECT_THAT(moves({{"0=conv#a", "1=conv#b", "2=conv#c", "3=conv#d"}},
                    {{"0=conv#new", "1=conv#a", "2=conv#b", "3=conv#c"}}),
              ElementsAre("0>1", "1>2", "2>3", "-3", "+0"));
}

TEST(TreeAlignment, SeesThroughAWrapperThatHasTheNameOfWhatItHolds) {
  EXPECT_THAT(moves({{"model.embed=gather#a", "model.norm=norm", "head=matmul#b"}},
                    {{"model.model.embed=gather#a", "model.model.norm=norm", "model.head=matmul#b"}}),
              ElementsAre("model.embed>model.model.embed", "model.norm>model.model.norm", "head>model.head"));
}

TEST(TreeAlignment, FindsALayerWithinAnAdapter) {
  EXPECT_THAT(moves({{"q=matmul 8x8#a", "k=matmul 8x8#b"}},
                    {{"q.base_layer=matmul 8x8#a", "q.lora=matmul 2x8#c", "k=matmul 8x8#b"}}),
              ElementsAre("q>q.base_layer", "+q.lora"));
}

TEST(TreeAlignment, FindsLayersThatWereRegrouped) {
  EXPECT_THAT(moves({{"conv=conv#a", "norm=norm#b", "act=relu", "head=matmul#c"}},
                    {{"stem.0=conv#a", "stem.1=norm#b", "stem.2=relu", "head=matmul#c"}}),
              ElementsAre("conv>stem.0", "norm>stem.1", "act>stem.2"));
}

TEST(TreeAlignment, FollowsAnInsertionThroughThousandsOfBlocks) {
  std::vector<TreeLayer> before{{}};
  std::vector<TreeLayer> after{{}, {"0", 0, {1}, {0}}};
  for (uint64_t block = 0; block < 5000; ++block) {
    before.push_back({cat(block), 0, {1}, {block + 1}});
    after.push_back({cat(block + 1), 0, {1}, {block + 1}});
  }
  const TreeAlignment alignment = align_trees(before, after);
  EXPECT_FALSE(alignment.of_b[1].layer);
  EXPECT_EQ(alignment.of_a.back().layer, after.size() - 1);
}

}  // namespace
}  // namespace spanlight
