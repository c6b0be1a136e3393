from contenox_render.cli.main import command

command()
