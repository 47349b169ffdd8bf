"""A first look at a table of one's own: the work behind `init` and `check`."""
