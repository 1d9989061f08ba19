"""What to do about a doubtful window. Every such decision is made in this package.

`effort` is the plan that an engine runs on one encoding. `hearing` then looks at the words and
their times, by way of `coverage`, and may have parts of the window heard again.
"""
