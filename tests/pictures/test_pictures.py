"""The HTML report, grids of molecules, and results in a notebook."""

import json
import os
import random
import re
import subprocess
from collections import Counter
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from bs4 import BeautifulSoup
from rdkit import Chem
from rdkit.Chem import Descriptors
from support import CHECKOUT, element_rows, needs_program, rdkit_hits, rdkit_molecules, run, slow, write

import molbag
from molbag.chem.drawing import TOO_LARGE, NotDrawnError, draw
from molbag.chem.query import Query
from molbag.engine.client.run import run_job
from molbag.errors import UsageError
from molbag.job.model import Job
from molbag.job.monitor import Monitor
from molbag.pictures.histogram import Histogram

SAMPLES = CHECKOUT / "configs" / "samples"
MOLECULES = str(SAMPLES / "molecules.smi")
MARKUP = "</title></svg><script>document.title='owned'</script><img/src=x/onerror=alert(1)>&amp;\"'{{7*7}}"
SVG = "{http://www.w3.org/2000/svg}"


def page(path="run.html"):
    return BeautifulSoup(Path(path).read_text(), "html.parser")


def texts(within, selector):
    return [" ".join(element.text.split()) for element in within.select(selector)]


def marked_atoms(element):
    return len(element.select("ellipse.mark"))


def findings(path):
    """All but the timings and the settings."""
    return str(page(path).select(".totals, #funnel, .result, .distributions, #dropped, #rejected .panel"))


def id_of(line):
    return line.split("\t")[1]


def test_the_report_follows_records_from_read_to_kept(nci):
    run("nci.smi", {"search": "C(=O)O"}, {"descriptors": "mw"}, {"filter": "mw < 200"}, report="run.html")
    valid, hits = rdkit_molecules(nci), rdkit_hits(nci, "C(=O)O")
    weights = {id_of(line): Descriptors.MolWt(mol) for line, mol in rdkit_molecules(hits)}
    kept = [id for id, weight in weights.items() if weight < 200]
    heavy = [id for id in weights if id not in kept]
    report = page()
    counts = [len(nci), len(valid), len(hits), len(hits), len(kept)]
    assert texts(report, "#funnel .number b") == [f"{count:,}" for count in counts]
    assert texts(report, ".result .tile b") == kept[:20]
    assert f"The first 20 of {len(kept)} molecules" in report.text
    assert all(marked_atoms(tile) >= 3 for tile in report.select(".result .tile"))
    bars = [int(title.rpartition(" ")[2]) for title in texts(report, ".plot rect title")]
    assert sum(bars) == len(kept)
    _, by_weight = report.select("#dropped > .panel")
    assert texts(by_weight, ".reason .number") == [str(len(heavy))]
    assert texts(by_weight, ".tile b") == heavy[:5]
    assert "search" in report.select_one("#job pre").text and f"rdkit {Chem.rdBase.rdkitVersion}" in report.text


def test_rejects_are_drawn_if_they_parse(nci):
    run("nci.smi", report="run.html")
    tiles = {tile.b.text: tile for tile in page().select("#rejected .tile")}
    assert tiles["unclosed"].svg is None and tiles["unclosed"].pre.text == "C1CC\tunclosed"
    assert (marked_atoms(tiles["five"]), marked_atoms(tiles["last"])) == (5, 1)
    assert "nci.smi, line 601" in tiles["five"].text


@pytest.mark.usefixtures("in_process")
def test_only_the_first_drops_are_explained(nci, monkeypatch):
    from molbag.pictures import drops

    asked = []
    monkeypatch.setattr(drops, "shortened", lambda reason: asked.append(reason) or reason)
    run("nci.smi", {"search": "[U]"})
    assert not asked
    run("nci.smi", {"search": "[U]"}, report="run.html")
    assert len(asked) == 1000
    assert "among the first 1,000 drops" in page().text and "No records." in page().text


