"""`python -m gateway` is `pgintent`."""

from gateway.cli.main import main

if __name__ == "__main__":
    main(prog_name="pgintent")
