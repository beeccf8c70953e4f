from .totals import GROUPINGS, Tally, Totals, add_up

__all__ = ["GROUPINGS", "Tally", "Totals", "add_up"]
