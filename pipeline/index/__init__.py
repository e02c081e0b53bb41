"""The index: a library's records, with fingerprints that say which of them a query needs. See docs/index.md."""
