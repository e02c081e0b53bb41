input: {path: samples/requests.log, format: apache_log}
stages:
  - uuid
  - keep: samples/mine.py:is_human
  - map: samples/mine.py:add_section
output: {database: sqlite:///results/logs.db, table: access}
