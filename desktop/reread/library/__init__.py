"""The disposable cache of everything that the sources hold."""
