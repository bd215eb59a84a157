import sys

from queuewarden.cli import main

sys.exit(main())