@pytest.mark.parametrize("tail", [slow([]), slow([{"limit": 30}]), ["dedupe", {"top": {"by": "mw", "count": 25}}]])
def test_the_splits_do_not_show(nci, tail):
    write("nci.smi", *nci[:400])
    stages = [{"search": "c"}, {"descriptors": "mw,hbd"}, {"rules": "veber"}, *tail]
    for name, size in (("whole", "1MB"), ("split", "900B")):
        run("nci.smi", *stages, report=f"{name}.html", split_size=size, output="grid.html", overwrite=True)
        Path("grid.html").rename(f"{name}-grid.html")
    assert findings("whole.html") == findings("split.html")
    assert Path("whole-grid.html").read_bytes() == Path("split-grid.html").read_bytes()


@pytest.mark.parametrize("output", ["out.csv", "out.svg"])
def test_a_resumed_run_shows_the_same(nci, output):
    class Interrupting(Monitor):
        pieces = 0

        def advance(self, done, records):
            self.pieces += 1
            if self.pieces == 3:
                raise KeyboardInterrupt

    write("nci.smi", *nci[:300])
    stages, settings = [{"search": "N"}, {"descriptors": "mw"}], {"output": output, "split_size": "1KB"}
    run("nci.smi", *stages, report="whole.html", **settings)
    whole = Path(output).read_bytes()
    Path(output).unlink()
    job = Job(input="nci.smi", stages=stages, cluster={"workers": 0}, report="run.html", **settings)
    with pytest.raises(KeyboardInterrupt):
        run_job(job, print, Interrupting())
    assert run("nci.smi", *stages, report="run.html", resume=True, **settings).report["splits"]["resumed"] >= 3
    assert findings("run.html") == findings("whole.html")
    assert Path(output).read_bytes() == whole


def test_each_branch_has_its_funnel_and_result(folder):
    branches = {"acids": {"stages": [{"search": "C(=O)[OH]"}], "output": "a.smi"}, "atoms": {"stages": "count_atoms"}}
    run(MOLECULES, {"search": "c"}, branches=branches, report="run.html")
    lines = rdkit_hits([line.replace(" ", "\t", 1) for line in Path(MOLECULES).read_text().splitlines()], "c")
    acids, atoms = page().select(".result")
    assert texts(acids, ".tile b") == [id_of(line) for line in rdkit_hits(lines, "C(=O)[OH]")]
    expected = sorted(element_rows(mol for _, mol in rdkit_molecules(lines)), key=lambda row: -int(row[1]))
    assert [list(row) for row in zip(texts(atoms, ".label"), texts(atoms, ".number"), strict=True)] == expected
    assert [title.split()[1] for title in texts(page(), "#funnel h3")] == ["acids", "atoms"]


def test_a_chart_has_the_largest_counts_of_all_rows(folder):
    words = [f"w{number:03}" for number in range(300) for _ in range(number % 97 + 1)]
    run(write("words.txt", *words), "word_count", output="words.html", split_size="9KB")
    assert texts(page("words.html"), ".label") == [word for word, _ in Counter(words).most_common(40)]
    assert "logarithmic" not in page("words.html").text
    assert "The 40 largest counts of 300 rows" in page("words.html").text


def test_what_matched_is_highlighted(folder):
    write("in.smi", "NCCCl both", "CCCl chloride", "O=[N+]([O-])c1ccccc1 nitro")
    write("queries.smarts", "CCl chloro", "[NH2] amine")
    run("in.smi", {"search": {"queries": "queries.smarts"}}, output="many.html")
    assert list(map(marked_atoms, page("many.html").select(".tile"))) == [3, 2]
    run("in.smi", {"alerts": "brenk"}, report="run.html")
    reasons = {reason.select_one(".label").text: reason for reason in page().select("#dropped .reason")}
    assert marked_atoms(reasons["brenk: nitro_group"]) == 3
    query = {"groups": {"a": "N", "b": "Cl"}, "distances": {"between": "a,b", "lower": 0, "upper": 9}}
    run("in.smi", {"conformers": {"count": 1}}, {"pharmacophore": {"query": query}}, output="3d.html")
    assert list(map(marked_atoms, page("3d.html").select(".tile"))) == [2]
    assert not any(shape.tag == "ellipse" for shape in draw("CN(C)(C)[Pt]"))  # sound once RDKit has cleaned it up
    assert sum(shape.tag == "ellipse" for shape in draw("CCO", [Query.parse("O[#1,#9]")])) == 1


