"""PE files and COFF objects that clang and lld-link make in MSVC's style. None is run; their C is, built for Linux."""

import functools
import json
import os
import random
import re
import struct
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
DECANT = os.environ.get("DECANT", str(HERE.parents[1] / "build/decant"))
SCRATCH = tempfile.TemporaryDirectory()
FOLDER = Path(SCRATCH.name)
MACHINES = {"x86_64": "x64", "i686": "x86"}
KEYWORDS = [f"-D__{name}=__attribute__(({name}))" for name in ("stdcall", "fastcall", "thiscall")]
DRIVER = """int printf(const char *, ...);
%s long long checksum(int);
int main(void) { for (int n = 0; n < 7; n++) printf("%%lld\\n", checksum(n)); }
"""


def tearDownModule() -> None:
    SCRATCH.cleanup()


def run(*command: str | Path) -> str:
    done = subprocess.run(command, cwd=FOLDER, capture_output=True, text=True, errors="replace", check=False)
    if done.returncode:
        raise AssertionError(f"{command} failed:\n{done.stderr[:2000]}")
    return done.stdout


def decant_json(command: str, file: Path) -> Any:
    return json.loads(run(DECANT, command, file, "--json"))


def compiled(source: str, machine: str, *options: str) -> Path:
    output = FOLDER / f"{source}-{machine}{''.join(options)}.obj"
    run("clang", f"--target={machine}-pc-windows-msvc", "-w", "-c", *options, HERE / source, "-o", output)
    return output


def import_library(name: str, machine: str, exports: list[str]) -> str:
    (FOLDER / f"{name}.def").write_text("\n".join([f"LIBRARY {name}.dll", "EXPORTS", *exports, ""]))
    run("lld-link", f"/def:{name}.def", f"/machine:{MACHINES[machine]}", f"/out:{name}-{machine}.lib")
    return f"{name}-{machine}.lib"


def sample_library(machine: str, level: str) -> Path:
    helpers = ["__chkstk"] if machine == "x86_64" else ["_chkstk", "_alldiv", "_allrem", "_aulldiv", "_aullrem"]
    run("lld-link", "/dll", "/noentry", "/nodefaultlib", "/alternatename:_fltused=counter",
        "/alternatename:__fltused=_counter", compiled("sample.c", machine, level, "-msse2"),
        import_library("ntdll", machine, helpers), "/out:sample.dll")
    return FOLDER / "sample.dll"


def resource_file() -> Path:
    """A compiled resource script: an empty entry, then five bytes of RCDATA named KEY, in American English."""
    def entry(names: bytes, language: int, contents: bytes) -> bytes:
        sizes = struct.pack("<II", len(contents), len(names) + 24)
        return sizes + names + struct.pack("<IHHII", 0, 0, language, 0, 0) + contents + bytes(-len(contents) % 4)

    path = FOLDER / "program.res"
    path.write_bytes(entry(b"\xff\xff\0\0" * 2, 0, b"")
                     + entry(b"\xff\xff\x0a\0" + "KEY\0".encode("utf-16-le"), 1033, b"hello"))
    return path


@functools.cache
def program() -> Path:
    libraries = [import_library("msvcrt", "x86_64", ["__getmainargs", "printf", "exit"]),
                 import_library("kernel32", "x86_64", ["lstrlenW"]), import_library("late", "x86_64", ["delayed"]),
                 import_library("other", "x86_64", ["by_ordinal @17 NONAME"])]
    run("lld-link", "/nodefaultlib", "/subsystem:console", "/delayload:late.dll", "/export:sleep=kernel32.Sleep",
        compiled("program.c", "x86_64", "-O2", "-Xclang", "-cfguard"), resource_file(), *libraries, "/out:program.exe")
    path = FOLDER / "program.exe"
    path.write_bytes(path.read_bytes() + b"appended")
    return path


