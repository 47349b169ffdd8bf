"""Models of several blocks of predictors measured on the same samples."""
