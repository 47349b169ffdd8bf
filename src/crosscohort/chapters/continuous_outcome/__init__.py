"""Chapter 10: How well is the outcome predicted as a number?"""
