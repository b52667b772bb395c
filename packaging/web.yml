# The environment that checks the report's page: its linter, its type checker, and a browser to click it in.
channels:
  - conda-forge
dependencies:
  - biome=2.4
  - typescript=5.9
  - firefox=157
  - gtk3=3.24             # Firefox loads these two, and its package brings neither
  - alsa-lib=1.2
  - geckodriver=0.37
  - selenium=4.51
  - python=3.11
