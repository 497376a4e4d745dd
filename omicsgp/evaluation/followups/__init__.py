"""Questions that are answered by fitting one configuration again."""
