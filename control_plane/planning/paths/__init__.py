"""Works out what changed paths mean: which patterns match them, who owns them, and what they lead to."""
