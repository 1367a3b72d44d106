"""Objects and archives are linked as the linker links them."""

import random
import re
import unittest
from pathlib import Path

from sample import (DECANT, MEMBERS, behaviour, compiled, decant, modules, must, new_folder, rebuilt, refusal, report,
                    run)

BUILDS = ["gcc -O2", "gcc -O2 -fno-pie", "clang -O2 -fPIC -ffunction-sections -fdata-sections", "gcc -O2 -m32 -fPIC",
          "clang -O1 -m32 -fno-pie", "gcc -O2 -mfunction-return=thunk -mindirect-branch=thunk -fcf-protection=none"]


def linked(build: str, *inputs: Path) -> Path:
    program = new_folder() / "program"
    must(*build.split(), *(["-no-pie"] if "-fno-pie" in build else []), *inputs, "-o", program)
    return program


def names(*inputs: object) -> set[str]:
    return {function["name"] for function in report("functions", *inputs)["functions"]}


class Linking(unittest.TestCase):
    def test_a_whole_program_behaves_as_the_linked_one(self) -> None:
        for build in BUILDS:
            with self.subTest(build):
                inputs = modules(build)
                self.assertEqual(behaviour(rebuilt(*inputs, "--whole-program")), behaviour(linked(build, *inputs)))

    def test_one_object_can_be_replaced(self) -> None:
        for build in BUILDS[:4]:
            with self.subTest(build):
                main, parts, archive = modules(build)
                self.assertEqual(behaviour(linked(build, rebuilt(main), parts, archive)),
                                 behaviour(linked(build, main, parts, archive)))

    def test_a_whole_program_is_static_and_has_no_dead_code(self) -> None:
        whole, apart = decant("decompile", *modules(), "--whole-program"), decant("decompile", *modules())
        for dead in ("never_called", "dead code", "beside_deeper"):
            self.assertIn(dead, apart)
            self.assertNotIn(dead, whole)
        self.assertRegex(whole, r"\nstatic [^\n(]*\bscale\(")
        self.assertNotRegex(apart, r"\nstatic [^\n(]*\bscale\(")

    def test_the_c_library_is_left_to_the_compiler(self) -> None:
        libc = must("gcc", "-print-file-name=libc.a").strip()
        self.assertEqual(decant("decompile", *modules(), libc, "--whole-program"),
                         decant("decompile", *modules(), "--whole-program"))

    def test_an_archive_gives_what_is_needed_or_all(self) -> None:
        main, parts, archive = modules()
        self.assertEqual(names(archive), {"from_archive", "deeper", "beside_deeper", "optional"})
        self.assertEqual(names(main, parts, archive) - names(main, parts), names(archive) - {"optional"})
        self.assertEqual(names(archive, main, parts), names(main, parts, archive))

    def test_thin_and_bsd_archives(self) -> None:
        archive = modules()[2]
        must("ar", "rcsT", "thin.a", *(f"{name}.o" for name in MEMBERS), cwd=archive.parent)
        bsd = b"!<arch>\n"
        for name in MEMBERS:
            contents = name.encode() + archive.with_name(f"{name}.o").read_bytes()
            bsd += f"#1/{len(name):<45}{len(contents):<10}`\n".encode() + contents + b"\n" * (len(contents) % 2)
        archive.with_name("bsd.a").write_bytes(bsd)
        self.assertEqual(names(archive.with_name("thin.a")), names(archive))
        self.assertEqual(names(archive.with_name("bsd.a")), names(archive))

    def test_versioned_symbols(self) -> None:
        library = compiled('int old(void) { return 1; } int new(void) { return 2; }'
                           '__asm__(".symver old, f@V1; .symver new, f@@V2");', "-c", "-O2")
        user = compiled('int f(void), g(void); __asm__(".symver g, f@V1"); int main() { return 10 * f() + g(); }', "-c")
        self.assertEqual(behaviour(rebuilt(user, library, "--whole-program"))[0], 21)

    def test_a_kernel_module_needs_no_thunks(self) -> None:
        module = compiled('__attribute__((section(".modinfo"), used)) static const char tag[] = "license=MIT";'
                          'extern int _printk(const char *, ...);'
                          'int hello(int (*f)(int), int x) { _printk("hello %d", x); return f(x) + 1; }',
                          "-c", "-O2", "-fno-pie", "-mcmodel=kernel", "-pg", "-mfentry", "-mrecord-mcount",
                          "-mfunction-return=thunk-extern", "-mindirect-branch=thunk-extern", "-fcf-protection=none",
                          "-fno-asynchronous-unwind-tables", name="hello.ko")
        text = decant("decompile", module)
        self.assertNotRegex(text, "thunk|fentry")
        self.assertRegex(text, r'_printk\("hello %d", \w+')


class Refusals(unittest.TestCase):
    def test_two_definitions(self) -> None:
        main = modules()[0]
        self.assertRegex(refusal("decompile", main, main), r"'\w+' is defined both in .*main.o and in .*main.o")

    def test_two_machines(self) -> None:
        self.assertIn("different machines", refusal("functions", modules()[0], modules(BUILDS[3])[1]))

    def test_the_file_at_fault_is_named(self) -> None:
        self.assertRegex(refusal("functions", modules()[0], __file__), f"{re.escape(__file__)}: this is a text file")

    def test_bytecode(self) -> None:
        self.assertIn("-flto", refusal("decompile", compiled("int f(void) { return 1; }", "-c", "-flto")))

    def test_damaged_files_never_crash(self) -> None:
        chance, damaged = random.Random(7), new_folder() / "damaged"
        for trial in range(90):
            contents = bytearray(modules()[trial % 3].read_bytes())
            for _ in range(12):
                contents[chance.randrange(8, len(contents))] = chance.choice([0, 1, 0x7f, 0xff, chance.randrange(256)])
            damaged.write_bytes(contents[:None if trial % 10 else chance.randrange(len(contents))])
            done = run(DECANT, "decompile", damaged, "-o", damaged.with_suffix(".c"))
            self.assertIn(done.returncode, (0, 1), f"trial {trial}: {done.stderr}")
            self.assertNotIn("Sanitizer", done.stderr)
