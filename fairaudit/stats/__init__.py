"""Intervals and tests, for the core and for plugins. Every interval is at 95%.

Like SciPy's functions, these take one group's figures or arrays of many groups', and answer in kind.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
