"""An index never loses a hit, whether the kernel or RDKit has described the molecules."""

from random import Random

import pytest
from chem.substances import HARD
from index.screens import compare_candidates, molecules_in, shards_of
from kernel import corpus, generators
from kernel.differential import ask, assert_same, read, read_valid
from kernel.skeletons import skeleton
from kernel.written import with_random_stereo
from rdkit import Chem
from support import nci_lines, needs_shared, run, write

from molbag.chem.identity import graph_of_key, substance_key, unsanitised
from molbag.index import queries
from molbag.index.features import features_of, skeleton_of
from molbag.index.requirements import Requirement
from molbag.kernel.screen.layout import FIRST_KEY, UNSCREENED
from molbag.kernel.screen.operation import ScreenFeatures
from molbag.kernel.selfcheck import MOLECULES, MORE_MOLECULES, QUERIES

ODD = [
    *(MOLECULES + MORE_MOLECULES).split(),
    *[
        "C~O",
        "C:C",
        "c1ccccc1~N",
        "N->[Pt](<-N)(Cl)Cl",
        "C1CN->[Cu]<-N1",
        "[999CH4]",
        "[Fe+6]",
        "[C-4]",
        "[2H]O[3H]",
        "C$C",
    ],
    *[
        "c1ccc2c(c1)-c1ccccc1-2",
        "c1cc2cccc3c4cccc5cccc(c(c1)c23)c54",
        "C1" + "C" * 70 + "1",
        "[U](F)(F)(F)(F)(F)(F)(F)F",
    ],
    "[Fe]123456789(C%10C1C2C3C4%10)C1C5C6C7C81.C9",
]


def varied_smiles(random, count):
    real = [line.split("\t")[0] for line in nci_lines()[:: 5000 // count]]
    changed = [Chem.MolToSmiles(generators.varied(mol, random)) for mol in read_valid(real[::3], "smiles")]
    return [*ODD, *real, *changed, *(generators.odd_smiles(random) for _ in range(count))]


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    folder, random = tmp_path_factory.mktemp("screen"), Random(1)
    write(folder / "a.smi", *varied_smiles(random, 250))
    blocks = [generators.odd_molblock(random) for _ in range(150)]
    blocks += [generators.mangle_molblock(block, random) for block in blocks]
    blocks += [Chem.MolToMolBlock(Chem.MolFromSmarts(text)) for text in ("[#6,#7]C(=O)O", "C~C=,:O", "*CCN")]
    (folder / "b.sdf").write_text("".join(f"{block}\n$$$$\n" for block in blocks))
    ran = run([str(folder / "a.smi"), str(folder / "b.sdf")], output=str(folder / "x.molbag"), max_rejects="100%")
    assert ran.records["rejected"] > 50 and ran.report["kernel"]["deferred"] > ran.records["rejected"] + 20
    (shard,) = shards_of(folder / "x.molbag")
    return shard, molecules_in(shard)


def test_the_kernel_and_rdkit_give_the_same_features():
    random = Random(2)
    smiles = [*varied_smiles(random, 500), "C12C3C4C5C6C1[U]23456" * 30]
    blocks = [generators.odd_molblock(random) for _ in range(300)]
    for notation, texts in {"smiles": smiles, "molblock": blocks}.items():
        found = ask(ScreenFeatures(), texts, notation)
        assert found.undecided.mean() < 0.8
        for text, words, is_undecided in zip(texts, found.result.to_pylist(), found.undecided, strict=True):
            if not is_undecided:
                theirs = features_of(read(text, notation))
                assert (words[:FIRST_KEY], sorted(words[FIRST_KEY:])) == (
                    theirs[:FIRST_KEY],
                    sorted(theirs[FIRST_KEY:]),
                ), text


def test_a_key_has_the_skeleton_of_its_molecule():
    random = Random(5)
    texts = [*with_random_stereo([skeleton(random) for _ in range(400)], random), *HARD.values(), *ODD]
    texts += [text.replace(" |", f"{salt} |") for text in texts if " |" in text for salt in (".[Cl-]", ".CN.O")]
    keys = {substance_key(mol): mol for mol in read_valid(texts, "smiles") if not mol.HasQuery()}
    assert sum("." in key and (" and " in key or " or " in key) for key in keys) > 10
    assert [key for key, mol in keys.items() if skeleton_of(unsanitised(graph_of_key(key))) != skeleton_of(mol)] == []


def test_the_comparison_notices_a_lost_hit(library, monkeypatch):
    monkeypatch.setattr(queries, "requirement_of", lambda _: Requirement(frozenset([UNSCREENED])))
    assert "CO in CC(=O)Oc1ccccc1C(=O)O" in compare_candidates(*library, corpus.parse_queries(["CO"])).differences


def test_random_smarts(library):
    random = Random(3)
    texts = [*QUERIES.split(), *(generators.random_smarts(random) for _ in range(700))]
    assert_same(compare_candidates(*library, corpus.parse_queries(texts)), share_decided=0.5)


@pytest.mark.parametrize("language", ["smarts", "smiles"])
def test_pieces_of_the_molecules(library, language):
    random, whole = Random(4), [mol for mol in library[1] if mol.GetNumAtoms()]
    texts = [*ODD[:-1], *(generators.fragment_smiles(random.choice(whole), random) for _ in range(300))]
    assert_same(compare_candidates(*library, corpus.parse_queries(texts, language), language), share_decided=0.8)


def test_queries_whose_hits_have_an_unlikely_form(library):
    texts = ["c1cccc1", "c1ccc1", "c1ccccc1c1ccccc1", "C1CN~[Cu]~N1", "[2H]O", "[#1]O[3H]", "[#1,#9]C([#1])O", "[+6]"]
    texts += [
        "[999C]",
        "[D8]",
        "[r72]",
        "[$(C=O),$([#1]N)]",
        "[$([#1]C),Br]",
        "C-O",
        "cN",
        "[C;!$(C=O)]=,:O",
        "[#7]C=O",
    ]
    assert_same(compare_candidates(*library, corpus.parse_queries(texts)), share_decided=0.5)


@needs_shared
@pytest.mark.slow
def test_every_real_query(library):
    texts = [text for path in (corpus.SHARED_DATA / "smarts").iterdir() for text in corpus.read_smarts(path)]
    assert len(texts) > 6000
    connected = [text for text in texts if text.count(".") < 3]
    assert_same(compare_candidates(*library, corpus.parse_queries(connected)), share_decided=0.8)
