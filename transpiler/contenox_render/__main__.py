import sys

from contenox_render.cli.main import command

sys.exit(command())
