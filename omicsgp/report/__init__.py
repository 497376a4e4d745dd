"""Reports, computed from run folders alone.

Sections build elements, and renderers write them out.
"""
