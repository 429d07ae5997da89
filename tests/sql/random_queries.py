"""usage: random_queries.py INPUT DATABASE. Compares our searching and sorting with SQLite's, on a plain copy."""

import random
import sqlite3
import sys

import stepscope

draw = random.Random(7)
profile = stepscope.open(sys.argv[1])
profile.export("sqlite", sys.argv[2])
plain = sqlite3.connect(sys.argv[2])
TABLES = {
    table: [row[1] for row in plain.execute(f"PRAGMA table_info({table})")]
    for table in ("executions", "activities", "allocations", "nodes", "edges", "samples", "ops", "calls")
    if plain.execute(f"SELECT count(*) FROM {table}").fetchone()[0]
}
ODD_VALUES = ["NULL", "-1", "0", "1.5", "'2'", "''", "x'41'", "1e300", "-1e300", str(2**63 - 1), str(-(2**63))]


def value(table, column):
    present = plain.execute(f'SELECT DISTINCT quote("{column}") FROM {table} ORDER BY 1').fetchall()
    [chosen] = draw.choice(present)
    variants = [f"{chosen} + 0.5", f"{chosen} || ''", f"upper({chosen}) COLLATE NOCASE", draw.choice(ODD_VALUES)]
    return chosen if draw.random() < 0.6 else "(" + draw.choice(variants) + ")"


def condition(table):
    column = draw.choice([name for name in TABLES[table] if name in ("id", "step", "start_ns")] * 3 + TABLES[table])
    first, second = value(table, column), value(table, column)
    tests = [f"{sign} {first}" for sign in ("=", "=", "<", "<=", ">", ">=", "!=", "IS")]
    return f'a."{column}" ' + draw.choice([*tests, f"BETWEEN {first} AND {second}", f"IN ({first}, {second})"])


def ordering(column):
    return f'a."{column}"' + draw.choice(["", "", " DESC", " DESC", " COLLATE NOCASE", " NULLS LAST"])


def query():
    """Its answer has one right order."""
    table = draw.choice(sorted(TABLES))
    where = draw.choice([" AND ", " AND ", " OR "]).join(condition(table) for _ in range(draw.randint(1, 3)))
    keys = draw.sample(TABLES[table], draw.randint(1, 2))
    columns, shape = ", ".join(f'a."{key}"' for key in keys), draw.random()
    if shape < 0.3:
        return f"SELECT {columns}, count(*) FROM {table} a WHERE {where} GROUP BY {columns} ORDER BY {columns}"
    if shape < 0.5:
        column = draw.choice([name for name in ("node", "name", "id", "start_ns", "step") if name in TABLES[table]])
        joined = f'executions b ON b."{column}" = a."{column}"'
        return f"SELECT count(*), sum(b.id) FROM {table} a JOIN {joined} WHERE {where}"
    unique = "id" if "id" in TABLES[table] else "rowid"
    return f"SELECT {columns} FROM {table} a WHERE {where} ORDER BY {', '.join(map(ordering, keys))}, a.{unique}"


with_rows = 0
for _ in range(300):
    text = query()
    ours, theirs = [tuple(row.values()) for row in profile.sql(text)], plain.execute(text).fetchall()
    assert ours == theirs, text
    with_rows += len(ours) > 1
print(with_rows)
