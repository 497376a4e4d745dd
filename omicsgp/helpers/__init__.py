"""What any part of the package may need: arrays, cells of text, files and names."""
