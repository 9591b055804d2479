"""Batch scoring for text-to-speech."""
