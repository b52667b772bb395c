# Packs the tree that `cmake --install` made of the checkout's build. package.py sets the variables.
package:
  name: spanlight
  version: ${{ env.get("SPANLIGHT_VERSION") }}

source:
  path: ${{ env.get("SPANLIGHT_TREE") }}
  use_gitignore: false

build:
  number: 0
  string: ${{ env.get("SPANLIGHT_BUILD_STRING") }}
  script: |
    cp -a bin lib share "$PREFIX"
    # The Python package, for whichever Python the environment has or gets.
    for minor in $(seq 9 19); do
      mkdir -p "$PREFIX/lib/python3.$minor/site-packages"
      echo ../../../share/spanlight/python >"$PREFIX/lib/python3.$minor/site-packages/spanlight.pth"
    done
  dynamic_linking:
    # The libraries are not installed while packing. `packaging/dev package --check` resolves them for real.
    missing_dso_allowlist: ["*"]

requirements:
  # No Python: only `export`, `record` and the Python package need one. A test keeps these versions equal to those of environment.yml.
  run:
    - __glibc >=2.34
    - libgcc >=14
    - libstdcxx >=14
    - libtorch 2.13.* cpu_mkl*
    - qt6-main 6.12.*
    - libllvm19 19.1.*
    - graphviz 14.1.*
    - onednn 3.13.* omp*
    - libzip >=1.12,<2
    - mimalloc >=3.2,<4
    - ocl-icd >=2.3,<3
    - ocl-icd-system
  run_constraints:
    # PoCL is optional. It shares the process, so it must be built on the same LLVM.
    - pocl-cpu 7.1.*

about:
  summary: Follow a PyTorch model's layers to their kernels, time and error
  description: |
    Spanlight opens a PyTorch model, shows its layers beside the IR that its own compiler makes of them,
    and compiles, runs and profiles it. `spanlight export` and the examples also need Python with PyTorch.
  license: GPL-3.0-or-later
  license_file: share/licenses/spanlight/
