"""One package for each feature.

Other code imports only the names that a feature's `__init__.pyi` lists. Each is loaded when first used, since
loading every feature would double the start-up time of a command.
"""
