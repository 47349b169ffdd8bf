"""Chapter 07: What does the model rely on?"""
