"""Pure data and rules. Nothing here touches a file."""
