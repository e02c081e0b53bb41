"""Where a pass ends. A sink has a side that runs on workers and a collector that runs on the client."""
