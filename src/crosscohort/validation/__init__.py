"""Testing a frozen model, or a column of scores, on a labelled table."""
