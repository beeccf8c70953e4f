"""Files that several agents are given to look at or to change."""

import base64

PIXEL = base64.b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)
PATCH = """*** Begin Patch
*** Add File: new.txt
+fresh
*** Update File: deep.py
@@
-        four = 4
+        four = 44
*** Update File: here.txt
*** Move to: there.txt
@@
-near
+far
*** Delete File: gone.txt
*** End Patch"""


def write_files_to_change(project):
    """Those that `PATCH` needs, and `old.txt`. Some lack their last line break."""
    (project / "old.txt").write_text("one\ntwo\nthree")
    (project / "deep.py").write_text("".join(f"        {n} = {n}\n" for n in "abcdef") + "        four = 4\n")
    (project / "here.txt").write_text("near\n")
    (project / "gone.txt").write_text("last\n  words")
