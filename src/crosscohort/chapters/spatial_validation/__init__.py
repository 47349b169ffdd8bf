"""Chapter 11: Does it work far from where it was trained?"""
