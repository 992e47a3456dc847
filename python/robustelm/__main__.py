"""``python -m robustelm``."""

import sys

from robustelm._cli.main import main

if __name__ == "__main__":
    sys.exit(main())
