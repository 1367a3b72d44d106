"""The workbench: how soon an edit shows, and how a file of 50,000 functions feels.

Each figure is the CPU time of the server and of the page's thread in headless Chromium, from the action to the frame
that shows its result. The time on the clock is beside it, and means something only on an idle machine.
"""

import json
import random
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path

import corpus
from figures import DECANT, Figure

sys.path.append(str(corpus.PROJECT / "tests" / "web"))
from browser import Browser  # noqa: E402
from client import Workbench  # noqa: E402

MANY, TRIES = 50_000, 7
EDIT_LIMIT, SMOOTH_LIMIT = 200, 100  # milliseconds
TIMED = """const { edit } = await import('./edits.js');
const shown = () => new Promise((done) => addEventListener('shown', done, { once: true }));
const start = performance.now();
%s;
await new Promise(requestAnimationFrame);
return performance.now() - start;"""


def many_functions() -> Path:
    """Each has a branch, a string and a variable of its own, and calls two others."""
    def make(folder: Path) -> None:
        chosen = random.Random(1)
        with open(folder / "many.s", "w", encoding="ascii") as out:
            for i in range(MANY):
                first, second = (f"f{chosen.randrange(i)}" if i else "abs@PLT" for _ in range(2))
                out.write(f""".text; f{i}: .cfi_startproc; push %rbx; mov %edi, %ebx; cmp ${i}, %edi; jle 1f
                    lea 2f(%rip), %rdi; call puts@PLT; mov %eax, %edi; call {first}; add %eax, %ebx
                    1: mov %ebx, %edi; call {second}; add %ebx, %eax; mov %eax, 3f(%rip); pop %rbx; ret; .cfi_endproc
                    .section .rodata; 2: .string "message {i}"; .bss; 3: .long 0\n""")
            out.write(f'.text; .globl main; main: jmp f{MANY - 1}; .section .note.GNU-stack, ""\n')
        corpus.run(["gcc", "-s", "many.s", "-o", "many"], cwd=folder)

    return corpus.cached(f"built/functions-{MANY}", make) / "many"


class Session:
    def __init__(self, title: str, workbench: Workbench, browser: Browser) -> None:
        self.title, self.workbench, self.browser = title, workbench, browser

    def server_seconds(self) -> float:
        return time.clock_gettime(~self.workbench.process.pid << 3 | 2)  # as clock_getcpuclockid gives it

    def page_seconds(self) -> float:
        metrics = self.browser.devtools("Performance.getMetrics")["metrics"]
        return float(next(each["value"] for each in metrics if each["name"] == "ThreadTime"))

    def timed(self, script: str) -> tuple[float, float, float]:
        """Milliseconds in all, in the server, and on the clock."""
        page, server = self.page_seconds(), self.server_seconds()
        clock = self.browser.run(TIMED % script)
        page, server = self.page_seconds() - page, self.server_seconds() - server
        return 1000 * (page + server), 1000 * server, clock

    def figure(self, name: str, scripts: Sequence[str], limit: float | None) -> Figure:
        totals, servers, clocks = zip(*map(self.timed, scripts))
        return Figure(f"{self.title}: {name}, median CPU ms", round(statistics.median(totals)), at_most=limit,
                      detail=f"worst {max(totals):.0f}; server {statistics.median(servers):.0f}; "
                             f"clock {statistics.median(clocks):.0f}")

    def start(self) -> Figure:
        self.browser.open(self.workbench.url)
        self.browser.find(".c .line")
        seconds = self.server_seconds()
        self.browser.wait("document.body.dataset.prepared")
        self.browser.devtools("Performance.enable")
        return Figure(f"{self.title}: server CPU seconds to the first function", round(seconds, 2),
                      detail=self.browser.run("return document.getElementById('count').textContent"))

    def reading(self, addresses: Sequence[str]) -> Iterator[Figure]:
        yield self.figure("opening a function", [f"location.hash = 'code/{address}'; await shown()"
                                                 for address in addresses], SMOOTH_LIMIT)
        yield self.figure("a key in the filter", [f"filter.value = '{text}'; filter.oninput(); await null"
                                                  for text in ["s", "su", "sub", "sub 4", "sub 4a", "4", ""]],
                          SMOOTH_LIMIT)
        scroll = "const list = document.querySelector('.list'); list.scrollTop = list.scrollHeight * %f;"
        yield self.figure("a jump in the list", [scroll % (i / TRIES) + "await new Promise(requestAnimationFrame)"
                                                 for i in range(TRIES)], SMOOTH_LIMIT)

    def editing(self, addresses: Sequence[str]) -> Iterator[Figure]:
        """The function on show has a variable and calls another, whose name and prototype change."""
        own = {address for address, _, _ in self.workbench.ask("functions")}
        shown, callee = next((function, use["address"])
                             for function in (self.workbench.ask("function", address) for address in addresses)
                             for use in function["uses"]
                             if function["variables"] and use["address"] in own - {function["address"]})
        self.browser.run(TIMED % f"location.hash = 'code/{shown['address']}/0'; await shown()")
        names = [shown["variables"][-1]["name"], *(f"local_{i}" for i in range(TRIES))]
        edits = {
            "renaming a callee": [f"name {callee} callee_{i}" for i in range(TRIES)],
            "renaming a variable": [f"local {shown['address']} {old} {new}" for old, new in zip(names, names[1:])],
            "a comment": [f"comment {shown['lines'][0]['addresses'][0]} remark {i}" for i in range(TRIES)],
            "retyping a variable": [f"local {shown['address']} {names[-1]} {kind} {names[-1]}"
                                    for kind in (shown["variables"][-1]["type"], "long", "unsigned long")],
            "a callee's prototype": [f"prototype {callee} int callee_{TRIES - 1}(long first_{i})" for i in range(3)],
        }
        for name, notes in edits.items():
            yield self.figure(name, [f"await Promise.all([shown(), edit({{ add: [{json.dumps(note)}] }})])"
                                     for note in notes], EDIT_LIMIT)
        self.browser.wait("document.getElementById('draft').hidden")
        settled = "await new Promise((done) => addEventListener('settled', done, { once: true }))"
        notes = [f"prototype {callee} int callee_{TRIES - 1}(char *first_{i})" for i in range(3)]
        yield self.figure("the link that follows a prototype, in the background",
                          [f"await edit({{ add: [{json.dumps(note)}] }}); {settled}" for note in notes], None)


def measure() -> Iterator[Figure]:
    programs = {"Lua": corpus.lua(corpus.Build()).stripped,
                "SQLite": corpus.whole_archive("libsqlite3-dev", "libsqlite3.a").stripped,
                "50,000 functions": many_functions()}
    with closing(Browser(patience=280)) as browser:
        for title, path in programs.items():
            with (tempfile.TemporaryDirectory() as folder,
                  closing(Workbench(path, folder=Path(folder), program=DECANT)) as workbench):
                session = Session(title, workbench, browser)
                yield session.start()
                addresses = random.Random(1).sample(list(workbench.addresses().values()), 3 * TRIES)
                yield from session.reading(addresses)
                yield from session.editing(addresses)
