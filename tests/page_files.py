"""The files that an exported page carries."""

import base64
import gzip
import re


def files_in(page):
    """Return them by name: packed, and unpacked."""
    found = re.findall(r'((?:<data hidden>[^<]*</data>)+)<script>receive\("([^"]+)"', page.read_text("utf-8"))
    assert found, "The page carries no file."
    pieces = {name: base64.b64decode(re.sub("<[^>]*>", "", text)) for text, name in found}
    return pieces, {name: gzip.decompress(data) for name, data in pieces.items()}
