"""The registry of public files, and a module per public data set with its simulated twin."""
