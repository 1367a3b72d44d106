"""What every command promises: exit statuses, streams, -o, and behaviour on a terminal."""

import re
import resource
import subprocess
import unittest

from driver import DECANT, decant, greeter, new_folder, on_terminal, output, report

COMMANDS: dict[str, list[str]] = {
    "decompile": [], "functions": [], "ir": ["-f", "main"], "disasm": ["-f", "main"],
    "info": [], "strings": [], "imports": [], "density": ["--no-libraries"], "verify": ["-f", "main"],
}
OUR_ESCAPES = re.compile(r"\033\[\d+m|\r(\[[#.]+\][^\033]*)?\033\[K")


class Calls(unittest.TestCase):
    def test_version(self) -> None:
        self.assertRegex(output("--version"), r"\Adecant \d+\.\d+\.\d+\n\Z")

    def test_the_examples_in_every_help_work(self) -> None:
        for command in ["", *COMMANDS]:
            self.assertIn(command, output("--help"))
            examples = re.findall(r"^  decant (.*)", output(*command.split(), "--help"), re.MULTILINE)
            self.assertTrue(examples)
            for example in examples:
                result = decant(*example.split(), cwd=new_folder())
                self.assertEqual(result.returncode, 0, f"{example}: {result.stderr}")

    def test_a_wrong_call_exits_with_2_and_says_why(self) -> None:
        file = str(greeter())
        calls: list[tuple[list[str], str]] = [
            ([], "Usage"),
            (["compile", file], "unknown command 'compile'"),
            ([file], "is a file"),
            (["decompile"], "no FILE"),
            (["diff", file, file, file], "one too many"),
            (["decompile", file, "--fast"], "'--fast'"),
            (["decompile", file, "-x"], "'-x'"),
            (["decompile", file, "-f"], "needs a value"),
            (["decompile", file, "-o", ""], "needs a value"),
            (["decompile", file, "-f", "0xg"], "hexadecimal"),
            (["decompile", file, "-f", "0x" + "1" * 17], "hexadecimal"),
            (["decompile", file, "-j", "0"], "from 1 up"),
            (["decompile", file, "-j", "-1"], "from 1 up"),
            (["decompile", file, "-j", "2x"], "from 1 up"),
            (["decompile", file, "-o", file], "overwrite"),
            (["info", file, "-f", "main"], "unknown option"),
            (["ir", file], "required"),
            (["ir", file, "-f", "main", "--stage", "last"], "ssa or opt"),
        ]
        for arguments, words in calls:
            with self.subTest(arguments):
                result = decant(*arguments)
                self.assertEqual((result.returncode, result.stdout), (2, ""))
                self.assertIn(words, result.stderr)

    def test_unusable_input_exits_with_1_and_names_the_file_and_the_cause(self) -> None:
        folder = new_folder()
        (folder / "a").write_bytes(b"")
        (folder / "b").write_bytes(greeter().read_bytes()[:3000])
        for path, cause in [(folder / "a", "empty"), (folder / "b", "truncated"), (folder / "c", "No such file"),
                            (folder, "directory")]:
            for command, options in COMMANDS.items():
                result = decant(command, path, *options)
                self.assertEqual((result.returncode, result.stdout), (1, ""))
                self.assertRegex(result.stderr, rf"\Adecant: {re.escape(str(path))}: .*{cause}.*\n\Z")

    def test_a_function_that_is_not_there_exits_with_1(self) -> None:
        sections = {section["name"]: section["address"] for section in report("info", greeter())["sections"]}
        for name, cause in [("absent", "no function named 'absent'"), ("puts", "imported"), ("farewell", "no function"),
                            ("0x99999999", "outside"), (sections[".rodata"], "is data"), (sections[".plt"], "stub")]:
            result = decant("decompile", greeter(), "-f", "main", "-f", name)
            self.assertEqual((result.returncode, result.stdout), (1, ""))
            self.assertIn(cause, result.stderr)

    def test_output_is_the_same_for_any_number_of_threads(self) -> None:
        for command, options in COMMANDS.items():
            self.assertEqual(*(output(command, greeter("-s"), *options, "-j", jobs) for jobs in (1, 5)))


