"""Lists, recalls, edits and imports memories."""
