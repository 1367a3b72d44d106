"""The programs in typed/ go round the trip, with and without DWARF, and their types must read as the source's do."""

import re
import subprocess
import tempfile
import unittest
from pathlib import Path

from round_trip import Configuration, decant_path, round_trip_built
from test_idioms import body_of

PROGRAMS = Path(__file__).parent / "typed"
GCC = Configuration(symbols="symbols", rebuild_level="-O1")
CLANG_32 = Configuration("clang", "-O1", "-m32", symbols="symbols", rebuilder="clang", rebuild_level="-O1")
SPLIT = ["objcopy --only-keep-debug program program.debug", "strip program",
         "objcopy --add-gnu-debuglink=program.debug program"]


def trip(name: str, configuration: Configuration, flags: str = "", then: list[str] | None = None) -> str:
    """The C, which has behaved as the original did. `then` are commands that change the original first."""
    with tempfile.TemporaryDirectory() as scratch:
        original = Path(scratch) / "original"
        original.mkdir()
        build = [*configuration.command(), *flags.split(), str(PROGRAMS / name), "-o", "program"]
        for command in [build, *(line.split() for line in then or [])]:
            subprocess.run(command, cwd=original, check=True)
        return round_trip_built(decant_path(), original / "program", configuration, Path(scratch))


class InferredTypesTest(unittest.TestCase):
    text: str

    @classmethod
    def setUpClass(cls) -> None:
        cls.text = trip("records.c", GCC, "-fno-ipa-sra -fno-ipa-cp")

    def struct_of(self, function: str) -> str:
        found = re.match(r"\((struct s\d+) \*", body_of(function, self.text))
        assert found, body_of(function, self.text)
        return found[1]

    def test_functions_share_a_recursive_struct(self) -> None:
        node = self.struct_of("total_weight")
        self.assertEqual(self.struct_of("push"), node)
        self.assertRegex(self.text, rf"{node} {{\s+int \w+;\s+short \w+;\s+double \w+;\s+{node} \*next;\s+}}")
        self.assertIn(f"static {node} *push(", self.text)
        self.assertIn("->next", body_of("total_weight", self.text))
        self.assertNotIn("*)", body_of("push", self.text))

    def test_an_allocator_joins_nothing(self) -> None:
        self.assertIn("static void *allocate(size_t size)", self.text)
        self.assertNotEqual(self.struct_of("paint"), self.struct_of("push"))

    def test_a_struct_holds_another_and_a_function(self) -> None:
        self.assertIn(f"    {self.struct_of('is_empty')} field_8;", self.text)
        self.assertIn("is_empty(&arg1->field_8)", body_of("paint", self.text))
        self.assertRegex(body_of("paint", self.text), r"[ =]arg1->field_28\(")
        self.assertIn("static bool is_empty(", self.text)

    def test_the_library_gives_types_names_and_constants(self) -> None:
        body = body_of("is_directory", self.text)
        for part in ("(char *path, FILE *file)", "struct stat ", "int fd = open(path, O_NONBLOCK | O_CLOEXEC)",
                     "SEEK_SET", ".st_mode"):
            self.assertIn(part, body)

    def test_pointers_are_subtracted_as_elements(self) -> None:
        self.assertIn("arg2 - arg1", body_of("distance", self.text))

    def test_an_assertion_names_its_function(self) -> None:
        self.assertIn("static void *allocate(", trip("records.c", GCC, "-s"))


