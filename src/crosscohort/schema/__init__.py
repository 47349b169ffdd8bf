"""What a parameter file may say."""
