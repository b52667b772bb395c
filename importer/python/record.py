"""Times a model by layer in PyTorch. `spanlight record` runs this; docs/record.md is its manual."""

import sys

from spanlight_export.record.command import main

if __name__ == "__main__":
    del sys.path[0]  # Or this file would shadow a module of the user's named record.
    main()
