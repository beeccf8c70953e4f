"""The data export of Claude.ai."""
