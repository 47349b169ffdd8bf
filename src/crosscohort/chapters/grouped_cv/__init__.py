"""Chapter 03: does the model work in a cohort that it has never seen?"""
