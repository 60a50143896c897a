"""Build the web site or the PDF from the saved notebooks: python -m tools.publish site|pdf

Each chapter is rewritten as Markdown, with its saved outputs, and Quarto does the rest. Answer cells and
their checkers need a kernel, so they are left out. Solutions fold on the site, and go to the back in print.
"""

import argparse
import ast
import base64
import hashlib
import itertools
import json
import re
import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import nbformat

from .chapters import BOOK, CHAPTERS, LINK, MARKING, ROOT, Task, take_apart, unfolded

PARTS = {  # each by the start of its first chapter's name
    "01": "I. Fitting an S-curve",
    "06": "II. The logistic curve",
    "11": "III. From curves to classifiers",
    "A_": "Appendices",
}


def fenced(text, kind):
    return f"````{{{kind}}}\n{text.rstrip()}\n````"


def outputs(cell, folder):
    """A code cell's outputs, as Markdown blocks. Pictures are saved in the folder."""
    shown = list(cell.outputs)
    while shown:
        output = shown.pop(0)
        data = output.get("data", {"text/plain": output.get("text")})
        if "image/png" in data:
            name = hashlib.sha256(data["image/png"].encode()).hexdigest()[:12] + ".png"
            (folder / "figures" / name).write_bytes(base64.b64decode(data["image/png"]))
            caption = shown.pop(0).data["text/markdown"]
            alt = json.dumps(output.metadata["image/png"]["alt"], ensure_ascii=False)
            yield f"![{caption}](figures/{name}){{fig-alt={alt} width=100%}}"
        elif "text/latex" in data or "text/markdown" in data:
            text = data.get("text/markdown") or data["text/latex"]
            yield re.sub(r"^\$\\displaystyle (.*)\$$", r"$$\1$$", text, flags=re.S)
        elif "text/html" in data:
            yield f"::: {{.result}}\n{fenced(data['text/html'], '=html')}\n:::"
        else:
            yield fenced(data["text/plain"], ".text .printed")


def without_caption(source):
    """Code without the call that shows a figure, whose words would only repeat the caption."""
    lines = source.splitlines()
    for statement in reversed(ast.parse(source).body):
        if ast.unparse(statement).startswith(("show(", "slider(", "caption =", "alt =")):
            del lines[statement.lineno - 1 : statement.end_lineno]
    return "\n".join(lines)


def blocks(cell, folder, source=None):
    source = cell.source if source is None else source
    if cell.cell_type == "markdown":
        return [re.sub(r"<!--.*?-->", "", source, flags=re.S).rstrip()]  # notes on numbers would leave gaps
    code = without_caption(source).strip()
    return [*([fenced(code, ".python")] if code else []), *outputs(cell, folder)]


def worked(task, folder):
    """The solution, without the line that marks it."""
    for cell in task.solution:
        source, marked = re.subn(MARKING, "", unfolded(cell))
        cell = nbformat.from_dict({**cell, "outputs": cell.outputs[:-1]}) if marked else cell
        yield from blocks(cell, folder, source)


def chapter(path, folder, printed):
    """One chapter's Markdown, and the blocks of its solutions if they go to the back."""
    text, solutions = [], []
    for part in take_apart(nbformat.read(path, as_version=4)):
        if not isinstance(part, Task):
            text += blocks(part, folder)
        elif printed:
            text += blocks(part.question, folder)
            name = re.search(r"Exercise \w+\.\d+", part.question.source)[0]
            solutions += [f"### {name}", *worked(part, folder)]
        else:
            fold = '::: {.callout-tip title="Solution" collapse="true" icon="false"}'
            text += [*blocks(part.question, folder), fold, *worked(part, folder), ":::"]
    number, count = path.stem.partition("_")[0].removeprefix("0"), itertools.count(1)
    text = re.sub(r"!\[\*\*Figure\.", lambda _: f"![**Figure {number}.{next(count)}.", "\n\n".join(text))
    title, rest = text.split("\n", 1)
    if printed:
        return f"{title} {{#chapter-{path.stem}}}\n{rest}", solutions
    download = f'<a class="download" href="notebooks/{path.name}" download>Download this notebook</a>'
    return f"{title}\n\n{fenced(download, '=html')}\n{rest}", solutions


def page(stem, suffix=".qmd"):
    return ("index" if stem == CHAPTERS[0].stem else stem) + suffix


def stage_site(folder):
    contents = []
    for path in CHAPTERS:
        text = re.sub(LINK, lambda link: f"]({page(link[1])})", chapter(path, folder, printed=False)[0])
        (folder / page(path.stem)).write_text(text, encoding="utf-8")
        if path.name[:2] in PARTS:
            contents.append({"part": PARTS[path.name[:2]], "chapters": []})
        (contents[-1]["chapters"] if contents else contents).append(page(path.stem))
    settings = (folder / "site.yml").read_text(encoding="utf-8") + f"  chapters: {json.dumps(contents)}\n"
    (folder / "_quarto.yml").write_text(settings, encoding="utf-8")


def stage_pdf(folder):
    text, solutions = [f"---\n{(folder / 'print.yml').read_text(encoding='utf-8')}---"], []
    for path in CHAPTERS:
        if path.name[:2] in PARTS:
            text.append(fenced(f'#part("{PARTS[path.name[:2]]}")', "=typst"))
        pages, answers = chapter(path, folder, printed=True)
        text.append(pages)
        solutions += answers
    whole = "\n\n".join([*text, "# Solutions to the exercises", *solutions])
    (folder / "sigbook.qmd").write_text(re.sub(LINK, r"](#chapter-\1)", whole), encoding="utf-8")


def publish(kind):
    """Build the "site" or the "pdf", and return its path."""
    if not (quarto := shutil.which("quarto")):
        sys.exit("Quarto must be on the PATH. To get it: conda install -c conda-forge quarto")
    build = ROOT / "build"
    build.mkdir(exist_ok=True)
    with TemporaryDirectory() as name:
        folder = Path(shutil.copytree(ROOT / "tools" / "quarto", Path(name, "book")))
        (folder / "figures").mkdir()
        if kind == "pdf":
            stage_pdf(folder)
            subprocess.run([quarto, "render", "sigbook.qmd"], cwd=folder, check=True)
            return shutil.copy(folder / "sigbook.pdf", build)
        stage_site(folder)
        shutil.copytree(BOOK, folder / "notebooks", ignore=shutil.ignore_patterns(".*"))
        subprocess.run([quarto, "render"], cwd=folder, check=True)
        shutil.rmtree(build / "site", ignore_errors=True)
        shutil.copytree(folder / "notebooks", folder / "_book" / "notebooks", dirs_exist_ok=True)
        return shutil.copytree(folder / "_book", build / "site")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("kind", choices=["site", "pdf"])
    print(f"Built {publish(parser.parse_args().kind)}")
