"""The header of Kafka's record batches (message format 2): where its fields lie, and its flags."""

import struct

MESSAGE_FORMAT = 2
HEADER_FIELDS = struct.Struct(">qiibIhiqqqhii")
"""The first offset, and then the fields below. The producer is its id, its epoch and a sequence number."""
HEADER_BYTES = HEADER_FIELDS.size

LENGTH_AT = 8
LEADER_EPOCH_AT = 12
"""A batch's length counts its bytes from here."""
MAGIC_AT = 16
CRC_AT = 17
ATTRIBUTES_AT = 21
"""A batch's checksum covers its bytes from here."""
LAST_DELTA_AT = 23
BASE_TIME_AT = 27
LATEST_TIME_AT = 35
PRODUCER_AT = 43
COUNT_AT = 57

# The bits of the attributes' second byte.
CODEC_BITS = 0x07
APPEND_TIME = 0x08
TRANSACTIONAL = 0x10
CONTROL = 0x20
