#include "core/runtime/default_threads.h"

#include "tests/support/scratch_folder.h"

namespace spanlight::test {
namespace {

TEST(CpuQuota, IsTheLeastOfNestedGroupsOfVersion2RoundedUp) {
  const ScratchFolder machine;
  EXPECT_EQ(cpu_quota(machine.root()), std::nullopt);
  machine.write("proc/self/cgroup", "0::/outer/pod:inner\n");
  const auto quota_after = [&](const char* group, const char* limit) {
    machine.write(cat("sys/fs/cgroup/", group, "/cpu.max"), limit);
    return cpu_quota(machine.root());
  };
  EXPECT_EQ(quota_after("outer/pod:inner", "max 100000\n"), std::nullopt);
  EXPECT_EQ(quota_after("outer/neighbour", "100000 100000\n"), std::nullopt);
  EXPECT_EQ(quota_after("outer", "400000 50000\n"), 8);
  EXPECT_EQ(quota_after("outer/pod:inner", "1600000 100000\n"), 8);
  EXPECT_EQ(quota_after("outer/pod:inner", "250000 100000\n"), 3);
  for (const char* nonsense : {"", "5000", "5000 0", "-5 100", "many few", "99999999999999999999999 1"})
    EXPECT_EQ(quota_after("outer/pod:inner", nonsense), 8) << nonsense;
  EXPECT_EQ(quota_after(".", "1000 100000\n"), 1);
}

TEST(CpuQuota, ComesFromTheCpuControllerOfVersion1) {
  const ScratchFolder machine;
  machine.write("proc/self/cgroup", "5:cpuset:/other\n4:cpuacct,cpu:/docker/job\n0::/\n");
  const auto quota_after = [&](const char* group, int64_t quota) {
    machine.write(cat("sys/fs/cgroup/cpu/", group, "/cpu.cfs_quota_us"), cat(quota, '\n'));
    machine.write(cat("sys/fs/cgroup/cpu/", group, "/cpu.cfs_period_us"), "100000\n");
    return cpu_quota(machine.root());
  };
  EXPECT_EQ(quota_after("other", 100'000), std::nullopt);
  EXPECT_EQ(quota_after(".", -1), std::nullopt);
  // A container sees its own group at the top.
  EXPECT_EQ(quota_after(".", 600'000), 6);
  EXPECT_EQ(quota_after("docker", 400'000), 4);
  EXPECT_EQ(quota_after("docker/job", -1), 4);
  EXPECT_EQ(quota_after("docker/job", 200'000), 2);
}

TEST(OpenMpThreads, AreTheFirstOfAListAndNeverNonsense) {
  for (const char* value : {"3", " 3 ", "+3", "3,2,1", "3 , 2"})
    EXPECT_EQ(parse_openmp_threads(value), 3) << value;
  for (const char* value :
       {"", " ", "0", "-2", "all", "2.5", "2x", "2 2", ",2", "1025", "99999999999999999999"})
    EXPECT_EQ(parse_openmp_threads(value), std::nullopt) << value;
}

}  // namespace
}  // namespace spanlight::test
