import sys

from edgeaad.commands import main

sys.exit(main())
