"""The served champion: its artifact, calibration and abstention."""
