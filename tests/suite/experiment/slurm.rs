//! `--slurm` against mocks of Slurm's commands. `services.rs` has the tests with a real cluster.

use super::*;

/// Runs an array at once, unless it would bring the tasks that `squeue` has not yet seen to more than 10.
const SBATCH: &str = r#"#!/bin/sh
echo "sbatch $* wait=$SBATCH_WAIT account=$SBATCH_ACCOUNT" >> calls
while [ "${1#-}" != "$1" ]; do
  case $1 in --array=0-*) last=${1#--array=0-};; esac
  shift
done
count=$(($(cat queued 2>/dev/null || echo 0) + last + 1))
[ "$count" -le 10 ] || { echo "sbatch: error: AssocMaxSubmitJobLimit" >&2; exit 1; }
echo "$count" > queued
for index in $(seq 0 "$last"); do SLURM_ARRAY_TASK_ID=$index sh "$@" || exit; done
echo "$$"
"#;
/// Prints the file `queue` once.
const SQUEUE: &str = r#"#!/bin/sh
echo "squeue $* states=$SQUEUE_STATES" >> calls
case $* in *--clusters=*) echo "CLUSTER: far";; esac
cat queue 2>/dev/null
rm -f queue queued
"#;
const SCONTROL: &str = "#!/bin/sh\necho \"scontrol $*\" >> calls\necho 'MaxArraySize = 1001'\n";

fn create_site() -> Lab {
    let lab = Lab::with_regression("slurm-submit-limit");
    for (name, script) in [("sbatch", SBATCH), ("squeue", SQUEUE), ("scontrol", SCONTROL)] {
        lab.write_script(&format!("bin/{name}"), script);
    }
    lab
}

fn create_command(lab: &Lab) -> Command {
    let mut command = lab.run_with_mocks("race.toml");
    command.arg("--slurm").env_remove("SBATCH_CLUSTERS").env_remove("SLURM_CLUSTERS");
    command
}

/// The regression case's own `sbatch` accepts small arrays, and runs nothing.
#[test]
fn an_array_beyond_the_submit_limit_is_split() {
    let lab = create_site();
    lab.write_script(
        "bin/sbatch",
        include_str!("../../regressions/external/slurm-submit-limit/bin/sbatch"),
    );
    let printed = fails(&mut create_command(&lab));
    mentions(&printed, &["submitted array 1 with 8 tasks", "failed 3 times"]);
    assert!(!printed.contains("QOSMaxSubmitJobPerUserLimit"), "{printed}");
}

#[test]
fn a_run_finishes_in_rounds_that_fit_the_submit_limit() {
    let lab = create_site();
    lab.edit("race.toml", "cores = 1", "cores = 1\nretries = 0");
    let printed = succeeds(&mut create_command(&lab));
    let sizes = printed.lines().filter_map(|line| line.strip_suffix(" tasks")?.rsplit(' ').next());
    assert_eq!(sizes.map(|size| size.parse::<u32>().unwrap()).sum::<u32>(), 16 + 2 + 3);
    assert_eq!(lab.results()["races"][0]["reference"]["samples"], 256);
}

#[test]
fn a_quota_that_other_jobs_fill_is_waited_for_and_one_that_never_frees_is_an_error() {
    let lab = create_site();
    lab.write_script(
        "bin/squeue",
        "#!/bin/sh\ncase $* in *--name*) ;; *) cat other; rm other queued;; esac\ntrue",
    );
    lab.edit("race.toml", "cores = 1", "cores = 1\nshards = 1");
    lab.write("queued", "10");
    mentions(&fails(&mut create_command(&lab)), &["AssocMaxSubmitJobLimit"]);
    lab.write("queued", "10");
    lab.write("other", "R None");
    mentions(&succeeds(&mut create_command(&lab)), &["waiting for your other jobs"]);
}

#[test]
fn every_command_gets_the_cluster_and_no_variable_that_changes_its_behaviour() {
    for (options, variable) in
        [("['--clusters=far']", "UNUSED"), ("['-Mfar']", "UNUSED"), ("[]", "SBATCH_CLUSTERS")]
    {
        let lab = create_site();
        lab.edit("race.toml", "cores = 1", &format!("cores = 1\nshards = 1\noptions = {options}"));
        let variables =
            [("SQUEUE_STATES", "R"), ("SBATCH_WAIT", "1"), ("SBATCH_ACCOUNT", "optics")];
        succeeds(create_command(&lab).envs(variables).env(variable, "far"));
        for call in lab.read("calls").lines() {
            let expected_end = match call.split(' ').next().unwrap() {
                "sbatch" => "wait= account=optics",
                "squeue" => "--clusters=far states=",
                _ => "--clusters=far show config",
            };
            assert!(call.ends_with(expected_end), "{call}");
        }
    }
}

#[test]
fn the_reason_for_a_held_job_is_printed_once() {
    let lab = create_site();
    lab.write("queue", "PD launch failed requeued held\nPD PartitionTimeLimit\nPD PartitionTimeLimit\nPD Priority\nR None\n");
    let printed = succeeds(&mut create_command(&lab));
    mentions(&printed, &["launch failed requeued held", "scontrol release"]);
    assert_eq!(
        ["PartitionTimeLimit", "Priority"].map(|reason| printed.matches(reason).count()),
        [1, 0]
    );
}

#[test]
fn a_slurm_command_that_hangs_times_out() {
    let lab = create_site();
    lab.write_script("bin/scontrol", "#!/bin/sh\nsleep 1000");
    lab.edit("race.toml", "cores = 1", "command_timeout = '100ms'");
    mentions(
        &fails(&mut create_command(&lab)),
        &["scontrol", "timed out", "slurm.command_timeout"],
    );
}
