#!/usr/bin/env python
"""The `queuewarden` command, under the name that Django's users expect."""

import sys

from queuewarden.cli import main

if __name__ == "__main__":
    sys.exit(main())
