"""Files that are not ordinary dynamically linked C programs."""

import json
import subprocess
import unittest
from pathlib import Path

from samples import HERE, built, decant, decompiled, from_text, new_path, printed, rebuilt, saved

BARE = ("-nostdlib", "-static", "-fno-asynchronous-unwind-tables",
        "-Wl,-e,entry,--build-id=none,-N,--no-warn-rwx-segments")
CALLER = """int entry(int, int), printf(const char *, ...);
int main(void) { for (int kind = 0; kind < 7; kind++) printf("%d\\n", entry(kind, 50 + kind)); }"""


def raw_code(base: str, *flags: str) -> Path:
    path = new_path()
    linked = built("bare.c", *BARE, f"-Wl,-Ttext={base}", "-fno-reorder-blocks-and-partition", *flags)
    subprocess.run(["objcopy", "-O", "binary", "--set-section-flags", ".bss=alloc,load,contents", linked, path],
                   check=True)
    return path


class RawCode(unittest.TestCase):
    def test_it_round_trips(self) -> None:
        caller = str(saved(CALLER.encode(), "caller.c"))
        expected = printed(built("bare.c", caller))
        for arch, base, flags in [("x86-64", "0", ["-fPIE"]), ("x86-64", "0x400000", ["-fno-pie"]),
                                  ("x86", "0x8000000", ["-m32", "-fno-pie"])]:
            with self.subTest(arch=arch, base=base):
                text = decompiled(raw_code(base, *flags), "--raw", "--arch", arch, "--base", base)
                self.assertIn("switch", text)
                self.assertEqual(printed(rebuilt(text, caller, "-no-pie", *flags)), expected)

    def test_other_commands_take_it(self) -> None:
        path = raw_code("0x400000", "-fno-pie")
        for command in (["info"], ["functions"], ["disasm", "-f", "entry"], ["ir", "--json"], ["diff", path, "--json"]):
            result = decant(command[0], path, *command[1:], "--raw", "--arch", "x86-64", "--base", "0x400000")
            self.assertIn("40000", result.stdout, command)

    def test_wrong_calls_are_explained(self) -> None:
        path = saved(b"\x01\xc0\xc3")
        for options, status, words in [([], 1, "use --raw"), (["--raw"], 2, "needs --arch"),
                                       (["--base", "0x10"], 2, "need --raw"), (["--raw", "--arch", "arm"], 2, "x86-64"),
                                       (["--raw", "--arch", "x86", "--base", "0x100000000"], 1, "32 bits")]:
            result = decant("info", path, *options)
            self.assertEqual(result.returncode, status)
            self.assertIn(words, result.stderr)


