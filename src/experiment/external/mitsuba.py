"""Renders with Mitsuba 3 for frazil: each line of input asks for one image, and is answered with its time and samples."""

import importlib
import json
import sys
import time


def main() -> None:
    settings = json.loads(sys.argv[1])
    mitsuba = importlib.import_module("mitsuba")
    drjit = importlib.import_module("drjit")
    mitsuba.set_variant(settings["variant"])
    mitsuba.set_log_level(mitsuba.LogLevel.Error)
    drjit.set_thread_count(settings["threads"])
    # Parallel loading deadlocks in a pool of one thread.
    scene = mitsuba.load_file(
        settings["scene"], parallel=False, **settings["parameters"]
    )
    sensor = scene.sensors()[0]

    def render(samples: int, seed: int) -> float:
        start = time.perf_counter()
        # The vector back ends are lazy: asking for the pixels makes them finish.
        mitsuba.Bitmap(mitsuba.render(scene, spp=samples, seed=seed))
        return time.perf_counter() - start

    for line in sys.stdin:
        samples, seed = map(int, line.split())
        if not settings["variant"].startswith("scalar"):
            # Compiling a kernel is off the clock, as it is for frazil.
            render(samples, seed)
        seconds = render(samples, seed)
        # Only the film knows its colour space, and which channels are further outputs.
        picture = dict(sensor.film().bitmap().split())["<root>"]
        rgb = picture.convert(
            mitsuba.Bitmap.PixelFormat.RGB, mitsuba.Struct.Type.Float32, False
        )
        rgb.write(settings["output"])
        # Most samplers round the count up, to a square for instance.
        print(
            "seconds", seconds, "samples", sensor.sampler().sample_count(), flush=True
        )


main()
