//! pbrt-v4, run once for each image.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::curve::{Curve, Invocation};
use crate::error::{Error, Result};
use crate::experiment::key;
use crate::experiment::process::{self, describe_failure};
use crate::experiment::record::Point;
use crate::format::PbrtScan;
use crate::plugin::folder_of;

/// pbrt has no version to ask for, so the program's bytes stand for it.
pub fn query_version(program: &Path) -> Result<String> {
    Ok(format!("pbrt {:.8}", key::of_file(&find_program(program)?)?))
}

pub fn render(invocation: &Invocation) -> Result<Curve> {
    let &Invocation { scene, output, seed, threads, .. } = invocation;
    let program = find_program(invocation.program)?;
    let reseeded = PbrtScan::new(scene)?.write_with_seed(seed, folder_of(output))?;
    invocation.render_curve(|samples, timeout| {
        let mut command = Command::new(&program);
        command.args(["--quiet", &format!("--spp={samples}"), &format!("--seed={seed}")]);
        command.arg(format!("--nthreads={threads}")).arg("--outfile").arg(output);
        match &reseeded {
            Some(copy) => command.arg(&copy.path).current_dir(&copy.working_directory),
            None => command.arg(scene),
        };
        let result = process::run(&mut command, timeout)?;
        result.status.success().ok_or_else(|| describe_failure(result.status, &result.stderr))?;
        read_point(output, samples)
    })
}

/// The absolute path of `program`, which stays valid in another working directory.
fn find_program(program: &Path) -> Result<PathBuf> {
    let path = which::which(program).map_err(|_| Error::new("it is not installed"))?;
    std::path::absolute(path).map_err(Error::new)
}

/// The time and the sample count in the header of pbrt's image. The `zsobol` sampler rounds the count to a power of two.
fn read_point(image: &Path, requested_samples: u32) -> Result<Point> {
    let metadata = exr::meta::MetaData::read_from_file(image, false)
        .map_err(|error| Error::new(format!("cannot read its image: {error}")))?;
    let get_attribute = |name: &str| {
        metadata.headers.iter().find_map(|header| header.own_attributes.other.get(name.as_bytes()))
    };
    let seconds = get_attribute("renderTimeSeconds")
        .and_then(|value| value.to_f32().ok())
        .ok_or_else(|| Error::new("its image has no `renderTimeSeconds` attribute"))?;
    let samples = get_attribute("samplesPerPixel")
        .and_then(|value| u32::try_from(value.to_i32().ok()?).ok().filter(|&count| count > 0));
    Ok(Point { samples: samples.unwrap_or(requested_samples), seconds: seconds.into() })
}
