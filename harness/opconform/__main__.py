"""The entry point."""

import os


def main() -> None:
    """Run the command line."""
    # The work is spread over processes, which threads inside BLAS would only compete with.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    from opconform.cli import app

    app(prog_name="opconform")


if __name__ == "__main__":
    main()
