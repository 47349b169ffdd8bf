"""Chapter 02: How do classes and cohorts differ?"""
