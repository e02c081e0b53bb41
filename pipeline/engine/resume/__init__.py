"""The work folder, from which an interrupted run goes on."""
