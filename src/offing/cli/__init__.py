"""Arguments, progress and messages. The work is imported only once a command runs."""
