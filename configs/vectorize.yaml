# Hashed word counts and a label for each document, as scikit-learn loads them.
input: samples/labelled-notes.jsonl
stages:
  - vectorize: {column: text, label: topic}
output: results/notes.svmlight
