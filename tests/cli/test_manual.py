"""The man pages and the completions, in the programs that read them."""

import os
import pty
import re
import select
import shutil
import subprocess
from pathlib import Path

import pytest
from support.cli import STEPSCOPE, execute, run

MANUAL = Path(STEPSCOPE).parent / "manual"
COMMANDS = re.findall(r"^  (\w+) ", run("--help").stdout.split("Commands\n")[1].split("\n\n")[0], re.MULTILINE)


def flags_of(command):
    return re.findall(r"^  (?:-\w, )?(--[\w-]+)", run(command, "--help").stdout, re.MULTILINE)


def typeset(name):
    done = execute("groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rLL=2000n", MANUAL / f"man1/{name}.1")
    assert done.stderr == ""
    return done.stdout


def bash_completes(*words):
    script = 'source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1)); _stepscope; echo "${COMPREPLY[@]}"'
    return execute("bash", "-c", script, MANUAL / "stepscope", "stepscope", *words).stdout.split()


@pytest.mark.parametrize("command", COMMANDS)
def test_a_command_has_a_page_and_completes_in_bash(command):
    page = typeset(f"stepscope-{command}")
    examples = run(command, "--help").stdout.split("Examples\n")[1].splitlines()
    assert [text for text in flags_of(command) + examples if text.strip() not in page] == []
    assert f"stepscope-{command}(1)" in typeset("stepscope")
    assert command in bash_completes(command[:2]) and bash_completes(command, "--") == flags_of(command)


def test_zsh_completes_at_a_real_prompt(tmp_path):
    shutil.copy(MANUAL / "_stepscope", tmp_path)
    (tmp_path / "my-recording").mkdir()
    (tmp_path / ".zshrc").write_text(
        "fpath=($PWD $fpath); autoload compinit; compinit -u -D; PS1='ready> '\nstepscope() { echo \"got $* .\"; }\n"
    )
    ours, theirs = pty.openpty()
    changes = {"ZDOTDIR": str(tmp_path), "TERM": "xterm", "skip_global_compinit": "1"}
    shell = subprocess.Popen(
        ["setsid", "-c", "zsh", "-i"],
        stdin=theirs,
        stdout=theirs,
        stderr=theirs,
        cwd=tmp_path,
        env={**os.environ, **changes},
    )

    def read_until(pattern):
        screen = ""
        while not re.search(pattern, screen, re.DOTALL):
            assert select.select([ours], [], [], 60)[0], screen
            screen += os.read(ours, 9999).decode(errors="replace")
        return screen

    try:
        read_until("ready> ")
        for typed, expected in [
            ("wha\t--prefe\tmy-r\t", "whatif --prefetch my-recording"),
            ("tfp\t--max_d\t3", "tfprof --max_depth=3"),
        ]:
            os.write(ours, f"stepscope {typed}\n".encode())
            assert f"got {expected}" in read_until(r"got .* \..*ready> ")
    finally:
        shell.kill()
        shell.wait()
        os.close(ours)
        os.close(theirs)
