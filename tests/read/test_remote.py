import re
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import awkward as ak
import fsspec
import pytest
import uproot
from builders import particle_list, write_tree
from event_files import Showered, assert_same_pairs, hepmc_text, save

import partonic
from partonic import InputError
from partonic.read.paths import locate

pytest.importorskip("aiohttp")

SAMPLE = Showered(60, seed=3)
COLUMNS = particle_list(SAMPLE.events, **SAMPLE.numbers)


@pytest.fixture
def url(tmp_path):
    """Serves `tmp_path` on loopback. Files named whole.* ignore the range that is asked for."""

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            path = tmp_path / self.path.lstrip("/").partition("?")[0]
            if not path.is_file():
                return self.send_error(404)
            data = path.read_bytes()
            wanted = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
            is_part = wanted and path.stem != "whole"
            part = data[int(wanted[1]) : int(wanted[2]) + 1] if is_part else data
            self.send_response(206 if is_part else 200)
            self.send_header("Content-Length", str(len(part)))
            self.end_headers()
            return self.wfile.write(part if self.command == "GET" else b"")

        do_HEAD = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        thread = threading.Thread(target=server.serve_forever, args=[0.01])
        thread.start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()
        thread.join()


@pytest.mark.parametrize("name", ["a.root", "a.root:dir/t", "a.root?key=a:b", "r.root", "a.gz"])
def test_remote_files_read_like_local_ones(tmp_path, url, name):
    write_tree(tmp_path / "a.root", COLUMNS, name="dir/t", basket=25)
    with uproot.recreate(tmp_path / "r.root") as file:
        file.mkrntuple("events", ak.Array(COLUMNS))
    save(tmp_path / "a.gz", hepmc_text(SAMPLE, 3))
    found = partonic.select(f"{url}/{name}", "rhic", runner=partonic.Runner(2, 20))
    assert_same_pairs(found, SAMPLE.pairs())


@pytest.mark.parametrize(
    ("address", "tree"),
    [
        ("https://host:8443/a.root", None),
        ("https://host:8443/a.root", "dir/t;2"),
        ("https://host/run:7/a.root", None),
        ("https://host/run:7/a.root.1", "t"),
        ("https://host/12:30.lhe.gz", None),
        ("https://user:word@host/a.root?key=a:b", None),
        ("https://host/get?file=a.root", "t"),
        ("root://cache:1094//root://origin:1094//f.root", None),
        ("root://cache//root://origin//f.root", "t"),
        ("simplecache::https://host/a.root", None),
        ("simplecache::https://host/a.root", "t"),
    ],
)
def test_a_url_splits_into_file_and_tree(address, tree):
    assert locate([f"{address}:{tree}" if tree else address]) == [(address, tree)]


def test_a_tree_may_be_named_within_a_chain_of_urls():
    assert locate(["zip://a.root:t::https://host/a.zip"]) == [
        ("zip://a.root::https://host/a.zip", "t")
    ]


@pytest.mark.parametrize("cache", ["", "simplecache::"])
@pytest.mark.parametrize("name", ["12:30.root", "12:30.root:dir/t", "12:30.gz"])
def test_a_url_with_a_colon_in_its_path_is_read(tmp_path, url, cache, name):
    write_tree(tmp_path / "12:30.root", COLUMNS, name="dir/t")
    save(tmp_path / "12:30.gz", hepmc_text(SAMPLE, 3))
    assert_same_pairs(partonic.select(f"{cache}{url}/{name}", "rhic"), SAMPLE.pairs())


def test_a_remote_file_gets_its_grid_and_friend(tmp_path, url, toy_model):
    write_tree(tmp_path / "a.root", COLUMNS)
    grid = partonic.fill_grid(f"{url}/a.root", "rhic", tmp_path / "grid.root")
    friends = partonic.write_predictions(f"{url}/a.root", toy_model, tmp_path / "friend.root")
    assert grid.cutflow.pairs.count == friends.pairs == len(SAMPLE.pairs())


def test_faults_name_the_url(tmp_path, url):
    data = write_tree(tmp_path / "whole.root", COLUMNS).read_bytes()
    (tmp_path / "short.root").write_bytes(data[:-300])
    causes = {"missing": "no such file.*404", "short": "cut short", "whole": "range"}
    for name, cause in causes.items():
        with pytest.raises(InputError, match=f"{url}/{name}.root: .*{cause}"):
            partonic.select(f"{url}/{name}.root", "rhic")


def test_a_missing_package_gives_its_install_command(url, monkeypatch):
    monkeypatch.setitem(sys.modules, "fsspec.implementations.http", None)
    monkeypatch.delitem(sys.modules["fsspec.registry"]._registry, "http", raising=False)
    assert "http" not in fsspec.registry
    with pytest.raises(InputError, match=r"pip install .*\[remote\]"):
        partonic.select(f"{url}/a.root", "rhic")
