"""Writes the man page and the bash and zsh completions from the program's own help.

usage: generate.py DECANT FOLDER
"""

import re
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Option:
    letter: str
    name: str
    argument: str
    help: str

    def spellings(self) -> list[str]:
        return [*[f"-{self.letter}"] * bool(self.letter), f"--{self.name}"]

    def choices(self) -> list[str]:
        """An argument such as ssa|opt lists its values."""
        return self.argument.split("|") if self.argument.islower() else []


@dataclass(frozen=True)
class Command:
    name: str
    usage: str
    summary: str
    options: list[Option]
    examples: list[str]


def ask(decant: str, *arguments: str) -> str:
    return subprocess.run([decant, *arguments], capture_output=True, text=True, check=True).stdout


def section(text: str, heading: str) -> list[str]:
    return text.split(f"\n{heading}:\n")[1].split("\n\n")[0].splitlines()


def read_command(decant: str, name: str) -> Command:
    text = ask(decant, name, "--help")
    rows = re.findall(r"^  (?:-(\w),|   ) --(\S+) (\S*) +(.*)$", "\n".join(section(text, "Options")), re.MULTILINE)
    usage, summary = text.splitlines()[:2]
    return Command(name, usage.removeprefix("Usage: decant "), summary, [Option(*row) for row in rows],
                   [line.strip() for line in section(text, "Examples")])


def roff(text: str) -> str:
    return r"\&" + text.replace("\\", r"\e").replace("-", r"\-")


def man_page(version: str, overview: str, commands: list[Command]) -> str:
    lines = [f'.TH DECANT 1 "" "{version}"', ".SH NAME", r"decant \- decompile and analyse x86 and x86-64 programs",
             ".SH SYNOPSIS", ".B decant", r"\fICOMMAND FILE\fR [\fIOPTION\fR]...", ".SH COMMANDS"]
    for command in commands:
        lines += [".SS", roff(command.usage), roff(command.summary)]
        for option in command.options:
            lines += [".TP", rf"\fB{roff(', '.join(option.spellings()))}\fR \fI{roff(option.argument)}\fR",
                      roff(option.help)]
        lines += [".PP", ".EX", *map(roff, command.examples), ".EE"]
    lines += [".SH EXIT STATUS", roff(overview[overview.index("The exit status"):].strip())]
    return "\n".join(lines) + "\n"


def bash_completion(commands: list[Command]) -> str:
    cases = [f"    {command.name}:{spelling}) words='{' '.join(option.choices())}' ;;"
             for command in commands for option in command.options if option.choices()
             for spelling in option.spellings()]
    cases += [f"    {command.name}:*) [[ $2 == -* ]] && "
              f"words='{' '.join(f'--{option.name}' for option in command.options)}' ;;" for command in commands]
    return "\n".join(["_decant() {", "    local words=", '    case ${COMP_WORDS[1]}:$3 in', *cases, "    esac",
                      f"    ((COMP_CWORD == 1)) && words='{' '.join(command.name for command in commands)}'",
                      '    mapfile -t COMPREPLY < <(compgen -W "$words" -- "$2")', "}",
                      "complete -o default -F _decant decant", ""])


def zsh_text(text: str) -> str:
    return re.sub(r"([][:\\])", r"\\\1", text).replace("'", "'\\''")


def zsh_option(option: Option, spelling: str) -> str:
    values = f"({' '.join(option.choices())})" if option.choices() else "_files"
    return f"'*{spelling}[{zsh_text(option.help)}]{f':{option.argument}:{values}' * bool(option.argument)}'"


def zsh_completion(commands: list[Command]) -> str:
    names = " ".join(f"'{command.name}:{zsh_text(command.summary)}'" for command in commands)
    lines = ["#compdef decant", "if ((CURRENT == 2)); then", f"    local -a commands=({names})",
             "    _describe command commands", "    return", "fi", "shift words", "((CURRENT--))", "case $words[1] in"]
    for command in commands:
        options = " ".join(zsh_option(option, spelling) for option in command.options
                           for spelling in option.spellings())
        lines.append(f"{command.name}) _arguments {options} '*:file:_files' ;;")
    return "\n".join([*lines, "esac", ""])


def main(decant: str, folder: Path) -> None:
    overview = ask(decant, "--help")
    commands = [read_command(decant, line.split()[0]) for line in section(overview, "Commands")]
    folder.mkdir(exist_ok=True)
    (folder / "decant.1").write_text(man_page(ask(decant, "--version").strip(), overview, commands))
    (folder / "decant").write_text(bash_completion(commands))
    (folder / "_decant").write_text(zsh_completion(commands))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
