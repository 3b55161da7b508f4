"""Feature sets, resamplers, models and their evaluation protocols."""

# The evaluation protocols, strictest first. They are defined here so that the CLI need not import NumPy.
PROTOCOLS = ("unseen_speech", "kfold", "random")
