"""Text encoders and fitted feature transformers."""
