"""Takes the user's own Python from the client to the processes that run it."""
