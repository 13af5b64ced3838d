"""Pictures of results. Each function draws on the Axes it is given, or a new one, and returns it.

They need matplotlib, which is the `plot` extra.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
