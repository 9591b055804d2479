"""The record: SQL tables and the content-addressed audio store."""
