"""Run the `luroth` command as `python -m luroth`."""

from luroth.cli import main

main(prog_name="luroth")
