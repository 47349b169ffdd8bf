"""Chapter 08: What does the saved model say about a new cohort?"""
