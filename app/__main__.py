"""`python -m hopfkit`."""

from hopfkit.cli import main

main()