@pytest.mark.parametrize("smiles", ["C" * 20000, "C1" + "C" * 300 + "1", "C1CC1" * 40])
def test_large_molecules_are_not_drawn(smiles):
    with pytest.raises(NotDrawnError, match=TOO_LARGE):
        draw(smiles)


def test_a_molecule_that_crashed_a_worker_is_not_drawn(folder):
    write("mine.py", "import os", "def check(record):", "    return record['id'] != 'fatal' or os.abort()")
    run(write("in.smi", "CCO fine", "CCN fatal"), {"keep": "mine.py:check"}, report="run.html", cluster={"workers": 1})
    (tile,) = page().select("#rejected .tile")
    assert tile.svg is None and "CCN fatal" in tile.text


def test_a_grid_says_when_it_is_cut_short(nci):
    ran = run("nci.smi", {"descriptors": "hbd"}, output="all.svg")
    valid = [id_of(line) for line, _ in rdkit_molecules(nci)]
    image = ElementTree.parse("all.svg").getroot()
    assert [card.find(f"{SVG}text[@font-weight]").text for card in image.findall(f"{SVG}svg")] == valid[:60]
    assert f"The first 60 of {len(valid):,} molecules." in "".join(image.itertext())
    assert ran.report["warnings"] == [f"all.svg shows only the first 60 of {len(valid):,} records"]
    with pytest.raises(UsageError, match="exists"):
        run("nci.smi", output="all.svg")


def test_only_an_earlier_report_is_replaced_unasked(folder):
    for _ in range(2):
        run(MOLECULES, {"limit": 1}, report="run.html")
    with pytest.raises(UsageError, match="exists"):
        run(MOLECULES, report=write("mine.html", "<!DOCTYPE html>", "<p>My own page, which is long enough.</p>"))


@pytest.fixture
def marked_up(folder):
    """A report and grids of a file with markup wherever it can hold some."""
    rows = [["CCO", MARKUP, MARKUP], ["*CO |$<b>x</b><script>;;$|", "label\x01", "a"], [MARKUP, MARKUP, ""]]
    rows += [["CCN", MARKUP, "b"], ["CCO", "dropped", "<i>"]]
    name = write("<b>in&.jsonl", *(json.dumps(dict(zip(("smiles", "id", "<u>"), row, strict=True))) for row in rows))
    stages = [{"search": "O"}, {"filter": "`<u>` != '<i>'"}, {"select": ["smiles", "id", "<u>"]}]
    run(name, *stages, report="run.html", output="grid.html")
    run(name, *stages, output="grid.svg")
    return molbag.read(name).then(*stages).run(workers=0)._repr_html_()


def test_records_stay_text(marked_up):
    for shown in (page(), page("grid.html"), BeautifulSoup(marked_up, "html.parser")):
        assert not shown.select("script, img, u, [onerror], [src], [href], [style]")
        assert texts(shown, ".tile b")[0] == texts(shown, ".tile dd")[0][:89] + MARKUP[89:] == MARKUP
        assert texts(shown, ".tile dt")[0] == "<u>"
    assert "<b>in&.jsonl, line 3" in page().text
    image = ElementTree.parse("grid.svg").getroot()
    assert {element.tag.removeprefix(SVG) for element in image.iter()} <= {
        *["svg", "title", "rect", "text", "g", "path", "ellipse"]
    }
    assert MARKUP in image.find(f"{SVG}svg/{SVG}title").text


