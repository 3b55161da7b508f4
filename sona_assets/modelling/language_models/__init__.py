"""Classifiers that adapt pretrained language models to the speakers. They require the extra `pretrained`."""
