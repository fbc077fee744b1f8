"""Download an archive, check its MD5, unpack it with tar, and take the MD5 of each file.

python plain_download.py URL MD5 FOLDER
"""

import hashlib
import json
import shutil
import subprocess
import sys
from pathlib import Path
from urllib.request import urlopen


def md5(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "md5").hexdigest()


url, expected, folder = sys.argv[1], sys.argv[2], Path(sys.argv[3])
folder.mkdir()
archive = folder / "archive.tar.gz"
with urlopen(url) as response, archive.open("wb") as file:
    shutil.copyfileobj(response, file, 2**20)
if md5(archive) != expected:
    sys.exit("The archive doesn't match its checksum")
subprocess.run(["tar", "xf", archive, "-C", folder], check=True)
print(json.dumps({str(path.relative_to(folder)): md5(path) for path in folder.rglob("*.wav")}))
