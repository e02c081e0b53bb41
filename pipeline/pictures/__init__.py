"""Results and reports as pictures: the small summaries that workers make for them, and the pages."""
