"""Sequencing reads: their files, their samples and their tetramer counts."""
