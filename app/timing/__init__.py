"""From tokens and attention to words and times. Array code only: no model, no files."""
