# Everything that builds, checks and runs Spanlight, but for QCustomPlot, which conda-forge lacks.
# packaging/dev reads this file line by line: keep to one plain entry a line.
channels:
  - conda-forge
dependencies:
  # Libraries of the product
  - libtorch=2.13.*=cpu_mkl*
  - qt6-main=6.12
  - llvmdev=19.1          # PoCL shares the process, so both must use one LLVM
  - graphviz=14.1
  - onednn=3.13.*=omp*
  - nlohmann_json=3.12
  - cli11=2.7
  - libzip
  - mimalloc=3
  - opencl-headers
  - ocl-icd
  - ocl-icd-system        # lets the OpenCL loader see the system's GPU drivers
  - pocl-cpu=7.1
  # Build tools
  - gxx_linux-64=14
  - sysroot_linux-64=2.28 # the oldest glibc that the portable worker runs on
  - cmake>=3.28
  - ninja
  - ccache
  - mold
  - pkg-config
  - libgl-devel
  # Tests and linters
  - gtest=1.17
  - gmock=1.17
  - benchmark=1.9
  - hypothesis
  - openssh=10.5          # the tests of --host start its sshd
  - clang-format=19.1
  - ruff
  - mypy
  - shellcheck
  # The export helper, test models and the benchmark's peers
  - python=3.11
  - pytorch=2.13.*=cpu_mkl*
  - torchvision=0.28
  - transformers=5.17
  - timm
  - pysoundfile=0.14      # sound files other than WAV
  - onnx
  - onnxruntime=1.26.*=*cpu
