"""Send events to a seqd server, and read the records that it writes.

`Client` sends. `read` gives Arrow record batches, and needs pyarrow. `seqd.torch.loader` gives
batches for PyTorch.
"""

from seqd._client import Client, Rejected, Unavailable
from seqd._read import read

__all__ = ["Client", "Rejected", "Unavailable", "read"]
