import sys

from contenox_render.cli.main import main

sys.exit(main())
