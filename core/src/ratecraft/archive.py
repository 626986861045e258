"""Reading zip files, which hold far more than their size shows."""

import zlib
from collections.abc import Callable
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile

from ratecraft.errors import InputError

MAX_UNPACKED_BYTES = 300_000_000


def unzip(
    content: bytes, is_wanted: Callable[[str], bool], limit: int = MAX_UNPACKED_BYTES
) -> dict[str, bytes]:
    """The content of the wanted members, by name."""
    try:
        with ZipFile(BytesIO(content)) as archive:
            members = [one for one in archive.infolist() if is_wanted(one.filename)]
            if sum(one.file_size for one in members) > limit:
                raise InputError(f"it unpacks to more than the limit of {limit / 1e6:g} MB")
            if any(one.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for one in members):
                raise BadZipFile("only deflate is supported")  # the others unpack without bound
            # Asking for the declared size keeps a member that lies about it from unpacking further.
            return {one.filename: archive.open(one).read(one.file_size) for one in members}
    except InputError:
        raise
    except (BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError) as error:
        raise InputError(f"this is not a readable zip archive ({error})") from None
