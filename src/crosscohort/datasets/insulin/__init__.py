"""NHANES, KNHANES and Taiwan Biobank, harmonised for the study of insulin resistance."""
