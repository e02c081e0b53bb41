# Counts the words of each topic. benchmarks/documents.py writes such input at any size.
input:
  path: samples/documents.jsonl
  columns: {text: text, topic: integer}
stages:
  - tokenize: {column: text, into: word}
  - group_by: {keys: [topic, word]}
