"""decant density, on programs of our own. Most have no C library, since every traced instruction is slow."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

DECANT = Path(os.environ["DECANT"]).absolute()
HERE = Path(__file__).parent
FOLDER = tempfile.TemporaryDirectory(prefix="decant-")
BARE = ["-nostdlib", "-static", "-fno-pie", "-fno-stack-protector", "-fcf-protection=none"]
EXCEEDED = 3
UNIVERSAL_THRESHOLD = 10


def build(name: str, source: Path | str, *flags: str, compiler: str = "gcc") -> Path:
    path = Path(FOLDER.name) / name
    if isinstance(source, str):
        path.with_suffix(".c").write_text(source)
        source = path.with_suffix(".c")
    subprocess.run([compiler, "-O2", "-w", source, *flags, "-o", path], check=True)
    return path


def assemble(name: str, code: str) -> Path:
    """Statements are divided by semicolons, and one that starts with `fn` begins a function."""
    lines = [f".type {line[3:]}, @function; {line[3:]}:" if line.startswith("fn ") else line
             for line in map(str.strip, code.split(";"))]
    return build(name, f"__asm__({json.dumps(chr(10).join(['.globl _start', *lines]))});", *BARE)


def density(*arguments: object) -> subprocess.CompletedProcess[str]:
    return subprocess.run([DECANT, "density", *map(str, arguments)], capture_output=True, text=True, timeout=120)


def report(*arguments: object, status: int = 0) -> Any:
    result = density("--json", *arguments)
    if result.returncode != status:
        raise AssertionError(f"exit status {result.returncode}: {result.stderr}")
    return json.loads(result.stdout)


class Model(unittest.TestCase):
    PADDING = "nop;" * 40

    def peaks(self, code: str, *options: object) -> tuple[int, int]:
        found = report(assemble("model", code), *options)
        self.assertEqual(sum(step["indirect"] for step in found["witness"]), found["peak"])
        self.assertLessEqual(len(found["witness"]), found["window"])
        return found["peak"], found["returns_peak"]

    def test_a_return_goes_back_to_a_call_in_the_window(self) -> None:
        code = "fn _start; call f; call f; call f; hlt; fn f; ret"
        self.assertEqual(self.peaks(code), (3, 3))
        self.assertEqual(self.peaks(code, "--window", 4), (2, 2))

    def test_recursion_unwinds_without_end(self) -> None:
        code = "fn _start; call f; hlt; fn f; dec %edi; jz 1f; call f; nop; nop; nop; 1: ret"
        self.assertEqual(self.peaks(code, "--window", 256), (64, 64))

    def test_unreachable_functions_are_left_out(self) -> None:
        self.assertEqual(self.peaks("fn _start; call f; hlt; fn f; ret; fn g; jz 1f; call g; 1: ret"), (1, 1))

    def test_targets_follow_arguments_and_fields(self) -> None:
        code = (f"fn _start; lea record(%rip), %rdi; call *(%rdi); hlt; fn thunk; jmp *8(%rdi); fn leaf; {self.PADDING}"
                "ret; .data; record: .quad thunk, leaf; .text")
        self.assertEqual(self.peaks(code), (2, 1))

    def test_an_address_in_unseen_memory_may_be_called_from_there(self) -> None:
        code = "fn _start; lea thunk(%rip), %rax; mov %rax, (%rbx); call *(%r12); hlt; fn thunk; jmp *8(%rdi)"
        self.assertEqual(self.peaks(code), (32, 0))

    def test_a_tail_call_returns_to_its_callers_caller(self) -> None:
        code = f"fn _start; call f; hlt; fn f; call g; ret; fn g; jmp h; fn h; {self.PADDING} ret"
        self.assertEqual(self.peaks(code), (2, 2))

    def test_a_diverted_return_is_reported(self) -> None:
        found = report(assemble("model", "fn _start; call f; hlt; fn f; mov %rbx, (%rsp); ret"))
        self.assertEqual([step["function"] for step in found["unresolved"]], ["f"])


class Report(unittest.TestCase):
    program: Path
    library: Path

    @classmethod
    def setUpClass(cls) -> None:
        cls.library = build("libdeep.so", "volatile int n; void deep(void) { if (n--) deep(); __asm__(\"\"); }",
                            "-shared", "-fPIC", "-Os", "-nostdlib", "-Wl,-Bsymbolic")
        cls.program = build("user", "int main(void) { deep(); }", f"-L{FOLDER.name}", "-ldeep")

    def test_libraries_count_unless_left_out(self) -> None:
        whole = report(self.program, "--library-path", FOLDER.name)
        self.assertGreaterEqual(whole["returns_peak"], 16)
        self.assertIn("deep", [step["function"] for step in whole["returns_witness"]])
        self.assertEqual(whole["left_out"], [])
        alone = report(self.program, "--no-libraries")
        self.assertLess(alone["peak"], 10)
        self.assertIn("libc.so.6", alone["left_out"])
        self.assertIn("left out", alone["assumptions"][0])
        self.assertEqual(report(self.program, self.library, "--no-libraries")["files"][1], str(self.library))

    def test_a_missing_library_is_reported(self) -> None:
        self.assertIn("libdeep.so: warning", density(self.program).stderr)

    def test_max_sets_the_exit_status(self) -> None:
        peak = report(self.library)["peak"]
        self.assertFalse(report(self.library, "--max", peak)["exceeded"])
        self.assertTrue(report(self.library, "--max", peak - 1, status=EXCEEDED)["exceeded"])

    def test_text_and_plot(self) -> None:
        plot = Path(FOLDER.name) / "plot.svg"
        text = density(self.library, "--plot", plot).stdout
        for part in ["Witness", "deep in libdeep.so", "Densest places", "universal threshold", "#", "dlopen"]:
            self.assertIn(part, text)
        self.assertIn("universal threshold", "".join(ElementTree.parse(plot).getroot().itertext()))

    def test_threads_do_not_change_it(self) -> None:
        self.assertEqual(*(density(self.program, self.library, "--json", "-j", jobs).stdout for jobs in (1, 3)))

    def test_wrong_calls_and_bad_input(self) -> None:
        calls: list[tuple[list[object], int, str]] = [
            ([self.program, "--window", 257], 2, "1 to 256"), ([self.program, "--window", 0], 2, "1 to 256"),
            ([self.program, "--max", "-1"], 2, "whole number"),
            ([self.program, "--plot", self.program], 2, "overwrite"),
            (["--trace", "--plot", "x", "true"], 2, "does not go with"), ([self.program, HERE / "bare.h"], 1, "bare.h"),
            (["--trace", "--", HERE / "absent"], 1, "cannot run it: No such file")]
        for arguments, status, message in calls:
            result = density(*arguments)
            self.assertEqual((result.returncode, result.stdout), (status, ""))
            self.assertIn(message, result.stderr)
        self.assertIn("RUN", density("--help").stdout)


class Trace(unittest.TestCase):
    def test_a_padded_chain_is_flagged_by_the_programs_own_threshold(self) -> None:
        for architecture in ("-m64", "-m32"):
            chain = build("chain", HERE / "chain.c", architecture, *BARE)
            threshold = report(chain)["peak"]
            self.assertLessEqual(report("--trace", "--max", threshold, "--", chain)["peak"], threshold)
            self.assertEqual(report("--trace", "--max", UNIVERSAL_THRESHOLD - 1, "--", chain, "go")["peak"], 8)
            excess = report("--trace", "--max", threshold, "--", chain, "go", status=EXCEEDED)["first_excess"]["path"]
            self.assertEqual(sum(step["indirect"] for step in excess), threshold + 1)
            self.assertEqual(excess[-1]["function"], "stub")
            self.assertIn("above its own threshold", density("--trace", "--", chain, "go").stdout)

    def test_children_threads_and_handlers_are_followed(self) -> None:
        family = build("family", HERE / "family.c", *BARE)
        alone = report("--trace", "--", family)
        self.assertEqual((alone["peak"], alone["threads"], alone["exit_status"]), (0, 1, 7))
        self.assertLess(alone["instructions"], 100, "a repeated string instruction counts once")
        for mode, threads in [(1, 2), (2, 2), (3, 1), (4, 1)]:
            traced = report("--trace", "--", family, *["x"] * mode)
            self.assertEqual((traced["returns_peak"], traced["threads"]), (16, threads))
            self.assertLessEqual(traced["peak"], traced["static_peak"])

    def test_each_program_has_its_own_threshold(self) -> None:
        family, chain = build("family", HERE / "family.c", *BARE), build("chain", HERE / "chain.c", *BARE)
        programs = report("--trace", "--", family, chain, "x", "x", "chain", "go")["programs"]
        self.assertEqual([(Path(p["file"]).name, p["peak"]) for p in programs], [("family", 0), ("chain", 8)])


class Edges(unittest.TestCase):
    def test_the_graph_has_every_branch_that_runs(self) -> None:
        for flags in (["-Wl,-z,lazy"], ["-m32", "-static", "-fno-pie"]):
            program = build("transfers", HERE / "transfers.c", "-s", *flags)
            result = subprocess.run([DECANT.with_name("density_edges"), program], capture_output=True, text=True,
                                    env={})
            self.assertRegex(result.stdout, r"\A0 missed of \d{3}\n")
