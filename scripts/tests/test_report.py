import json
import os
import re
import shutil

import pytest
from conftest import BUILT, ROOT, run

SAMPLES = ROOT / "docs/samples"
CHARTS = ["Bandwidth against size", "Roofline", "The ladder", "Baseline against tuned", "against block size"]
# Measures the laid-out page from outside, since the page itself allows no script.
PROBE = """<iframe src="report.html" width="WIDTH" height="900"></iframe><pre></pre><script>
onload = () => {
  const page = frames[0].document, box = element => element.getBoundingClientRect();
  const clipped = [...page.querySelectorAll("figure svg text")].filter(text => {
    const own = box(text), frame = box(text.closest("svg"));
    return own.left < frame.left - 1 || own.right > frame.right + 1;
  });
  document.querySelector("pre").textContent = JSON.stringify({
    captions: [...page.querySelectorAll("figcaption")].map(caption => caption.textContent),
    marks: [...page.querySelectorAll("figure")].map(figure => figure.querySelectorAll("title").length),
    clipped: clipped.map(text => text.textContent),
    overflow: page.documentElement.scrollWidth - page.documentElement.clientWidth,
    fetching: page.querySelectorAll("script, link, img, [src], [href]").length,
  });
};
</script>"""


def render(folder, width):
    browser = next(filter(None, map(shutil.which, ["chromium", "google-chrome"])))
    (folder / "probe.html").write_text(PROBE.replace("WIDTH", str(width)))
    flags = ["--headless", "--disable-gpu", "--no-first-run", "--allow-file-access-from-files", "--dump-dom"]
    flags += [
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-sync",
        "--disable-quic",
    ]
    flags += ["--no-sandbox"] if os.geteuid() == 0 else []
    done = run(browser, *flags, f"--user-data-dir={folder}/profile", (folder / "probe.html").as_uri())
    return json.loads(re.search("<pre>(.*?)</pre>", done.stdout)[1])


def make_rack(folder, nodes):
    for node in range(nodes):
        for path in (SAMPLES / "pocl").glob("round-1/*.json"):
            file = json.loads(path.read_text())
            file["host"]["label"] = f"<img src=x>node{node}"
            for result in file["results"]:
                result["samples_s"] = [sample * (1 + node / 100) for sample in result["samples_s"]]
            (folder / f"{node}-{path.name}").write_text(json.dumps(file))


@pytest.mark.parametrize(("machines", "width"), [(1, 1280), (2, 1280), (2, 375), (20, 1280)])
def test_the_page_lays_out_in_a_browser(tmp_path, machines, width):
    if machines == 20:
        make_rack(tmp_path, machines)
    source = {1: SAMPLES / "pocl", 2: SAMPLES, 20: tmp_path}[machines]
    assert run(BUILT / "compare", source, "--html", tmp_path / "report.html").returncode == 0
    page = render(tmp_path, width)
    assert all(any(chart in caption for caption in page["captions"]) for chart in CHARTS)
    assert len(page["captions"]) == (5 if machines == 1 else 9) and min(page["marks"]) >= machines
    assert (page["clipped"], page["overflow"], page["fetching"]) == ([], 0, 0)