class OutputFile(unittest.TestCase):
    def setUp(self) -> None:
        self.path = new_folder() / "out"
        self.path.write_text("before")

    def assert_folder_holds(self, text: str) -> None:
        self.assertEqual(list(self.path.parent.iterdir()), [self.path])
        self.assertEqual(self.path.read_text(), text)

    def test_it_replaces_the_file_and_keeps_its_mode_and_links(self) -> None:
        self.path.chmod(0o640)
        link = new_folder() / "link"
        link.symlink_to(self.path)
        self.assertEqual(output("info", greeter(), "-o", link), "")
        self.assert_folder_holds(output("info", greeter()))
        self.assertEqual(self.path.stat().st_mode & 0o777, 0o640)

    def test_a_failed_command_leaves_it_alone(self) -> None:
        self.assertEqual(decant("decompile", greeter(), "-f", "absent", "-o", self.path).returncode, 1)
        self.assert_folder_holds("before")

    def test_a_failed_write_leaves_it_alone(self) -> None:
        result = decant("info", greeter(), "-o", self.path,
                        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100)))
        self.assertEqual(result.returncode, 1)
        self.assertIn(f"{self.path}: cannot write", result.stderr)
        self.assert_folder_holds("before")

    def test_a_pipe_is_written_and_not_replaced(self) -> None:
        self.assertEqual(output("info", greeter(), "-o", "/dev/stdout"), output("info", greeter(), "-o", "-"))

    def test_a_full_standard_output_is_an_error(self) -> None:
        with open("/dev/full", "w") as full:
            result = subprocess.run([DECANT, "info", greeter()], stdout=full, stderr=subprocess.PIPE, text=True)
        self.assertEqual(result.returncode, 1)
        self.assertIn("standard output", result.stderr)


class Terminal(unittest.TestCase):
    def test_colour_and_progress_are_all_that_a_terminal_adds(self) -> None:
        for command, options in COMMANDS.items():
            piped = decant(command, greeter(), *options)
            self.assertNotIn("\033", piped.stdout + piped.stderr)
            self.assertEqual(OUR_ESCAPES.sub("", on_terminal(command, greeter(), *options)),
                             piped.stderr + piped.stdout)

    def test_they_are_shown_unless_refused(self) -> None:
        shown = on_terminal("decompile", greeter())
        self.assertRegex(shown, r"\033\[\d+mreturn\033\[0m")
        self.assertIn("100%", shown)
        self.assertNotRegex(on_terminal("decompile", greeter(), NO_COLOR="1"), r"\033\[\d+m")
        self.assertNotIn("\033", on_terminal("decompile", greeter(), TERM="dumb"))


class HostileText(unittest.TestCase):
    NAME = '\033]0;title\a\n"*/\x9b\u202e\\'

    def test_names_stay_text(self) -> None:
        original = b"name_that_is_replaced_with_something_worse"
        for name, in_json in [(self.NAME.encode(), self.NAME), (b"\xff\xc0\x9b[2J", r"\xff\xc0\x9b[2J")]:
            data = greeter().read_bytes().replace(original, name.ljust(len(original), b"\0"))
            for other in [b"libc.so.6", b".rodata", b"GCC: (", b"rand"]:
                data = data.replace(other, other[:-1] + b"\033")
            path = new_folder() / "\033[2J\n"
            path.write_bytes(data)
            for command, options in COMMANDS.items():
                self.assertNotRegex(output(command, path, *options), "[^\n -~é]")
            for command in ["functions", "strings", "imports", "info"]:
                self.assertNotRegex(output(command, path, "--json"), "[^\n -~]")
            self.assertIn(in_json, [function["name"] for function in report("functions", path)["functions"]])
            self.assertEqual(len(output("functions", path).splitlines()), len(report("functions", path)["functions"]))

    def test_messages_stay_text(self) -> None:
        for arguments in [["info", self.NAME], [self.NAME], ["ir", str(greeter()), "-f", self.NAME]]:
            self.assertNotRegex(decant(*arguments).stderr, "[^\n -~]")