def test_the_report_has_no_secrets(folder):
    write("mine.py", "def check(record, token):", "    return True")
    stage = {"keep": {"function": "mine.py:check", "args": {"token": "hunter2"}}}
    run(MOLECULES, {"limit": 2}, stage, report="run.html", storage_options={"secret": "hunter3"})
    assert "mine.py:check" in page().text and "hunter" not in Path("run.html").read_text()


def in_chromium(folder, name, *flags):
    quiet = "--disable-gpu --disable-quic --no-first-run --disable-background-networking --disable-component-update"
    flags = (*flags, *quiet.split(), "--disable-sync", *(["--no-sandbox"] if os.geteuid() == 0 else []))
    command = ["chromium", "--headless", "--enable-logging=stderr", f"--user-data-dir={folder / 'profile'}", *flags]
    return subprocess.run([*command, (folder / name).as_uri()], capture_output=True, text=True, timeout=120, check=True)


@needs_program("chromium")
def test_the_page_works_in_a_browser(folder, marked_up):
    from PIL import Image

    shown = in_chromium(folder, "run.html", "--dump-dom", "--screenshot=page.png", "--window-size=1000,1400")
    assert "CONSOLE" not in shown.stderr  # where it would say that the policy has blocked something
    dom = BeautifulSoup(shown.stdout, "html.parser")
    assert dom.title.text.endswith("molbag") and not dom.select("script, img")
    pixels = np.asarray(Image.open("page.png").convert("RGB"))
    for colour in ("12897e", "ffd98a"):  # the bars, which only the style sheet colours, and a highlight
        assert (pixels == list(bytes.fromhex(colour))).all(axis=2).sum() > 50


@pytest.mark.parametrize("output", [None, "hits.sdf"])
def test_a_result_shows_itself_in_a_notebook(folder, output):
    result = molbag.from_smiles(["CCO", "CC", "OCCO"], "abc").then({"search": "O"}).run(output, workers=0)
    shown = BeautifulSoup(result._repr_html_(), "html.parser")
    assert texts(shown, ".tile b") == ["a", "c"] and list(map(marked_atoms, shown.select(".tile"))) == [1, 2]
    rules = re.findall(r"([^{}]+)\{", re.sub(r"/\*.*?\*/", "", shown.style.text))
    selectors = [each.strip() for rule in rules if "@media" not in rule for each in rule.split(",")]
    assert selectors and all(selector.startswith(".molbag") for selector in selectors)


def test_tables_show_themselves_in_a_notebook():
    molecules = molbag.from_smiles(["CCO", "CC"])
    counts = BeautifulSoup(molecules.then("count_atoms").run(workers=0)._repr_html_(), "html.parser")
    assert texts(counts, ".bars span") == ["C", "4", "O", "1"]
    table = BeautifulSoup(molecules.then({"select": "heavy_atoms"}).run(workers=0)._repr_html_(), "html.parser")
    assert texts(table, "th, td") == ["heavy_atoms", "3", "2"]


@pytest.mark.parametrize("scale, decimals", [(1, 2), (300, 3), (4, 0), (1e-5, 9), (1e40, 0)])
def test_histograms_add_up_and_agree_with_numpy(scale, decimals):
    generator = random.Random(3)
    values = np.array([round(generator.gauss(1, 1) * scale, decimals) for _ in range(3000)] + [scale * 1e6])
    whole = Histogram.of(np.append(values, [np.nan, np.inf]))
    assert Histogram.of(values[:7]) + Histogram.of(values[7:]) == whole
    bins = whole.bins()
    edges = bins.start + bins.width * (np.arange(len(bins.counts) + 1) - 1e-9)
    assert bins.counts == np.histogram(values, edges)[0].tolist()
    assert 10 <= len(bins.counts) <= 31 and bins.below + sum(bins.counts) + bins.above == len(values)
