"""`FRAMEWORK LIBRARY FILE`: copy device code out of a library that only unpacks itself as it is loaded.

MXNet's early wheels are packed so, with UPX. Its own kernels come before those that were linked into it.
"""

import ctypes
import importlib
import re
import struct
import sys

# A bundle's magic number, version and header size, and then the size of the rest.
HEADER = re.compile(b"\x50\xed\x55\xba\x01\x00\x10\x00(.{4})\x00{4}", re.DOTALL)
MOST_BYTES = 32 << 20


def regions(address):
    """The readable memory from an address up to the first gap."""
    with open("/proc/self/maps") as maps:
        for span, access in [line.split()[:2] for line in maps]:
            start, end = (int(each, 16) for each in span.split("-"))
            if start == address and access.startswith("r"):
                yield (ctypes.c_char * (end - start)).from_address(start)
                address = end


def main(name, library, path):
    importlib.import_module(name)
    # The loader's handle starts with the library's address.
    address = ctypes.c_size_t.from_address(ctypes.CDLL(library)._handle).value
    with open(path, "wb") as file:
        for region, found in ((each, found) for each in regions(address) for found in HEADER.finditer(each)):
            file.write(region[found.start() : found.end() + struct.unpack("<I", found.group(1))[0]])
            if file.tell() > MOST_BYTES:
                break


if __name__ == "__main__":
    main(*sys.argv[1:])
