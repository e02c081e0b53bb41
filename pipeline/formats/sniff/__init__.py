"""Works out from a table's first rows how it is separated, where it starts, and which columns are which.

docs/formats.md states the rules. Text files, workbooks, JSON lines, Parquet, SD tags and files of queries all use them.
"""
