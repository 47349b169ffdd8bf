"""Tables, their sources and their simulated twins."""
