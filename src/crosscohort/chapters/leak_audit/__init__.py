"""Chapter 04: How much would a leak add?"""
