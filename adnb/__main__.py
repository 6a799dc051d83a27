"""`python -m adnb` is the command `adnb`."""

import sys

from adnb.cli import main

sys.exit(main())
