"""The entry point."""

import os


def main() -> None:
    """Run the command line."""
    # The work is spread over processes, which threads inside BLAS would only compete with.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    from opconform.cache import cache_folder
    from opconform.cli import app

    # It would otherwise keep its list of fonts elsewhere, and read the user's own style.
    os.environ["MPLCONFIGDIR"] = str(cache_folder() / "matplotlib")
    app(prog_name="opconform")


if __name__ == "__main__":
    main()
