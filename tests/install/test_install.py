"""What `make install` and `make package` deliver works away from the build, and so do the examples."""

import os
import re
import shutil
import subprocess
import tempfile
import unittest
from pathlib import Path

PROJECT = Path(__file__).parents[2]
BUILD = Path(os.environ.get("DECANT", PROJECT / "build/decant")).parent
SANITISED = "DECANT_SANITIZE:BOOL=ON" in (BUILD / "CMakeCache.txt").read_text()


def run(*command, **settings):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False, **settings)
    assert done.returncode == 0, f"{command}: {done.stderr}"
    return done.stdout


class Installed(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        run("cmake", "--install", BUILD, "--prefix", cls.folder / "first")
        cls.prefix = Path(shutil.move(cls.folder / "first", cls.folder / "moved"))
        cls.libraries = next(cls.prefix.rglob("pkgconfig")).parent
        cls.known, cls.stripped = cls.folder / "known", cls.folder / "stripped"
        run("gcc", "-O1", "-w", PROJECT / "tests/roundtrip/programs/calls_variadic.c", "-o", cls.known)
        run("strip", cls.known, "-o", cls.stripped)

    def flags(self, *more):
        search = {**os.environ, "PKG_CONFIG_PATH": str(self.libraries / "pkgconfig")}
        found = run("pkg-config", "--cflags", "--libs", *more, "decant", env=search).split()
        return [*found, *["-fsanitize=address,undefined"] * SANITISED]

    def example(self, name, *arguments):
        source = self.prefix / f"share/doc/decant/examples/{name}.c"
        run("gcc", "-Wall", "-Werror", source, *self.flags(), f"-Wl,-rpath,{self.libraries}", "-o", self.folder / name)
        return run(self.folder / name, *arguments)

    def test_each_example_does_its_job(self):
        jobs = {"decompile": ([self.stripped, "main"], r"int main\("),
                "verify": ([self.stripped], r"(?m)^[1-9]\d* of \d+ functions agree"),
                "diff": ([self.known, self.stripped], r"\A[1-9]\d* pairs"),
                "name_functions": ([self.folder / "library", self.known, self.stripped], r"0x\w+ after_the_registers"),
                "density": ([self.stripped], r"at most \d+ in 32")}
        self.assertEqual(set(jobs), {path.stem for path in (PROJECT / "examples").iterdir()})
        for name, (arguments, expected) in jobs.items():
            with self.subTest(name):
                self.assertRegex(self.example(name, *arguments), expected)

    def test_the_static_library_links_with_the_flags_that_it_names(self):
        flags = [flag.replace("-ldecant", "-l:libdecant.a") for flag in self.flags("--static")]
        run("gcc", PROJECT / "examples/decompile.c", *flags, "-o", self.folder / "static")
        self.assertIn("int main(", run(self.folder / "static", self.stripped))

    def test_the_libraries_export_what_the_header_declares_and_nothing_else(self):
        declared = set(re.findall(r"\b(decant_\w+)\(", (self.prefix / "include/decant.h").read_text()))
        for library, table in (("libdecant.so", "--dynamic"), ("libdecant.a", "--extern-only")):
            names = run("nm", table, "--defined-only", "--format=just-symbols", self.libraries / library).split()
            self.assertEqual(set(names), declared)

    def test_the_library_neither_prints_nor_exits(self):
        names = run("nm", "--undefined-only", "--format=just-symbols", self.libraries / "libdecant.a").split()
        self.assertFalse({"stdout", "stderr", "printf", "puts", "perror", "exit"} & set(names))

    def test_the_man_page_has_every_command_and_option(self):
        page = (self.prefix / "share/man/man1/decant.1").read_text().replace("\\-", "-")
        for words in ("decompile FILE", "--function", "density", "--window", "EXIT STATUS"):
            self.assertIn(words, page)

    def test_bash_completes_commands_options_and_their_values(self):
        script = self.prefix / "share/bash-completion/completions/decant"
        for typed, expected in (("dec", "decompile"), ("ir --st", "--stage"), ("ir --stage s", "ssa")):
            completing = (f". {script}; COMP_WORDS=(decant {typed}); COMP_CWORD={len(typed.split())}; "
                          '_decant decant "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; echo "${COMPREPLY[0]}"')
            self.assertEqual(run("bash", "-c", completing).strip(), expected)

    def test_zsh_is_told_each_option(self):
        script = self.prefix / "share/zsh/vendor-completions/_decant"
        told = run("zsh", "-fc", f"_arguments() {{ print -l -- $@; }}; words=(decant ir -); CURRENT=3; . {script}")
        self.assertRegex(told, r"\*--stage\[.*\]:ssa\|opt:\(ssa opt\)")

    def test_the_package_runs_and_names_the_libraries_that_it_loads(self):
        run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", self.folder / "package")
        package = next((self.folder / "package").glob("decant_*.deb"))
        run("dpkg-deb", "-x", package, self.folder / "root")
        self.assertIn("int main(", run(self.folder / "root/usr/bin/decant", "decompile", self.stripped))
        for name in ("libzydis", "libelf", "libsqlite3"):
            self.assertIn(name, run("dpkg-deb", "--field", package, "Depends"))
