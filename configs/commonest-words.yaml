# Stages may follow a count: here, the 20 commonest words.
input: samples/notes.txt
stages:
  - word_count: {ignore_case: true}
  - top: {by: count, count: 20}
