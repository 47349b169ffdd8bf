"""Chapter 00: the whole method, by hand."""
