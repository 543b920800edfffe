"""Real inputs, from the user's folder to the file that the runner reads. One sample is in memory at a time."""
