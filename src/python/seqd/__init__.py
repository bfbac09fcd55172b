"""Send events to a seqd server, and read the records that it writes.

`Client` sends, and reads open sessions, which a `Layout` turns into NumPy arrays. `read` gives
Arrow record batches, and needs pyarrow. `seqd.torch.loader` gives batches for PyTorch.
"""

from seqd._client import Client, Rejected, Unavailable
from seqd._layout import Layout
from seqd._read import read

__all__ = ["Client", "Layout", "Rejected", "Unavailable", "read"]
