from .._engine.partial import Partial as Partial
from .._engine.partial import without_failed_rows as without_failed_rows
