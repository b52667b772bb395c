// How many threads to use where the user has named no number.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace spanlight {

/// What OMP_NUM_THREADS asks for. Without it, the cores that the process may run on, up to its CPU quota.
int default_threads();

/// The first number of a value of OMP_NUM_THREADS, such as `4,2`: the others are for nested loops. Absent
/// where that is no number from 1 to 1024.
std::optional<int> parse_openmp_threads(std::string_view value);

/// A line that says so where OMP_NUM_THREADS is set to something else; otherwise empty.
std::string openmp_threads_warning();

/// The least quota of the control groups around this process, in cores and rounded up. Absent where none has
/// one. `root` holds `proc` and `sys`.
std::optional<int> cpu_quota(const std::string& root = "");

}  // namespace spanlight
