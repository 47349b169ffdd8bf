"""Chapter 14: Do networks that read the sequences do better?"""
