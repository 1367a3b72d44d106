"""Files that are damaged, packed or made to hurt."""

import json
import random
import struct
import unittest

from samples import CAN_LIMIT_MEMORY, built, decant, decompiled, from_text, new_path, printed, rebuilt, saved

HELLO = 'int puts(const char *); int main(void) { return puts("hello") < 0; }'
PROGRAM_HEADERS, HEADER_SIZE = 64, 56


def with_bytes(contents: bytes, offset: int, new: bytes) -> bytes:
    return contents[:offset] + new + contents[offset + len(new):]


def bare_elf(code: bytes, memory: int = 0) -> bytes:
    """One segment that holds the whole file."""
    size = PROGRAM_HEADERS + HEADER_SIZE + len(code)
    return (b"\x7fELF\2\1\1" + bytes(9)
            + struct.pack("<HHIQQQIHHHHHH", 2, 62, 1, 0x400078, PROGRAM_HEADERS, 0, 0, 64, HEADER_SIZE, 1, 0, 0, 0)
            + struct.pack("<IIQQQQQQ", 1, 7, 0, 0x400000, 0x400000, size, size + memory, 4096) + code)


class Damage(unittest.TestCase):
    hello = from_text(HELLO, "-s").read_bytes()

    def test_a_file_without_section_headers_round_trips(self) -> None:
        self.assertEqual(printed(rebuilt(decompiled(saved(with_bytes(self.hello, 40, bytes(8)))))), b"hello\n")

    def test_false_headers_cost_nothing(self) -> None:
        for what, offset, new in [("class", 4, b"\1"), ("byte order", 5, b"\2"), ("program headers", 32, b"\xff" * 8)]:
            with self.subTest(what):
                text = decompiled(saved(with_bytes(self.hello, offset, new)))
                self.assertIn("damaged", text[:text.index("*/")])
                self.assertIn('puts("hello")', text)

    def test_a_truncated_file_gives_the_code_that_it_has(self) -> None:
        whole = built("bare.c", "-shared", "-fPIC").read_bytes()
        result = decant("decompile", saved(whole[:whole.index(b"weights") + 8]))
        self.assertEqual(result.returncode, 0)
        self.assertIn("warning: the file is truncated", result.stderr)
        self.assertIn("1234", result.stdout)


class Packing(unittest.TestCase):
    def warnings(self, contents: bytes) -> str:
        return " ".join(json.loads(decant("info", saved(contents), "--json").stdout)["warnings"])

    def test_a_packed_file_is_called_packed(self) -> None:
        noise = random.Random(1).randbytes(8192)
        self.assertIn("packed with UPX", self.warnings(bare_elf(b"\xc3...UPX!" + noise)))
        self.assertIn("seems packed", self.warnings(bare_elf(b"\xc3" + noise)))

    def test_random_data_is_not_packing(self) -> None:
        table = ",".join(map(str, random.Random(1).randbytes(16384)))
        self.assertEqual(self.warnings(from_text(f"const char table[] = {{{table}}}; {HELLO}").read_bytes()), "")


