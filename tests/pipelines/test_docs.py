"""The manual against the product: its commands run, and its property tables are the plugin's.

A page's ```sh blocks run in order, in a folder with speech.wav, examples and scripts. A block that
is fenced as ```sh needs-SOMETHING is only parsed, on every machine.
"""

import functools
import re
import subprocess
from dataclasses import dataclass

import pytest
from pipeline import BUILD, ROOT, TIMEOUT_SECONDS, require_introspection

PAGES = sorted([*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")])
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
NEEDS = {f"needs-{what}" for what in ("display", "network", "receiver", "setup", "torch")}
INHERITED = {"name", "parent", "blocksize", "num-buffers", "do-timestamp", "typefind"}
INHERITED |= {"automatic-eos", "async", "sync", "qos", "last-sample", "enable-last-sample"}
INHERITED |= {"max-bitrate", "max-lateness", "processing-deadline", "render-delay"}
INHERITED |= {"throttle-time", "ts-offset"}
NUMBER = r"-?\d[\d.]*(?:e[-+]?\d+|\^\d+)?"


@dataclass
class Property:
    blurb: str
    writable: bool
    default: str | None
    limits: tuple[str, str] | None
    choices: list[str]


def inspect(name):
    return subprocess.check_output(["gst-inspect-1.0", name], text=True, timeout=TIMEOUT_SECONDS)


def parse_property(text):
    default = re.search(r'Default: +(?:\d+, )?"?([^"\s]*)', text)
    limits = re.search(r"Range: +(\S+) - +(\S+)", text)
    return Property(
        blurb=text.splitlines()[0],
        writable="writable" in text.splitlines()[1],
        default=default and default[1],
        limits=limits and limits.groups(),
        choices=re.findall(r"\(\d+\): (\S+)", text),
    )


@functools.cache
def elements():
    """Each element's own properties, as gst-inspect-1.0 shows them."""
    found = {}
    optional = ["soapysrc"] if (BUILD / "plugins/libgstcudadspsoapy.so").exists() else []
    for element in re.findall(r"^  (\w+): ", inspect("cudadsp"), re.M) + optional:
        listing = inspect(element).split("Element Properties:")[1].split("Element Signals:")[0]
        entries = re.split(r"^  ([\w-]+) *: ", listing, flags=re.M)[1:]
        pairs = zip(entries[::2], entries[1::2], strict=True)
        found[element] = {n: parse_property(text) for n, text in pairs if n not in INHERITED}
    assert "cudastft" in found
    return found


def rows_of(page):
    """The default and the range in each row of the page's property tables."""
    tables = re.findall(
        r"^\| (?:Name|Property) \| Default .*\n((?:\|.*\n)+)", page.read_text(), re.M
    )
    rows = re.findall(r"^\| `([\w-]+)` \|([^|]*)\|([^|]*)\|", "".join(tables), re.M)
    return {name: (default.strip(), limits.strip()) for name, default, limits in rows}


def links_of(page):
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.S)
    return [page.parent / target for target in re.findall(r"\]\(([^):#]+)[#)]", prose)]


def same_number(written, shown):
    if not re.fullmatch(NUMBER, written):
        return False
    base, _, power = written.partition("^")
    return float(base) ** int(power or 1) == pytest.approx(float(shown), rel=1e-6, abs=0)


def row_matches(row, actual):
    if not actual.writable:
        return True
    default, limits = (row[0].split() or ["empty"])[0].strip("`,"), row[1]
    if actual.choices:
        return default == actual.default and re.findall(r"`(.+?)`", limits) == actual.choices
    if not actual.limits:
        return default == ("empty" if actual.default == "null" else actual.default)
    ends = re.search(rf"({NUMBER})(?: \(.*?\))? to ({NUMBER})", limits)
    return ends and all(
        map(same_number, (default, *ends.groups()), (actual.default, *actual.limits))
    )


def test_every_number_has_a_unit():
    assert not [
        f"{element} {name}"
        for element, properties in elements().items()
        for name, actual in properties.items()
        if actual.limits and not re.search(r"\[.+\]$", actual.blurb)
    ]


def test_every_element_has_a_page_whose_tables_are_the_plugins():
    faults = []
    assert {*elements(), "soapysrc"} == {page.stem for page in ROOT.glob("docs/elements/*.md")}
    for element, properties in elements().items():
        page = ROOT / f"docs/elements/{element}.md"
        own = rows_of(page)
        faults += [f"{element} has no {name}" for name in own.keys() - properties.keys()]
        links = [ROOT / "docs/streams.md", *links_of(page)]
        linked = [rows_of(link) for link in links if link.suffix == ".md"]
        for name, actual in properties.items():
            rows = [own[name]] if name in own else [rows[name] for rows in linked if name in rows]
            if not any(row_matches(row, actual) for row in rows):
                faults.append(f"{element} {name}: the page has {rows} for {actual}")
    assert not faults, "\n".join(faults)


@each_page
def test_links_lead_somewhere(page):
    assert not [link for link in links_of(page) if not link.exists()]


@each_page
def test_every_setting_that_is_shown_exists(page):
    uses = re.findall(rf"\b({'|'.join(elements())})((?:[ \\\n]+[\w-]+=\S+)+)", page.read_text())
    assert not [
        f"{element} {name}"
        for element, settings in uses
        for name in re.findall(r"\s([\w-]+)=", settings)
        if name not in INHERITED and name not in elements()[element]
    ]


@each_page
def test_the_commands_run(page, speech_wav):
    require_introspection()
    blocks = re.findall(r"^```sh *(.*?)\n(.*?)^```", page.read_text(), re.M | re.S)
    for tag, block in blocks:
        assert not tag or tag in NEEDS
        subprocess.run(["bash", "-n", "-c", block], check=True, timeout=TIMEOUT_SECONDS)
    for folder in ("examples", "scripts"):
        (speech_wav.parent / folder).symlink_to(ROOT / folder)
    script = "".join(block for tag, block in blocks if not tag)
    subprocess.run(
        ["timeout", "-k30", str(TIMEOUT_SECONDS), "bash", "-euxo", "pipefail", "-c", script],
        cwd=speech_wav.parent,
        stdin=subprocess.DEVNULL,
        check=True,
    )
