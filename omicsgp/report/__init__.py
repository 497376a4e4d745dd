"""Reports, computed from run folders alone.

Sections build blocks, and renderers write them out.
"""