class RoundTrip(unittest.TestCase):
    expected = ""

    @classmethod
    def setUpClass(cls) -> None:
        (FOLDER / "driver.c").write_text(DRIVER % "")
        (FOLDER / "ms_driver.c").write_text(DRIVER % "__attribute__((ms_abi))")
        run("gcc", "-w", "driver.c", HERE / "sample.c", "-o", "native")
        cls.expected = run("./native")

    def check(self, file: Path, machine: str) -> str:
        text = run(DECANT, "decompile", file)
        self.assertNotRegex(text, "FAILED|warning at|uncertain|chkstk|_alldiv|_allrem|_aull")
        self.assertIn('L"Gr\\u00fc\\u00dfe"', text)
        (FOLDER / "decompiled.c").write_text(text)
        run("clang", f"--target={machine}-w64-mingw32", "-ffreestanding", "-w", "-fsyntax-only", "decompiled.c")
        if machine == "x86_64":
            self.assertNotRegex(text.replace("long long", ""), r"\blong\b|\b\d+U?L\b")
            options = ["-mabi=ms", "-D__builtin_va_list=__builtin_ms_va_list",
                       "-D__builtin_va_start=__builtin_ms_va_start"]
        else:
            options = ["-m32", *KEYWORDS]
        run("gcc", *options, "-w", "-c", "-fshort-wchar", "-fno-strict-aliasing", "-fwrapv", "decompiled.c")
        run("gcc", *(["ms_driver.c"] if machine == "x86_64" else ["-m32", "driver.c"]), "decompiled.o", "-o", "rebuilt")
        self.assertEqual(run("./rebuilt"), self.expected)
        return text

    def test_libraries(self) -> None:
        for machine in MACHINES:
            for level in "-O0", "-O2":
                with self.subTest(machine=machine, level=level):
                    text = self.check(sample_library(machine, level), machine)
                    self.assertRegex(text, r"counter __attribute__\(\(dllexport\)\)|export:counter")
                    for keyword in ("__stdcall", "__fastcall", "__thiscall") if machine == "i686" else ():
                        self.assertIn(keyword, text)

    def test_objects(self) -> None:
        for machine in MACHINES:
            with self.subTest(machine=machine):
                file = compiled("sample.c", machine, "-O1", "-msse2", "-fstack-protector-strong", "-ffunction-sections")
                text = self.check(file, machine)
                self.assertIn("large_frame(", text)
                self.assertNotIn("cookie", text.split("large_frame(")[-1])
                self.assertEqual(decant_json("info", file)["format"], "COFF")


class Helpers(unittest.TestCase):
    def decompiled(self, *names: str) -> str:
        run("lld-link", "/dll", "/noentry", "/safeseh:no", compiled("helpers.s", "i686"), "/out:helpers.dll",
            *(f"/export:{name}" for name in names))
        return run(DECANT, "decompile", "helpers.dll", *(word for name in names for word in ("-f", name)))

    def test_a_cleanup_is_found_behind_the_routine_that_builds_the_frame(self) -> None:
        text = self.decompiled("destroys")
        self.assertNotIn("warning at", text)
        self.assertRegex(text, r"(?s)call_threw.*sub_\w+\([^;]*local[^;]*\);\s+continue_unwinding")

    def test_registers_that_a_callee_must_keep_may_hold_its_arguments(self) -> None:
        self.decompiled("borrows")
        text = run(DECANT, "decompile", "helpers.dll")
        self.assertRegex(text, r"borrows\(\w+ (\w+)\) {\s+return sub_\w+\(\1\);")
        self.assertRegex(text, r"\(\w+ (\w+)\) {\s+return sub_\w+\(\1, 2\);")

    def test_a_number_goes_from_one_unknown_function_to_the_next(self) -> None:
        (FOLDER / "relay.c").write_text("""double (*volatile first)(int), (*volatile second)(double, double);
            double relay(void) { return second(first(7), 2) + 1; }""")
        run("clang", "--target=x86_64-pc-windows-msvc", "-O2", "-c", "relay.c")
        self.assertRegex(run(DECANT, "decompile", "relay.o"), r"\(first\(7\b.*\), 2\.0\)")

    def test_routines_are_known_by_their_code(self) -> None:
        text = self.decompiled("guarded", "shifted", "sparse", "framed")
        self.assertNotRegex(text, "sub_|FAILED|warning at")
        self.assertRegex(text, r"guarded\(\w+ (\w+)\) {\s+return \1 \+ 1;")
        self.assertRegex(text, r"<< 5|\* 32")
        self.assertRegex(text, r"__stdcall framed\(\w+ \w+, \w+ \w+\) {")
        self.assertRegex(text, r"case (100|'d'):\s+case (106|'j'):\s+return 111;\s+case (103|'g'):\s+return 222;")


