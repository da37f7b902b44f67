"""Seeded damage to tables: the reader returns the right rows or raises ValueError, and does nothing else."""

import os
import random
from pathlib import Path

import numpy as np
import pytest

import cittert as ct

from .test_text_tables import EXPECTED, MILLIMETRE, SAME

ROUNDS = int(os.environ.get("CITTERT_FUZZ_ROUNDS", 1500))
SPLINTERS = [*'\n\r\t ,;#"[]()=:.-+e0x\0λ−{', "nan", "inf", "1e999", "1e-320", "\ufeff", " u ", " v ", "[m]", "freq"]


def damaged(text, rng):
    for _ in range(rng.randint(1, 3)):
        start = rng.randrange(len(text) + 1)
        end = start + rng.choice([0, 0, 1, 1, 5, 30])
        text = text[:start] + rng.choice(["", rng.choice(SPLINTERS), text[start:end] * 2]) + text[end:]
    return text


def outcome(path, text, **options):
    path.write_bytes(text.encode())
    try:
        return ct.read(path, **options)
    except ValueError as error:
        assert str(error).startswith(str(path)), repr(text)
        return None


@pytest.mark.filterwarnings("error")
def test_any_damage_gives_data_or_a_value_error(tmp_path):
    rng = random.Random(1)
    seeds = [(text, {}) for text in SAME.values() if isinstance(text, str)] + list(MILLIMETRE.values())
    accepted = 0
    for _ in range(ROUNDS):
        text, options = rng.choice(seeds)
        data = outcome(tmp_path / "table.txt", damaged(text, rng), **options)
        if data is not None:
            accepted += 1
            assert np.isfinite([data.u, data.v, data.vis])[:, data.weights > 0].all()
    assert 0.05 < accepted / ROUNDS < 0.95


def test_an_error_that_is_kept_holds_no_file_open(tmp_path, monkeypatch):
    path, opened, plain_open = tmp_path / "table.txt", [], Path.open

    def recording_open(*arguments, **options):
        opened.append(plain_open(*arguments, **options))
        return opened[-1]

    monkeypatch.setattr(Path, "open", recording_open)
    rng, errors = random.Random(3), []
    seeds = [text for text in SAME.values() if isinstance(text, str)]
    for _ in range(ROUNDS // 10):
        path.write_bytes(damaged(rng.choice(seeds), rng).encode())
        try:
            ct.read(path)
        except ValueError as error:
            errors.append(error)
    assert errors and len(opened) > 2 * len(errors)
    assert all(file.closed for file in opened)


@pytest.mark.parametrize("name", ["commented header", "commas", "semicolons", "tabs", "quoted cells", "reordered"])
def test_damage_to_one_row_neither_drops_it_nor_changes_the_others(tmp_path, name):
    rng = random.Random(2)
    for _ in range(ROUNDS // 10):
        header, *rows = SAME[name].splitlines()
        hit = rng.randrange(len(rows))
        rows[hit] = damaged(rows[hit], rng)
        if "#" in rows[hit] or not any(map(str.isdigit, rows[hit])):
            continue
        data = outcome(tmp_path / "table.txt", "\n".join([header, *rows, ""]))
        if data is not None:
            others = np.arange(len(EXPECTED)) != hit
            assert len(data) == len(EXPECTED), rows
            assert np.array_equal(data.vis[others], EXPECTED.vis[others]), rows


@pytest.mark.parametrize("piece", ["1", "u (", " ", "\t", "a_", ",", '"'])
def test_a_very_long_title_does_not_hang(tmp_path, piece):
    for start in ("", "# freq"):
        data = outcome(tmp_path / "table.txt", f"{start}{piece * 200_000}x\n{SAME['commas']}")
        assert np.array_equal(data.vis, EXPECTED.vis)
