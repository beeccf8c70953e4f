"""Files shipped with Reread: icons, fonts, the demo and the export schema."""