class Exceptions(unittest.TestCase):
    def definitions(self, machine: str) -> dict[str, str]:
        names = ["risky", "note", "__CxxFrameHandler3", "__C_specific_handler", "_except_handler3", "__std_terminate"]
        run("lld-link", "/dll", "/noentry", "/nodefaultlib", "/safeseh:no", "/out:exceptions.dll",
            "/alternatename:??_7type_info@@6B@=" + ("_" if machine == "i686" else "") + "catches",
            compiled("exceptions.cpp", machine, "-O1"), import_library("runtime", machine, names))
        text = run(DECANT, "decompile", "exceptions.dll")
        self.assertNotRegex(text, r"FAILED|warning at|NULL\)\[")
        self.assertIn("C has no exceptions", text[:text.index("*/")])
        (FOLDER / "decompiled.c").write_text(text)
        run("clang", f"--target={machine}-w64-mingw32", "-ffreestanding", "-w", "-fsyntax-only", "decompiled.c")
        return dict(re.findall(r"^\w[^\n(]*?(\w+)\([^\n]*{\n(.*?)^}", text, re.DOTALL | re.MULTILINE))

    def test_handlers_are_shown_with_what_they_guard(self) -> None:
        for machine in MACHINES:
            with self.subTest(machine):
                bodies = self.definitions(machine)

                def with_callees(name: str) -> str:
                    return re.sub(r"sub_\w+", lambda callee: bodies[callee[0]], bodies[name])

                self.assertRegex(with_callees("catches"),
                                 r"(?s)risky\(.*call_threw.*exception_is\(\S*net_Timeout_typeinfo.*202.*404")
                self.assertRegex(with_callees("filters"), r"(?s)try_faults.*606.*707")
                self.assertIn("continue_unwinding", bodies["finishes"])
                self.assertEqual(with_callees("finishes").count("808"), 2)

    def test_objects_show_their_handlers(self) -> None:
        (FOLDER / "overloads.cpp").write_text("""void risky(int); void risky(char *);
            int guards(int x) { try { risky(x); } catch (...) { risky((char *)0); return 303; } return 0; }""")
        for target in (f"{machine}-{kind}" for machine in MACHINES for kind in ("pc-windows-msvc", "w64-windows-gnu")):
            with self.subTest(target):
                run("clang", f"--target={target}", "-O1", "-c", "overloads.cpp", "-o", "overloads.o")
                text = run(DECANT, "decompile", "overloads.o")
                self.assertRegex(text, r"(?s) guards\([^\n]*{\n.*?call_threw.*?303")
                self.assertLessEqual({"risky", "risky_2"}, set(re.findall(r"(\w+)\(", text)))

    def test_virtual_tables_are_named(self) -> None:
        for machine in MACHINES:
            with self.subTest(machine):
                self.assertIn("net_Socket_vtable", self.definitions(machine)["make_socket"])


