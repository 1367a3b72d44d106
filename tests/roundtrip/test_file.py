"""What the C file must look like, beyond behaving the same."""

import re
import subprocess
import tempfile
import unittest
from pathlib import Path

from round_trip import Configuration, build_original, decant_path, rebuild, round_trip, step

PROGRAMS = Path(__file__).parent / "programs"


def decompiled(binary: Path, *options: str) -> str:
    return subprocess.run([decant_path(), "decompile", binary, *options], capture_output=True, text=True,
                          check=True).stdout


class FileTest(unittest.TestCase):
    def setUp(self) -> None:
        scratch = tempfile.TemporaryDirectory()
        self.addCleanup(scratch.cleanup)
        self.directory = Path(scratch.name)

    def trip(self, text: str, configuration: Configuration = Configuration()) -> str:
        source = self.directory / "source.c"
        source.write_text(text)
        return round_trip(decant_path(), source, configuration, self.directory)

    def test_plain_globals_stand_alone_and_strings_are_literals(self) -> None:
        text = self.trip('int printf(const char *, ...); int count = 41; double scale = 0.1;\n'
                         'int main(void) { return printf("%d and %f\\n", ++count, scale *= 3) < 0; }')
        self.assertRegex(text, r"(?m)^static int var_\w+ = 41;")
        self.assertRegex(text, r"(?m)^static double var_\w+ = 0.1;")
        self.assertIn('printf("%d and %f\\n", ', text)

    def test_symbols_name_data_and_tables_have_rows(self) -> None:
        text = round_trip(decant_path(), PROGRAMS / "data_tables.c", Configuration(level="-O0", symbols="symbols"),
                          self.directory)
        self.assertIn('{"beta", ', text)
        self.assertRegex(text, r"weights\[4\]")

    def test_a_word_that_may_be_a_pointer_is_marked(self) -> None:
        text = self.trip('char buffer[64]; char *volatile inside = buffer + 3;\n'
                         'int main(void) { buffer[3] = 7; inside[1] = 0; return *inside; }\n'
                         'char *volatile odd = buffer + 21; __attribute__((constructor)) void f(void) { *odd = 1; }',
                         Configuration(position="no-pie"))
        self.assertRegex(text, r"uncertain: this may be the number 0x")

    def test_a_stripped_routine_of_libgcc_is_known_to_divide(self) -> None:
        text = self.trip('volatile long long a = -(7LL << 40), b = 3LL << 33;\n'
                         'int main(void) { return (int)(a / b) + (int)((unsigned long long)a % b >> 30) < 0; }',
                         Configuration(machine="-m32"))
        self.assertRegex(text, r"(?s)main\((?=[^}]* / )[^}]* % ")

    def test_the_thread_count_does_not_change_the_file(self) -> None:
        binary = build_original(PROGRAMS / "data_tables.c", Configuration(), self.directory)
        self.assertEqual(decompiled(binary, "-j", "1"), decompiled(binary, "-j", "4"))

    def test_one_function_compiles_alone(self) -> None:
        binary = build_original(PROGRAMS / "data_variables.c", Configuration(symbols="symbols"), self.directory)
        c_file = self.directory / "program.c"
        c_file.write_text(decompiled(binary, "-f", "main"))
        self.assertEqual(len(re.findall(r"(?m)^\w.*\) \{$", c_file.read_text())), 1)
        rebuild(c_file, self.directory / "program.o")

    def test_hostile_names_stay_text(self) -> None:
        binary = build_original(PROGRAMS / "data_library.c", Configuration(), self.directory)
        contents = binary.read_bytes()
        for name, hostile in [(b"shared_names", b'*/\n#error "\\'), (b"same_step", b"a;.error "),
                              (b"libsample.so", b"$(touch x)*/"), (b"SAMPLE_2", b"};\n#err ")]:
            self.assertEqual(len(name), len(hostile))
            contents = contents.replace(name, hostile)
        binary.write_bytes(contents)
        c_file = self.directory / "hostile.c"
        step("decompiling", [str(decant_path().resolve()), "decompile", str(binary), "-o", str(c_file)], self.directory)
        for compiler in ["gcc", "clang"]:
            rebuild(c_file, self.directory / "rebuilt.so", compiler)
        self.assertFalse((self.directory / "x").exists())
