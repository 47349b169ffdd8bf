"""Chapter 01: What data are there?"""
