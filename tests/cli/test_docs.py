"""Each page's shell blocks that use Decant work, in order, in a folder that has the files that they name."""

import os
import re
import subprocess
import tempfile
import textwrap
import unittest
from pathlib import Path

PROJECT = Path(__file__).parents[2]
DECANT = Path(os.environ.get("DECANT", PROJECT / "build/decant"))
USES_DECANT = re.compile(r"^((build/)?decant|cc -fno-strict-aliasing) ", re.MULTILINE)
FILES = f"""
gcc -O1 -w {PROJECT}/tests/cli/greeter.c -o program
cp program prog
decant decompile prog -o edited.c
mkdir vendor build
ln -s {DECANT} build/decant
"""


def script_of(page):
    """`serve` never ends, and has tests of its own."""
    blocks = map(textwrap.dedent, re.findall(r"```sh\n(.*?)```", page.read_text(), re.DOTALL))
    script = "".join(filter(USES_DECANT.search, blocks))
    return re.sub(r"^(build/)?decant serve .*\n", "", script, flags=re.MULTILINE).strip()


class Docs(unittest.TestCase):
    def setUp(self):
        self.pages = [PROJECT / "README.md", *sorted((PROJECT / "docs").glob("*.md"))]

    def test_the_commands_work(self):
        scripts = {page.name: script for page in self.pages if (script := script_of(page))}
        self.assertLessEqual({"README.md", "reading.md", "rebuilding.md", "matching.md"}, set(scripts))
        environment = {**os.environ, "PATH": f"{DECANT.parent}:{os.environ['PATH']}"}
        for name, script in scripts.items():
            with self.subTest(name), tempfile.TemporaryDirectory() as folder:
                done = subprocess.run(["bash", "-exc", FILES + script], cwd=folder, env=environment,
                                      stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True, check=False)
                self.assertEqual(done.returncode, 0, done.stderr[-1000:])

    def test_links_lead_somewhere_and_the_readme_lists_every_page(self):
        for page in self.pages:
            for target in re.findall(r"\]\(([\w./-]+\.\w+)(?:#[^)]*)?\)", page.read_text()):
                self.assertTrue((page.parent / target).exists(), f"{page.name}: {target}")
        for page in self.pages[1:]:
            self.assertIn(f"(docs/{page.name})", self.pages[0].read_text())
