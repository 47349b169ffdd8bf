"""What several chapters share: the figure style, plots, tables and sentences."""
