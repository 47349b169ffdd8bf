"""Chapter 12: Does combining blocks help?"""
