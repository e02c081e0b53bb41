# Prints how often one word occurs, in any letter case.
input: samples/notes.txt
stages:
  - word_search: the
