"""Executed chapters, and the site and report that are made from them."""
