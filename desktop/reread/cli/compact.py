import click


@click.command()
def compact() -> None:
    """Compact."""
