"""Makes a model file that Spanlight opens. `spanlight export` runs this; docs/export.md is its manual."""

import sys

from spanlight_export.command import main

if __name__ == "__main__":
    del sys.path[0]  # Or this file would shadow a module of the user's named export.
    main()
