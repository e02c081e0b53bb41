"""From a stored file to its content: ranges, compression and encodings. Nothing here knows a format."""
