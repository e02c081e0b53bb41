# Prints each word and its count, sorted by word.
input: samples/greetings.txt
stages:
  - word_count
