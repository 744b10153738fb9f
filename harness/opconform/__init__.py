"""The harness: command line, environments, workers, shrinking and the gate. It knows no op."""
