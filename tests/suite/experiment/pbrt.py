#!/usr/bin/env python3
"""A mock of pbrt-v4 that copies a prepared image. It follows pbrt's rules for options, file names, seeds and samples."""

import os
import re
import shutil
import sys
from pathlib import Path

options = dict(argument[2:].split("=") for argument in sys.argv if "=" in argument)
output, scene = sys.argv[sys.argv.index("--outfile") + 1], Path(sys.argv[-1])


def resolve_filename(name: str) -> Path:
    """Looks beside the main scene, and then in the working directory."""
    beside = scene.parent / name
    return beside if beside.exists() else Path(name)


def read_scene(path: Path) -> str:
    text = re.sub(r"#.*", "", path.read_text())
    return re.sub(
        r'Include\s*"([^"]*)"', lambda it: read_scene(resolve_filename(it[1])), text
    )


text = read_scene(scene)
for name in re.findall(r'Shape "plymesh" "string filename" "([^"]*)"', text):
    resolve_filename(name).read_bytes()
# The sampler's seed overrides the file's option, which overrides the command line.
seeds = [options["seed"]]
for directive in ["Option", "Sampler"]:
    seeds += re.findall(directive + r'[^A-Z]*"integer\s+seed"[\s\[]*(\d+)', text)
samples = int(options["spp"])
if 'Sampler "zsobol"' in text:
    samples = 1 << (samples.bit_length() - 1)
images = Path(os.path.dirname(__file__)) / "images"
shutil.copy(images / f"{samples}-{seeds[-1]}.exr", output)
