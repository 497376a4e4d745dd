"""Readers for the files that users bring.

Formats are told apart by content, never by extension.
"""
