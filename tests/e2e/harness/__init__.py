"""What the end-to-end tests share: a real server, real TensorFlow, and the sample data."""

import os

# Both are read when TensorFlow is imported. Only protobuf's Python back end sorts map keys
# bytewise, as seqd does: the default one puts `item_id` before `item`.
os.environ["PROTOCOL_BUFFERS_PYTHON_IMPLEMENTATION"] = "python"
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