class EntryPointsTest(unittest.TestCase):
    text: str

    @classmethod
    def setUpClass(cls) -> None:
        cls.text = trip("library.c", GCC, "-fno-ipa-sra -fno-ipa-cp -fstack-protector-strong")

    def parameters(self, function: str) -> list[str]:
        return re.sub(r"\([^()]*\)", "", body_of(function, self.text).split(") {")[0][1:]).split(", ")

    def test_like_calls_bound_what_is_handed_on(self) -> None:
        self.assertEqual(len(self.parameters("combine_untouched")), 3)

    def test_what_is_handed_on_past_an_ignored_parameter_is_kept(self) -> None:
        self.assertGreaterEqual(len(self.parameters("replace_second")), 4)

    def test_a_call_through_the_same_place_in_another_struct_bounds_nothing(self) -> None:
        self.assertGreaterEqual(len(self.parameters("relay_opaque")), 4)

    def test_a_private_conversion_may_take_two_values(self) -> None:
        self.assertEqual(len(self.parameters("tell_two")), 3)

    def test_on_i386_what_is_handed_back_untouched_is_an_integer(self) -> None:
        self.assertRegex(trip("library.c", CLANG_32), r"static int relay_constants\(")

    def test_a_local_at_the_top_of_the_stack_is_no_argument(self) -> None:
        self.assertRegex(body_of("notify_and_add", self.text), r"notify\(1L?(, arg\d)*\);")

    def test_leftovers_are_no_results(self) -> None:
        self.assertIn("void release(", self.text)
        self.assertIn("double guarded_number(", self.text)
        self.assertRegex(self.text, r"static (int|long) share\(")

    def test_a_pair_survives_the_check_of_the_canary(self) -> None:
        self.assertIn("struct pair_i64_i64 guarded_pair(", self.text)

    def test_wiped_registers_are_no_results(self) -> None:
        self.assertRegex(trip("library.c", GCC, "-fzero-call-used-regs=all-gpr"), r"static (int|long) stream_width\(")

    def test_a_format_bounds_its_call(self) -> None:
        self.assertIn('report("plain\\n");', body_of("complain", self.text))
        for level in ("-O2", "-Os"):
            with self.subTest(level):
                text = trip("library.c", Configuration("gcc", level, "-m32", symbols="symbols"))
                self.assertIn('report("plain\\n");', body_of("complain", text))

    def test_structs_come_by_value(self) -> None:
        self.assertEqual(self.parameters("area"), ["int arg1", "struct value_4f64 arg2"])
        self.assertEqual(self.parameters("place")[1], "struct pair_f64_f64 arg2")
        self.assertIn("place(arg1, arg2);", body_of("place_again", self.text))

    def test_neighbours_share_a_struct_with_its_member(self) -> None:
        stream = self.parameters("open_stream")[0]
        self.assertEqual({self.parameters(name)[0] for name in ("stream_width", "stream_depth")}, {stream})
        self.assertIn("push(&arg1->field_b8", body_of("open_stream", self.text))

    def test_a_first_member_is_a_struct_of_its_own(self) -> None:
        text = trip("first_member.c", GCC, "-fno-ipa-sra -fno-ipa-cp -fno-toplevel-reorder")
        self.assertRegex(text, r"struct s\d+ {\s+int field_0;\s+short field_4;\s+\w+ field_6;\s+}")
        self.assertIn("arg1->field_0.field_4", body_of("visit", text))


class DeclaredTypesTest(unittest.TestCase):
    def assert_declared(self, text: str) -> None:
        for part in ("Node *push(Node *list, int key)", "->link", "canvas->rows.count", "canvas->shade == BRIGHT",
                     "static Node *all_nodes;", "static struct canvas first", "paint(&first, DARK)",
                     "Node *node = allocate(", "int descriptor = open("):
            self.assertIn(part, text)

    def test_dwarf_in_the_file(self) -> None:
        self.assert_declared(trip("records.c", CLANG_32, "-g"))

    def test_dwarf_in_a_separate_file(self) -> None:
        self.assert_declared(trip("records.c", GCC, "-g -gz -Wl,--build-id=none", SPLIT))

    def test_dwarf_names_locals_in_slots_and_registers(self) -> None:
        for level in ("-O0", "-O2"):
            with self.subTest(level):
                text = trip("records.c", GCC, f"-g {level}")
                for part in ("double total = 0.0;", "struct stat status;", "struct canvas *second = allocate(",
                             "int descriptor = open(path, O_NONBLOCK | O_CLOEXEC);"):
                    self.assertIn(part, text)

    def test_a_debug_file_of_another_build_is_ignored(self) -> None:
        other = f"gcc -g {PROGRAMS / 'records.c'} -o program.debug"
        self.assertNotIn("all_nodes", trip("records.c", GCC, "-g", [*SPLIT, other]))

    def test_clashing_names_and_odd_layouts_stay_right(self) -> None:
        for configuration in (GCC, CLANG_32):
            with self.subTest(str(configuration)):
                self.assertIn("->errno_", trip("clashes.c", configuration, "-g -std=gnu11"))