class UnusualElf(unittest.TestCase):
    def test_a_static_program_may_use_its_thread_pointer(self) -> None:
        source = 'int *entry(void) { char *self; __asm__("mov %%fs:0, %0" : "=r"(self)); return (int *)(self + 52); }'
        self.assertIn("%%fs:", decompiled(from_text(source, *BARE)))

    def test_a_static_program_may_write_what_it_later_protects(self) -> None:
        source = """long page __attribute__((section(".data.rel.ro"))) = 4096;
            __attribute__((noipa)) long get(void) { return page; }
            long entry(long size) { page = size; return get(); }"""
        text = decompiled(from_text(source, "-nostdlib", "-static", "-Wl,-e,entry,-z,relro"))
        self.assertNotIn("return 4096", text)
        rebuilt(text, "-c")

    def test_a_program_with_its_own_c_library_says_so(self) -> None:
        text = decompiled(from_text("int main(void) { return 0; }", "-m32", "-static", "-s"))
        self.assertIn("The C library is linked into this program", text[:text.index("*/")])
        rebuilt(text, "-m32", "-fsyntax-only")

    def test_debug_information_without_types_declares_no_prototype(self) -> None:
        source = """int printf(const char *, ...); int (*volatile hook)(int, int, int);
            static int add(int a, int b, int c) { return a * 100 + b * 10 + c; }
            static int relay(int a, int b, int c) { return hook(a + 1, b, c) + 1; }
            int (*volatile entry)(int, int, int) = relay;
            int main(void) { hook = add; printf("%d", entry(1, 2, 3)); }"""
        self.assertEqual(printed(rebuilt(decompiled(from_text(source, "-g1")))), b"224")

    def test_a_library_may_keep_the_offset_of_a_thread_local_import(self) -> None:
        source = """extern __thread int shared __attribute__((tls_model("initial-exec")));
            long kept;
            void keep(void) { __asm__("mov shared@gottpoff(%%rip), %0" : "=r"(kept)); }
            int fetch(void) { int x; __asm__("mov %%fs:(%1), %0" : "=r"(x) : "r"(kept)); return x; }"""
        library = rebuilt(decompiled(from_text(source, "-shared", "-fPIC")), "-shared", "-fPIC")
        main = "__thread int shared = 7; int main(void) { keep(); return putchar('0' + fetch()) < 0; }"
        self.assertEqual(printed(from_text(main, str(library))), b"7")

    def test_a_weak_ifunc_is_exported_again(self) -> None:
        source = """static int seven(void) { return 7; } static void *pick(void) { return seven; }
            int chosen(void) __attribute__((ifunc("pick"))); __asm__(".weak chosen");"""
        library = rebuilt(decompiled(from_text(source, "-shared", "-fPIC")), "-shared", "-fPIC")
        self.assertEqual(printed(from_text("int main(void) { putchar('0' + chosen()); }", str(library))), b"7")

    def test_a_vector_may_be_read_across_its_halves(self) -> None:
        source = r"""int printf(const char *, ...); long from[4] = {1, 2, 3, 4}, to[2];
            int main(void) {
                __asm__("sub $64, %%rsp; vmovdqu from(%%rip), %%ymm0; vmovdqu %%ymm0, (%%rsp);"
                        "vmovdqu 8(%%rsp), %%xmm1; vmovdqu %%xmm1, to(%%rip); add $64, %%rsp" ::: "memory");
                printf("%ld %ld", to[0], to[1]); }"""
        self.assertEqual(printed(rebuilt(decompiled(from_text(source)))), b"2 3")

    def test_calls_that_share_a_landing_pad_are_not_nested(self) -> None:
        source = f"""void step(int); struct Guard {{ ~Guard() {{ {"step(0);" * 12} }} }};
            void run() {{ Guard guard; {"".join(f"step({i});" for i in range(1, 9))} }}"""
        text = decompiled(from_text(source, "-shared", "-fPIC", suffix=".cpp"))
        self.assertRegex(text, r"(?m)^    \w*step\(8\b")

    def test_a_system_call_does_not_make_an_argument_of_r10(self) -> None:
        source = 'int own_id(void) { int id; __asm__("syscall" : "=a"(id) : "0"(39) : "rcx", "r11"); return id; }'
        self.assertNotIn("warning at", decompiled(from_text(source, "-shared", "-fPIC")))

    def test_code_goes_on_after_a_breakpoint(self) -> None:
        source = """#include <signal.h>
            static void ignore(int number) {}
            int main(void) { signal(SIGTRAP, ignore); __asm__("inc %%eax; int3" ::: "eax"); puts("on"); }"""
        self.assertEqual(printed(rebuilt(decompiled(from_text(source)))), b"on\n")

    def test_thunks_and_profiling_hooks_are_seen_through(self) -> None:
        source = """int printf(const char *, ...); static int add(int a, int b) { return a * 10 + b; }
            int (*volatile hook)(int, int) = add;
            __attribute__((noinline)) int last(int a, int b) { return hook(b, a); }
            int main(int count) { printf("%d", hook(count, 2) + last(3, count)); }"""
        plain = ["-fcf-protection=none", "-s"]
        for flags in (["-mindirect-branch=thunk", "-mfunction-return=thunk"], ["-m32", "-mindirect-branch=thunk"],
                      ["-mindirect-branch=thunk-inline", "-mfunction-return=thunk-inline"],
                      ["-p", "-Wl,-u,mcount"], ["-p", "-mfentry", "-fno-pie", "-no-pie"]):
            with self.subTest(flags):
                text = decompiled(from_text(source, *plain, *flags))
                self.assertEqual(printed(rebuilt(text, *(flag for flag in flags if flag == "-m32"))), b"25")

    def test_fenced_jumps_are_calls_and_returns(self) -> None:
        source = """int printf(const char *, ...); __attribute__((noinline)) int next(int *p) { return *p + 1; }
            int (*volatile hook)(int *) = next; int main(int count) { printf("%d", hook(&count)); }"""
        self.assertEqual(printed(rebuilt(decompiled(from_text(source, "-mlvi-hardening", compiler="clang")))), b"2")

    def test_imports_are_called_through_retpolines(self) -> None:
        source = 'int printf(const char *, ...); int main(int count) { printf("%d", count + 4); }'
        for flags in ([], ["-Wl,-z,now"], ["-m32"], ["-m32", "-fno-pic", "-no-pie"]):
            with self.subTest(flags):
                text = decompiled(from_text(source, "-fuse-ld=lld", "-Wl,-z,retpolineplt", "-s", *flags))
                self.assertIn('printf("%d", argc + 4)', text)

    def test_each_block_may_be_a_section(self) -> None:
        source = """int printf(const char *, ...);
            __attribute__((noinline)) void say(int n) {
                switch (n) {
                case 1: printf("a%d", n); break;
                case 2: printf("b%x", n); break;
                case 3: printf("c%o", 8); break;
                case 4: printf("d%u", 9); break;
                }
                printf(".");
            }
            int main(int count) { for (int i = 0; i < count + 5; i++) say(i); }"""
        text = decompiled(from_text(source, "-fbasic-block-sections=all", compiler="clang"))
        self.assertNotIn("part", text)
        self.assertEqual(printed(rebuilt(text)), b".a1.b2.c10.d9..")

    def test_a_kernel_module_loses_its_thunks(self) -> None:
        module = built("bare.c", "-c", "-mcmodel=kernel", "-fno-pie", "-pg", "-mfentry", "-fcf-protection=none",
                       "-mfunction-return=thunk-extern", "-mindirect-branch=thunk-extern")
        text = decompiled(module)
        self.assertIn("1234", text)
        self.assertNotRegex(text, "thunk|fentry")

    def test_a_kernel_module_loses_its_stack_protector(self) -> None:
        source = "char __this_module; void fill(char *); int first(void) { char b[64]; fill(b); return b[0]; }"
        for guard in [], ["-mstack-protector-guard-symbol=__ref_stack_chk_guard"]:
            with self.subTest(guard):
                module = from_text(source, "-c", "-mcmodel=kernel", "-fno-pie", "-fstack-protector-all", *guard)
                self.assertNotRegex(decompiled(module), r"%gs|stack_chk_fail\(\);")


