"""Chapter 15: What goes in the paper?"""
