"""`python -m linklab` is the `linklab` command."""

from linklab.cli.main import main

if __name__ == "__main__":
    main()