class Limits(unittest.TestCase):
    def test_a_file_past_the_limit_is_refused_unread(self) -> None:
        path = new_path()
        with path.open("wb") as file:
            file.truncate(3 << 30)
        self.assertIn("limit of 2 GiB", decant("decompile", path).stderr)

    def test_memory_that_the_file_only_claims_costs_nothing(self) -> None:
        for memory in (1 << 30, 3 << 30, 1 << 60):
            result = decant("decompile", saved(bare_elf(b"\xc6\x05\x00\x10\x00\x00\x01\xc3", memory)))
            self.assertIn(result.returncode, (0, 1))
            self.assertLess(len(result.stdout), 10000)

    @unittest.skipUnless(CAN_LIMIT_MEMORY, "the sanitizer needs more")
    def test_a_machine_without_enough_memory_gives_an_error_and_not_worse_c(self) -> None:
        code = saved(b"\xe8\x01\0\0\0\xc3" + b"\x48\x0f\xaf\xc7\x48\x31\xf0" * 300000 + b"\xc3")
        result = decant("decompile", code, "--raw", "--arch", "x86-64", memory=48 << 20)
        self.assertEqual((result.returncode, result.stdout), (1, ""))
        self.assertIn("out of memory", result.stderr)

    def test_strings_with_no_terminators_do_not_each_repeat_the_rest(self) -> None:
        words = [f"word{i:04}" for i in range(2000)]
        program = from_text(f"""#define ALL "{''.join(words)}"
            const char *words[] = {{{','.join(f'ALL + {8 * i}' for i in range(len(words)))}}};
            int main(int count) {{ return printf("%.8s", words[1233 + count]) < 0; }}""", "-s")
        text = decompiled(program)
        self.assertLess(len(text), 1000000)
        self.assertEqual(printed(rebuilt(text)), b"word1234")

    def test_a_far_stack_argument_does_not_spread_to_every_function(self) -> None:
        count = 1000
        calls = "".join(f"call f{i};" for i in range(count))
        jumps = "".join(f"f{i + 1}: inc %edi; jmp f{i}\n" for i in range(count))
        program = from_text(f".globl _start; _start: call main; hlt; main: {calls} ret;"
                            f"f0: mov 30000(%rsp), %rax; mov %rax, (%rdi); ret; {jumps}",
                            "-static", "-nostdlib", "-s", suffix=".s")
        self.assertLess(len(decompiled(program)), 2000000)

    def test_deep_code_does_not_overflow_the_stack(self) -> None:
        depth = 5000
        expression = b"\x48\x0f\xaf\xc7\x48\x31\xf0" * depth  # imul rax, rdi; xor rax, rsi
        branches = b"".join(b"\xff\x07\x0f\x84" + struct.pack("<i", 11 * (depth - 1 - i) + 3) for i in range(depth))
        nest = branches + b"\xff\x46\x04" * depth  # inc [rdi]; je past the matching inc [rsi + 4]
        for code in expression, nest:
            result = decant("decompile", saved(b"\x48\x89\xf8" + code + b"\xc3"), "--raw", "--arch", "x86-64")
            self.assertEqual(result.returncode, 0, result.stderr)

    def test_code_is_found_between_headers_of_data(self) -> None:
        """As GHC lays it out. Read as code, each header pushes a word and makes every later piece look like a label."""
        count = 20000
        pieces = "".join(f".align 8; .long 21, 0x00e05760; l{i}: movq $l{(i + 1) % count}, (%rbp); jmp *(%rbx)\n"
                         for i in range(count))
        program = from_text(f".globl _start; _start: ret; {pieces}", "-static", "-nostdlib", "-s", suffix=".s")
        functions = json.loads(decant("functions", program, "--json").stdout)["functions"]
        self.assertEqual([function["size"] for function in functions], [1] + [10] * count)

    def test_a_byte_may_be_divided_by_its_largest_value(self) -> None:
        code = bytes.fromhex("0fb607 be81808080 480fafc6 48c1e827 668907 c3")  # *p * 0x80808081 >> 39
        self.assertIn("entry(", decompiled(saved(code), "--raw", "--arch", "x86-64"))

    def test_a_stack_address_far_outside_the_frame_costs_only_its_function(self) -> None:
        code = bytes.fromhex("e801000000c3 098484e7deb032c3")  # call, then or [rsp + 4 * rax + huge], eax
        result = decant("decompile", saved(code), "--raw", "--arch", "x86-64")
        self.assertEqual(result.returncode, 0)
        self.assertIn("entry(", result.stdout)


class Names(unittest.TestCase):
    def test_names_that_clash_are_made_safe(self) -> None:
        names = ["while", "int", "a.b", "a_b", "min_u32", "call_threw", "uint32_t", "size_t", "arg1", "__LINE__", "1st"]
        functions = "".join(f'__attribute__((noipa)) static unsigned f{i}(unsigned x) __asm__("\\"{name}\\"");'
                            f"static unsigned f{i}(unsigned x) {{ return x / {i + 3} + {i}; }}"
                            for i, name in enumerate(names))
        calls = "".join(f'printf("%u ", f{i}(1000));' for i in range(len(names)))
        program = from_text(f"int printf(const char *, ...); {functions} int main(void) {{ {calls} }}")
        self.assertEqual(printed(rebuilt(decompiled(program))), printed(program))

    def test_strings_stay_strings(self) -> None:
        source = r'int puts(const char *); int main(void) { puts("*/\"\n#error ?\?/\033[2J\\"); puts("\xe2\x80\xae"); }'
        program = from_text(source)
        text = decompiled(program)
        self.assertNotRegex(text, "[\033\u202e]")
        self.assertEqual(printed(rebuilt(text, "-trigraphs")), printed(program))
