"""The results model, and the reports that are made from it alone."""
