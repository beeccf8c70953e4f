"""The centre of the window: a host that shows one page, which a `Location` names."""