class Cxx(unittest.TestCase):
    def test_pads_and_tables_are_shown_and_the_rest_round_trips(self) -> None:
        for compiler, flags in [("g++", []), ("clang++", ["-fno-pie", "-no-pie"])]:
            with self.subTest(compiler=compiler):
                program = built("shapes.cpp", "-s", *flags, compiler=compiler)
                text = decompiled(program)
                self.assertIn("C has no exceptions", text[:text.index("*/")])
                for words in ("if (call_threw())", "caught %s", "only a landing pad prints this", "came back with",
                              "geo_Square_vtable", "Circle_vtable", "Shape_typeinfo"):
                    self.assertIn(words, text)
                self.assertEqual(printed(rebuilt(text, *flags, "-lstdc++")), printed(program))

    def test_debug_information_does_not_hide_the_address_of_a_result(self) -> None:
        source = """extern "C" int putchar(int);
            struct Box { int n; Box(int n) : n(n) {} Box(const Box &b) : n(b.n) {} };
            Box make(int n) { return Box(n); } int main() { putchar(make('x').n); }"""
        self.assertEqual(printed(rebuilt(decompiled(from_text(source, "-g", "-O0", suffix=".cpp")))), b"x")

    def test_a_number_that_one_unknown_callee_gives_goes_on_to_the_next(self) -> None:
        source = """#include <iostream>
            double half(long double x) { return x / 2; } double (*volatile measure)(long double) = half;
            int main() { std::cout << measure(3) << measure(6); }"""
        text = decompiled(from_text(source, "-Wl,--no-as-needed", "-lstdc++", suffix=".cpp"))
        self.assertEqual(printed(rebuilt(text, "-lstdc++")), b"1.53")
        self.assertRegex(text, r"_M_insert\(\S*std_cout, \S")


class Go(unittest.TestCase):
    def test_it_keeps_its_registers_on_windows(self) -> None:
        source = saved((HERE / "go_like.s").read_bytes().replace(b".rodata", b'.rdata, "dr"'), "go.s")
        code, program = built(source, "--target=x86_64-pc-windows-msvc", "-c", compiler="clang"), new_path("go.exe")
        subprocess.run(["lld-link", "/entry:_start", "/subsystem:console", code, f"/out:{program}"], check=True)
        self.assertRegex(decompiled(program), r"Mix\(40, 2\)")

    def test_names_and_registers_are_its_own(self) -> None:
        program = built(HERE / "go_like.s", "-nostdlib", "-static", "-s")
        functions = json.loads(decant("functions", program, "--json").stdout)["functions"]
        names = [function["name"] for function in functions]
        self.assertEqual(names[:2], ["main.main", "main.(*Pair).Mix"])
        text = decompiled(program)
        self.assertIn("Go program", text[:text.index("*/")])
        self.assertRegex(text, r"Mix\(40, 2\)")
        self.assertRegex(text, r"Mix\(\w+ arg1, \w+ arg2\) {")
        self.assertIn("arg2 + 777", text)
        self.assertNotIn("    runtime_morestack_noctxt()", text)
