"""What the tests expect of each chapter, from its file in chapters/.

defined     the labelled equations that define something or state an assumption. Every other is derived
results     key results, as the prose quotes them
mistakes    [right, wrong] pairs, each of which must fail a check. They are made in the chapter's `cells`, or
            in the file of the package that they are listed under
"""

import tomllib
from pathlib import Path

EXPECTED = {
    file.stem: tomllib.loads(file.read_text(encoding="utf-8"))
    for file in sorted(Path(__file__).with_name("chapters").glob("*.toml"))
}
