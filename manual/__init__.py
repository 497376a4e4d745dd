"""The scripts that make the docs' pictures and the reference of the Python API."""
