# The generator's own hook applies ruff's default fixes, one of which breaks the types in its
# client.py, whatever the document.
post_hooks:
  - ruff check --isolated --select F,I --fix-only .
