"""Chapter 13: Do models of 16S reads hold up in new studies?"""
