"""What the corpus file and the model file have in common: a kind, a version and checksums."""

from psartm.storage.hdf5.contents import Reader, from_json, to_json
from psartm.storage.hdf5.file_format import FileFormat, damage_reported
from psartm.storage.hdf5.writer import Writer

__all__ = ["FileFormat", "Reader", "Writer", "damage_reported", "from_json", "to_json"]
