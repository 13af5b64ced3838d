"""Each module here is one table of `make bench`, and is found by its file name.

Its docstring is printed above the table. Its `CASES` maps each row's name to a function of no
arguments that returns a `harness.Case`. Use only bayesjax's public names, so that a case can also
time another release.
"""
