# Searches every file under molecules/ in the bucket. Leave out endpoint_url for Amazon's own S3.
input: s3://${BUCKET}/molecules/
stages:
  - search: NC(=O)C(=O)N
output: s3://${BUCKET}/oxamides.parquet/
storage_options:
  endpoint_url: ${AWS_ENDPOINT_URL}
  key: ${AWS_ACCESS_KEY_ID}
  secret: ${AWS_SECRET_ACCESS_KEY}
