"""A folder per chapter: the settings, method, figures and sentences that it alone needs."""
