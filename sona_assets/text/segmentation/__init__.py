"""Splits a document into paragraphs, speaker turns and sentences."""
