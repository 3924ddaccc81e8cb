"""The Slack door: a slash command, a message shortcut and mentions."""
