from .totals import GROUPINGS, Tally, Totals, UsageTotals

__all__ = ["GROUPINGS", "Tally", "Totals", "UsageTotals"]
