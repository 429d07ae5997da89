"""How answers and the viewer draw themselves, which needs neither TensorFlow nor a kernel."""

import json
import re
import shutil

from support.cli import ROOT, TOOLS, execute, run
from support.pages import read_html
from support.synthetic import op, trace, write

RECORDING = ROOT / "examples" / "recording"
MARKUP = [
    "<script>alert(1)</script>",
    '"><img src=x onerror=alert(1)>',
    "&lt;b&gt;",
    "$x^2$ and $$y$$",
    r"\(x\) \begin{align}y\end{align}",
    "[link](javascript:alert(1)) **bold** `code`",
    "</iframe></table></div>",
]


def test_a_table_has_the_terminals_figures_and_bars(script, tmp_path):
    write(tmp_path, {"step": trace(op("a", "MatMul", 0, 3000), op("b", "Add", 3000, 1000))})
    [[html, text]] = script(
        "rows = stepscope.open(sys.argv[1]).ops()\nshow([rows._repr_html_(), repr(rows)])", tmp_path
    )
    page, printed = read_html(html), run("ops", tmp_path).stdout
    assert text + "\n" == printed
    table = [line for line in printed.splitlines() if re.match("Type|MatMul|Add", line)]
    assert [" ".join(row).split() for row in page.rows] == [re.sub("[█-▏]", "", line).split() for line in table]
    assert re.findall(r"width:(\d+)%", html) == ["75", "25"]


def test_every_view_shows_its_prose_and_every_table_draws_itself(script):
    answers = script(
        """
        profile = stepscope.open(sys.argv[1])
        for name in set(dir(profile)) - set(dir(stepscope.Profile)) - set(vars(profile)):
            rows = profile.view(name)
            show([str(rows), rows._repr_html_(), [table._repr_html_() for table in rows.tables.values()]])
        """,
        RECORDING,
    )
    assert len(answers) > 10
    for text, html, tables in answers:
        drawn = re.sub(r"\s", "", read_html(html).text)
        prose = [text.splitlines()[0], *re.findall(r"^(?:Note|    \w+): .*", text, re.MULTILINE)]
        assert [line for line in prose if re.sub(r"\s", "", line) not in drawn] == []
        assert all(read_html(html).text for html in tables)


def test_scripts_get_the_same_list_as_ever(script):
    [facts] = script(
        """
        import copy, pickle
        rows = stepscope.open(sys.argv[1]).ops()
        summary, plain = rows.tables["summary"], list(rows)
        facts = [rows == plain, str(summary) == str(list(summary)), json.dumps(rows) == json.dumps(plain)]
        twins = pickle.loads(pickle.dumps(rows)), copy.deepcopy(rows)
        facts += [repr(twin) == repr(rows) != repr(plain) for twin in twins]
        for change in (lambda one: one.reverse(), lambda one: one.pop(), lambda one: one[0].update(name="mine")):
            changed = copy.deepcopy(rows)
            change(changed)
            facts.append(repr(changed) == repr(list(changed)) and changed._repr_html_() is None)
        show(facts)
        """,
        RECORDING,
    )
    assert facts == [True] * 8


def test_a_long_table_is_drawn_in_part_and_printed_whole(script):
    [[count, html, text, printed]] = script(
        """
        rows = stepscope.open(sys.argv[1]).sql(
            "WITH RECURSIVE c(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM c WHERE n < 900) SELECT n FROM c")
        show([len(rows), rows._repr_html_(), repr(rows), str(rows)])
        """,
        RECORDING,
    )
    assert count == 900 and len(read_html(html).rows) == 201 and "900" in printed.split()
    assert "+ 700 more rows" in read_html(html).text and "+ 700 more rows" in text


def test_names_stay_text(script, tmp_path):
    names = [*MARKUP, "\x1b[31mred\u202e", "two\n\n# lines"]
    write(tmp_path, {"step": trace(*[op(name.encode(), "Add", 9000 * i, 5000 - i) for i, name in enumerate(names)])})
    query = 'SELECT name AS "<i>$a$</i>" FROM executions'
    *tables, viewer = script(
        """
        profile = stepscope.open(sys.argv[1])
        for shown in (profile.ops(by="name"), profile.sql(sys.argv[2]), profile.path(), profile.view()):
            show([shown._repr_html_(), repr(shown)])
        """,
        tmp_path,
        query,
    )
    for html, _ in tables[:2]:
        assert {*MARKUP, r"\x1b[31mred\u202e", r"two\x0a\x0a# lines"} <= {row[0] for row in read_html(html).rows}
    assert read_html(tables[1][0]).rows[0] == ["<i>$a$</i>"]
    ours = {"div", "p", "b", "span", "table", "thead", "tbody", "tr", "th", "td", "iframe", "details", "summary"}
    for html, text in (*tables, viewer):
        page = read_html(html)
        assert page.tags <= ours and "\n" not in html and not re.search("[\x1b\u202e]", html + text)
        # MathJax needs both delimiters in one stretch of text.
        assert [part for part in page.texts if re.search(r"[$\\]", part) and len(part) > 1] == []
    assert "alert(1)" not in read_html(viewer[0]).attributes["iframe"][0]["srcdoc"]


def test_the_html_export_is_the_commands_and_has_its_guard(script, tmp_path):
    write(tmp_path, {"mine.html": b"<p>notes"})
    [failures] = script(
        """
        import os
        os.chdir(sys.argv[2])
        profile = stepscope.open(sys.argv[1])
        for _ in range(2):
            profile.export("html", "step.html", step=3, batch_size=8)
        profile.export("html", "both.html", baseline=stepscope.open(sys.argv[1]))
        show([failure(profile.export, "html", "mine.html"), failure(profile.export, "pprof", "x", baseline=profile),
              failure(profile.export, "html", sys.argv[1] + "/recording.stepscope", force=True)])
        """,
        shutil.copytree(RECORDING, tmp_path / "recording"),
        tmp_path,
    )
    for name, options in (
        ("step.html", ["--step=3", "--batch-size=8"]),
        ("both.html", ["--baseline", tmp_path / "recording"]),
    ):
        wanted = run("export", "--to=html", "-o", "-", *options, tmp_path / "recording").stdout
        assert (tmp_path / name).read_text() == wanted
    causes = ["no earlier export", "baseline goes with", "one of the inputs"]
    assert all(cause in text for cause, text in zip(causes, failures, strict=True))
    assert (tmp_path / "mine.html").read_text() == "<p>notes"


def test_the_viewer_works_in_its_frame_with_no_kernel_and_no_requests(script, playwright, tmp_path):
    [html] = script(
        "profile = stepscope.open(sys.argv[1])\nshow(profile.view(baseline=profile)._repr_html_())", RECORDING
    )
    (tmp_path / "saved.html").write_text(html)
    seen = json.loads(execute("node", TOOLS / "in_frame.mjs", playwright, tmp_path / "saved.html").stdout)
    places = {name: address.partition("?")[0] for name, address in seen.pop("pages").items()}
    assert places == {name: "about:srcdoc#" + name.lower() for name in ("Timeline", "Compare", "Ops")}
    assert seen == {"requests": ["/lab?token=secret"], "errors": [], "origin": "null", "notebook": "/lab"}
