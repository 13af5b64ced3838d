from .correlations import CorrelationMatrix as CorrelationMatrix
from .correlations import correlation_matrix as correlation_matrix
from .reading import Reading as Reading
from .reading import read as read
from .strata import StrataReading as StrataReading
