from .reading import Reading as Reading
from .reading import read as read
