"""Floor 7: from files and data frames to models."""

import lazy_loader

# The command line imports the light modules here without waiting for Arrow.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
