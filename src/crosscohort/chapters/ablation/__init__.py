"""Chapter 05: Which modelling choices matter?"""
