"""Chapter 06: What survives the move to another cohort?"""
