"""Speaker prediction for the CLI, the web app and Python."""
