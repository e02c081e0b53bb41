import os
from pathlib import Path

import pytest
from support import files_in, nci_lines, needs_server, rdkit_hits, run, write

import molbag
from molbag.storage.files import RemoteFile

ENDPOINT = os.environ.get("MOLBAG_TEST_S3")
OPTIONS = {"storage_options": {"endpoint_url": ENDPOINT, "key": "test", "secret": "testsecret"}}
pytestmark = needs_server(ENDPOINT, "an S3 server")


def test_an_index_is_built_added_to_and_searched(s3, nci):
    url = f"s3://{s3.bucket}/x.molbag/"
    write("more.smi", "CCBr\tmore")
    for place in url, "x.molbag":
        run("nci.smi", output=place, split_size="9KB", **OPTIONS)
        run("more.smi", output={"path": place, "append": True}, **OPTIONS)
    assert {key.rpartition("/")[2]: s3.cat_file(key) for key in s3.find(url)} == files_in("x.molbag")
    hits = [*rdkit_hits(nci, "Br"), "CCBr\tmore"]
    assert run(url, {"search": "Br"}, split_size="1KB", **OPTIONS).printed.splitlines() == hits
    assert molbag.open_index(url, **OPTIONS).count("Br") == len(hits)
    for stage in {"similar": {"smiles": "CCBr", "top": 5}}, {"diverse": 5}:
        assert run(url, stage, split_size="9KB", **OPTIONS).printed == run(["nci.smi", "more.smi"], stage).printed
    s3.rm_file(shard := s3.glob(f"{url}shard-00001-*")[0])
    with pytest.raises(molbag.MolbagError, match=f"lacks its shard {shard.rpartition('/')[2]}"):
        run(url, "count", **OPTIONS)


def test_a_query_fetches_little(s3, folder, monkeypatch):
    rare = "O=C1C=CC(=O)N1c1ccccc1I"
    run(write("a.smi", *nci_lines()[:1000] * 60, f"{rare}\trare"), output="x.molbag")
    s3.put("x.molbag", url := f"s3://{s3.bucket}/x.molbag", recursive=True)
    sizes, request = [], RemoteFile._request
    monkeypatch.setattr(
        RemoteFile, "_request", lambda file, start, end: sizes.append(end - start) or request(file, start, end)
    )
    assert run(url, {"search": rare}, **OPTIONS).printed == f"{rare}\trare\n"
    assert 0 < sum(sizes) < sum(path.stat().st_size for path in Path("x.molbag").iterdir()) / 10
