"""Methylation arrays: readings streamed by probe blocks, and what is known about the probes."""
