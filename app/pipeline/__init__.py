"""One task, from its audio to its transcript. Start at file.py."""