class Tables(unittest.TestCase):
    def test_info(self) -> None:
        info = decant_json("info", program())
        self.assertEqual((info["format"], info["kind"]), ("PE", "executable"))
        self.assertEqual([entry["kind"] for entry in info["entry_points"]], ["start", "tls-callback", "main"])
        details = info["windows"]
        self.assertEqual((details["subsystem"], details["overlay_size"]), ("console", len("appended")))
        self.assertEqual([(r["type"], r["name"], r["language"], r["size"]) for r in details["resources"]],
                         [("RCDATA", "KEY", 1033, 5)])
        self.assertEqual(details["exports"], [{"name": "sleep", "address": None, "forwarded_to": "kernel32.Sleep"}])
        self.assertIn("RCDATA/KEY", run(DECANT, "info", program()))

    def test_imports_and_strings(self) -> None:
        imports = {item["name"]: item for item in decant_json("imports", program())["imports"]}
        self.assertEqual(set(imports), {"__getmainargs", "printf", "exit", "lstrlenW", "delayed", "other_ordinal_17"})
        self.assertEqual(imports["delayed"]["library"], "late.dll")
        self.assertTrue(imports["delayed"]["functions"])
        wide = [item for item in decant_json("strings", program())["strings"] if item["wide"]]
        self.assertEqual([(item["text"], len(item["functions"])) for item in wide], [("wide text", 1)])

    def test_program(self) -> None:
        text = run(DECANT, "decompile", program())
        self.assertIn("int main(int argc, char **argv, char **envp) {", text)
        self.assertNotIn("__getmainargs", text)
        self.assertIn('lstrlenW(L"wide text")', text)
        self.assertRegex(text, r'printf\("%ld %I64d %s\\n", argc, .*argc.*, (\*argv|argv\[0\])\)')
        self.assertRegex(text, r"\w\((\(\w+\))?argc, 1234\)")
        self.assertRegex(text, r"(__thread|_Thread_local) .* = 42;")
        self.assertRegex(text, r"\.CRT\$XLB.*tls_callback")


class Damage(unittest.TestCase):
    def attempt(self, contents: bytes, command: str = "decompile") -> subprocess.CompletedProcess[str]:
        (FOLDER / "damaged").write_bytes(contents)
        done = subprocess.run([DECANT, command, FOLDER / "damaged"], capture_output=True, text=True, errors="replace",
                              timeout=60, check=False)
        self.assertGreaterEqual(done.returncode, 0)
        self.assertNotRegex(done.stderr, "Sanitizer|runtime error")
        return done

    def patched(self, offset: int, value: bytes) -> bytes:
        """The program with other bytes at an offset from its PE header."""
        contents = program().read_bytes()
        at = struct.unpack_from("<I", contents, 0x3c)[0] + offset
        return contents[:at] + value + contents[at + len(value):]

    def test_other_kinds_are_named(self) -> None:
        self.assertIn(".NET assembly", self.attempt(self.patched(24 + 112 + 14 * 8, b"\0\x10\0\0\x08")).stderr)
        self.assertIn("AArch64", self.attempt(self.patched(4, b"\x64\xaa")).stderr)

    def test_a_truncated_file_gives_its_code(self) -> None:
        code = next(s for s in decant_json("info", program())["segments"] if "x" in s["access"])
        done = self.attempt(program().read_bytes()[:code["file_offset"] + code["file_size"]])
        self.assertIn("1234", done.stdout)

    def test_random_damage(self) -> None:
        generator = random.Random(9)
        for file in program(), compiled("sample.c", "i686", "-O1"):
            whole = file.read_bytes()
            places = [at for at, byte in enumerate(whole) if byte]
            for trial in range(30):
                contents = bytearray(whole)
                for at in generator.sample(places, 12):
                    contents[min(at + generator.randrange(3), len(whole) - 1)] = generator.choice([0, 1, 0x7f, 0xff])
                with self.subTest(file=file.name, trial=trial):
                    self.attempt(bytes(contents), ["decompile", "info", "strings"][trial % 3])
