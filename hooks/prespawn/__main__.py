import os
import sys

# `python -m` puts the current folder first, where a scanned repository's `yaml.py` would be imported in place of ours.
if sys.path[0] == os.getcwd() and not __file__.startswith(os.path.join(sys.path[0], "prespawn", "")):
    del sys.path[0]

from prespawn.cli import main

sys.exit(main())
