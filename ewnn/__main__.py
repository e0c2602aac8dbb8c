"""`python -m ewnn` is the `ewnn` command."""

from ewnn.cli import main

if __name__ == "__main__":
    main()
