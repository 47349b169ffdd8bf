"""Chapter 16: Does the result survive a reviewer's requests?"""
