"""`python -m streamsmooth` is the `streamsmooth` command."""

from streamsmooth.cli.main import main

if __name__ == "__main__":
    main()
