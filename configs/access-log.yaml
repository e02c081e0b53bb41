# One pass over a web server's log feeds three outputs.
input: {path: samples/requests.log, format: apache_log}
stages:
  - uuid
branches:
  traffic:
    stages:
      - group_by: {keys: status, sum: bytes, max: time}
  errors:
    stages:
      - filter: status >= 400 and "bot" not in lower(user_agent)
      - select: [uuid, time, uri as page, status]
    output: results/errors.csv
  largest:
    stages:
      - top: {by: bytes, count: 2}
    output: results/largest.parquet
