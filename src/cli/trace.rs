//! `frazil trace`.

use std::ops::ControlFlow;
use std::sync::Mutex;

use glam::Vec3A;

use super::job::JobArguments;
use super::progress::Progress;
use crate::error::{Error, Result, require};
use crate::math::Rgb;
use crate::plugin::{Node, Registry};
use crate::render::{Budget, Explanation, Render, Watch};
use crate::scene::Scene;
use crate::walk::{Entry, Stop, Transport};

/// Print one pixel's paths vertex by vertex, brightest first
///
/// They are the very samples that `render` draws with the same arguments.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  frazil trace scene.toml --pixel 212,87
  frazil trace scene.xml --pixel 64,64 --integrator path --spp 1024 --seed 3 --paths 1")]
pub struct Arguments {
    #[command(flatten)]
    job: JobArguments,
    /// The column and the row, from 0 at the top left
    #[arg(long, value_name = "X,Y", value_parser = pixel)]
    pixel: (usize, usize),
    /// How many of the samples to print
    #[arg(long, value_name = "N", default_value_t = 5)]
    paths: usize,
}

fn pixel(text: &str) -> Result<(usize, usize)> {
    let numbers =
        text.split_once(',').and_then(|(x, y)| x.trim().parse().ok().zip(y.trim().parse().ok()));
    numbers.ok_or_else(|| Error::new("expected a column and a row, such as 212,87"))
}

impl Arguments {
    pub fn run(mut self, registry: &Registry) -> Result<()> {
        let setup = self.job.setup(registry)?;
        let (scene, (x, y)) = (self.job.scene.build(registry)?.1, self.pixel);
        let (width, height) = (scene.film.width, scene.film.height);
        require(
            x < width && y < height,
            format_args!("the pixel {x},{y} is outside the image, which is {width} x {height}"),
        )?;

        let brightest = Mutex::new(Vec::<Explanation>::new());
        let listener = |sample: Explanation| {
            let mut kept = brightest.lock().expect("no thread panics while it holds the lock");
            // Written so that a NaN comes first.
            let place = kept.partition_point(|other| {
                other.radiance.luminance().total_cmp(&sample.radiance.luminance().abs()).is_ge()
            });
            kept.insert(place, sample);
            kept.truncate(self.paths);
        };
        let (mut render, pixel) = (Render::new(&scene, &setup, self.job.seed)?, y * width + x);
        render.notes().iter().for_each(|note| super::note(format_args!("note: {note}")));
        render.watch(Watch { pixel, listener: &listener });
        let (samples, progress) = (self.job.spp.unwrap_or(scene.samples), Progress::new("tracing"));
        render.run(Budget::Samples(samples), |render| {
            progress.set(render.share(Budget::Samples(samples)));
            ControlFlow::Continue(())
        });
        drop(progress);

        let tally = render.film().pixels[pixel];
        let mean = Rgb::from(tally.mean().map(|channel| channel as f32));
        super::print(format_args!(
            "pixel {x},{y}: {} samples, mean {}",
            tally.count,
            colour(mean)
        ))?;
        for Explanation { sample, radiance, entries } in
            brightest.into_inner().map_err(Error::new)?
        {
            let share = 100.0 * radiance.luminance()
                / (mean.luminance() * tally.count as f32).max(f32::MIN_POSITIVE);
            super::print(format_args!(
                "\nsample {sample}: {}, {share:.1}% of the pixel",
                colour(radiance.to_rgb())
            ))?;
            entries.iter().try_for_each(|entry| super::print(line(entry, &scene)))?;
        }
        Ok(())
    }
}

fn colour(color: Rgb) -> String {
    let channels = color.to_array().map(|channel| format!("{channel:.3e}"));
    format!("[{}]", channels.join(", "))
}

fn line(entry: &Entry, scene: &Scene) -> String {
    let (transport, depth, throughput, stop) = match *entry {
        Entry::Light { technique, light } => {
            return format!("        + {} by {}", colour(light.to_rgb()), technique.name());
        }
        Entry::Step { transport, depth, throughput, stop } => (transport, depth, throughput, stop),
    };
    let at = |position: Vec3A| format!("{:.4}", position.as_dvec3() + scene.centre);
    let name = |node: &Node| {
        node.get("type").unwrap_or(node).as_text().unwrap_or("default").escape_debug().to_string()
    };
    let place = match stop {
        Stop::Surface(position, shape) => {
            let material =
                name(&scene.sources.materials[scene.shapes[shape as usize].material as usize]);
            format!(
                "shape {} ({material}) at {}",
                scene.sources.tables[shape as usize],
                at(position)
            )
        }
        Stop::Medium(position, medium) => {
            format!("medium ({}) at {}", name(&scene.sources.media[medium as usize]), at(position))
        }
        Stop::Sky(direction) => format!("escapes towards {direction:.4}"),
    };
    let end = if transport == Transport::Light { "light path: " } else { "" };
    format!("  {depth:>4}  {end}{place}, carrying {}", colour(throughput.to_rgb()))
}
