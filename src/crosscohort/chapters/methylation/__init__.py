"""Chapter 09: Which CpGs differ between the groups?"""
