# Spanlight's CUDA comparison tests, for a machine that has only NVIDIA's driver, CMake and a C++20 compiler.
# The command `sh run.sh` builds and runs them.
cmake_minimum_required(VERSION 3.16)
project(SpanlightCudaKit LANGUAGES CXX)

file(GLOB_RECURSE sources source/*.cpp)
add_executable(run_cuda_kit ${sources})
target_compile_features(run_cuda_kit PRIVATE cxx_std_20)
target_include_directories(run_cuda_kit PRIVATE source)
target_link_libraries(run_cuda_kit PRIVATE ${CMAKE_DL_LIBS})
