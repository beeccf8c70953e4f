"""Finds secrets and personal data in JSON values, and puts placeholders in their place."""
