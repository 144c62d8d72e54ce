//! The scripts run under `sh` with a mock floatmill, and submissions go to a mock Slurm.
//! `tests/slurm` has the same on a real cluster.

use std::ffi::OsStr;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::process::Command;

use tempfile::TempDir;

use super::*;
use crate::problem::Failure;

/// Prints its arguments and the GPUs it may see, each ended by a NUL.
const MOCK_PROGRAM: &str = r#"printf '%s\0' "$@" "${CUDA_VISIBLE_DEVICES-}"; exit "${CODE:-0}""#;

/// Logs each call. `queue` lists the active jobs, and `refuse` holds a pattern that sbatch rejects.
const MOCK_SLURM: &str = r#"
echo "$*" >>calls
case $1 in
sbatch)
    if [ -e refuse ] && echo "$*" | grep -qEf refuse; then printf 'no such partition\n\nfailed\n' >&2; exit 1; fi
    echo 'Welcome to the cluster'; echo $((100 + $(grep -c ^sbatch calls)));;
squeue)
    cat queue 2>/dev/null || { echo 'slurm_load_jobs error: Invalid job id specified' >&2; exit 1; };;
esac"#;

fn words(text: &str) -> Vec<OsString> {
    text.split_whitespace().map(OsString::from).collect()
}

fn fields(bytes: &[u8]) -> Vec<OsString> {
    let bytes = bytes.strip_suffix(b"\0").expect("the last field is ended");
    bytes.split(|&byte| byte == 0).map(|field| OsStr::from_bytes(field).into()).collect()
}

struct SlurmFixture {
    _root: TempDir,
    here: PathBuf,
    job: Submission,
}

impl SlurmFixture {
    /// The program is `sh`, so its commands `stats` and `merge` are scripts in its directory.
    fn named(name: &str) -> Self {
        let root = TempDir::new().unwrap();
        let here = root.path().join(name);
        fs::create_dir_all(here.join(name)).unwrap();
        for command in ["stats", "merge"] {
            fs::write(here.join(command), MOCK_PROGRAM).unwrap();
        }
        let job = Submission {
            program: "/bin/sh".into(),
            shards: 3,
            work_dir: here.join(name),
            sbatch_args: Vec::new(),
            job_args: words("stats data"),
            task_args: Vec::new(),
            merge_args: Vec::new(),
        };
        Self { _root: root, here, job }
    }

    fn new() -> Self {
        Self::named("plain")
    }

    fn run(&self, script: String, variables: &[(&str, &str)]) -> i32 {
        let mut sh = Command::new("/bin/sh");
        sh.arg("-c").arg(script).env_clear().envs(variables.iter().copied());
        sh.env("SLURM_ARRAY_TASK_ID", "1").status().unwrap().code().unwrap()
    }

    fn run_shard(&self, variables: &[(&str, &str)]) -> (i32, Vec<OsString>) {
        let code = self.run(script::shard(&self.job, &self.here, &self.job.work_dir), variables);
        (code, fields(&fs::read(self.job.work_dir.join("shard-1.log")).unwrap()))
    }

    fn run_merge(&self, variables: &[(&str, &str)]) -> Vec<OsString> {
        self.run(script::merge(&self.job, &self.here, &self.job.work_dir), variables);
        fields(&fs::read(self.job.work_dir.join(MERGE_OUTPUT)).unwrap())
    }

    fn slurm(&self) -> SlurmClient {
        let here = self.here.clone();
        let command = move |name: &str| {
            let mut sh = Command::new("/bin/sh");
            sh.args(["-c", MOCK_SLURM, "slurm", name]).current_dir(&here);
            sh
        };
        SlurmClient { command: Box::new(command) }
    }

    fn submit(&self) -> Result<Submitted> {
        self.job.submit_with(&self.slurm(), || Ok(()))
    }

    fn set(&self, name: &str, text: &str) {
        fs::write(self.here.join(name), text).unwrap();
    }

    fn calls(&self) -> Vec<String> {
        fs::read_to_string(self.here.join("calls")).unwrap().lines().map(str::to_owned).collect()
    }
}

const AWKWARD: &str = "-a 'b' \"c\" $HOME `d` %j \\ * é\r\n#SBATCH --bad\n";

#[test]
fn any_bytes_survive_quoting() {
    let mut random = fastrand::Rng::with_seed(6);
    let mut args: Vec<OsString> = (1..=255).map(|byte| OsString::from_vec(vec![byte])).collect();
    args.extend(["", "\n\n", "~", "a=~", "\u{85}", AWKWARD].map(OsString::from));
    let alphabet = b"'\"\\\n\r\t $`%!*a-\x81\xc3\xa9\xff";
    for length in 0..40 {
        let bytes = (0..length).map(|_| alphabet[random.usize(..alphabet.len())]);
        args.push(OsString::from_vec(bytes.collect()));
    }
    let script = format!("printf '%s\\0' {}", shell::join(&args));
    assert!(!script.contains(|character: char| character.is_control() && character != '\n'));
    let output = Command::new("/bin/sh").arg("-c").arg(script).output().unwrap();
    assert_eq!(fields(&output.stdout), args);
}

#[test]
fn both_scripts_pass_awkward_paths_and_arguments() {
    let mut fixture = SlurmFixture::named(AWKWARD);
    let odd = OsString::from_vec(b"-caf\xe9".to_vec());
    fixture.job.job_args = vec!["stats".into(), "-e".into(), AWKWARD.into(), "--".into(), odd];
    fixture.job.task_args = words("--engine opencl -j3");
    fixture.job.merge_args = vec!["-o".into(), AWKWARD.into()];
    let state = |shard| state_path(&fixture.job.work_dir, shard).into_os_string();

    let mut expected = vec!["--state".into(), state(1)];
    expected.extend(words("--shard 1/3 --engine opencl -j3"));
    expected.extend_from_slice(&fixture.job.job_args[1..]);
    expected.push("-1".into());
    assert_eq!(fixture.run_shard(&[]), (0, expected));

    let expected = [state(0), state(1), state(2), "-o".into(), AWKWARD.into(), "".into()];
    assert_eq!(fixture.run_merge(&[]), expected);
}

#[test]
fn a_task_uses_what_it_was_given() {
    let case = |job: &str, variables: &[(&str, &str)], expected: &str| {
        let mut fixture = SlurmFixture::new();
        fixture.job.job_args = words(job);
        assert_eq!(fixture.run_shard(variables).1[4..], words(expected), "{job}");
    };
    let node = ("SLURM_CPUS_ON_NODE", "8");
    let gpu = [node, ("SLURM_JOB_GPUS", "3"), ("CUDA_VISIBLE_DEVICES", "0")];
    case("stats", &[node], "--threads 8 --engine cpu -1");
    case("stats", &[node, ("SLURM_CPUS_PER_TASK", "4")], "--threads 4 --engine cpu -1");
    case("stats", &gpu, "--threads 8 0");
    case("stats --threads=2", &gpu, "--threads=2 0");
    case("stats -e -jerk -- -j", &gpu, "--threads 8 -e -jerk -- -j 0");
    case("stats --kernel k.cl", &[node], "--threads 8 --kernel k.cl -1");
}

#[test]
fn a_task_sees_only_the_gpus_it_was_given_of_every_vendor() {
    let fixture = SlurmFixture::new();
    for name in
        ["CUDA_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "GPU_DEVICE_ORDINAL", "ZE_AFFINITY_MASK"]
    {
        fixture.set("stats", &format!(r#"printf '%s\0' "$(printenv {name})""#));
        assert_eq!(fixture.run_shard(&[]).1, ["-1"], "{name}");
        assert_eq!(fixture.run_shard(&[(name, "0")]).1, ["-1"], "{name}");
        assert_eq!(fixture.run_shard(&[(name, "2"), ("SLURM_JOB_GPUS", "2")]).1, ["2"], "{name}");
    }
}

#[test]
fn bad_files_do_not_fail_a_task() {
    let fixture = SlurmFixture::new();
    let codes = ["0", "1", "2", "143"].map(|code| fixture.run_shard(&[("CODE", code)]).0);
    assert_eq!(codes, [0, 0, 2, 143]);
}

#[test]
fn log_paths_are_not_patterns() {
    assert_eq!(options::literal_pattern(Path::new("/5%j/log")), "/5%%j/log");
    assert_eq!(options::literal_pattern(Path::new(r"/5%j\/log")), r"/5%j\\/log");
}

#[test]
fn the_merge_follows_the_shards_without_their_gpus() {
    let mut fixture = SlurmFixture::new();
    fixture.job.shards = 9;
    fixture.job.sbatch_args = words("--gres=gpu:1 -p fast -G 2 -G2 --mem-per-gpu 1G --time=5");
    let submitted = fixture.submit().unwrap();
    assert_eq!(
        (Some(submitted.array), Some(submitted.merge)),
        (JobId::parse("101"), JobId::parse("102"))
    );
    let calls = fixture.calls();
    assert!(calls[0].contains("--mem-per-gpu 1G --time=5 --array=0-8 "), "{calls:?}");
    assert!(calls[1].contains("merge -p fast --time=5 --dependency=afterany:101 "), "{calls:?}");
}

#[test]
fn the_merge_keeps_resources_that_are_not_gpus() {
    for (given, expected) in [
        ("--gres=scratch:10G", "--gres=scratch:10G"),
        ("--gres=gpu:a100:2,scratch:10G,gpu,gpumem:1", "--gres=scratch:10G,gpumem:1"),
        ("--gres scratch:1,gres:gpu:1 -p fast", "--gres=scratch:1 -p fast"),
        ("--gres mps:50 --gres=shard:1 --gres-flags enforce-binding -p fast", "-p fast"),
        ("--gres-flags=enforce-binding --gres=gpu,nic", "--gres=nic --gres-flags=enforce-binding"),
        ("--tres-per-task=cpu=4,gres/gpu=1", "--tres-per-task=cpu=4"),
    ] {
        assert_eq!(options::without_gpus(&words(given)), words(expected), "{given}");
    }
}

#[test]
fn a_work_directory_may_hold_only_what_the_job_would_not_read() {
    let fixture = SlurmFixture::new();
    let work = &fixture.job.work_dir;
    for name in ["shard-12.log", ".hidden", "out.csv"] {
        fs::write(work.join(name), "").unwrap();
    }
    let outputs = [work.join("out.csv")];
    let refusal = |roots: &[PathBuf], outputs: &[PathBuf], reads_hidden| {
        refuse_foreign_files(work, roots, outputs, reads_hidden).unwrap_err().to_string()
    };
    refuse_foreign_files(work, std::slice::from_ref(&fixture.here), &outputs, false).unwrap();
    assert!(refusal(&[], &[], false).contains("holds out.csv"));
    assert!(refusal(&[], &outputs, true).contains("holds .hidden"));
    assert!(refusal(&[work.join(".")], &outputs, false).contains("is also the job's input"));
}

#[test]
fn the_merge_keeps_its_gpu_where_it_must() {
    let mut fixture = SlurmFixture::new();
    fixture.job.sbatch_args = words("--gpus=1");
    fixture.set("refuse", "merge --dependency");
    fixture.submit().unwrap();
    assert!(fixture.calls()[2].contains("merge --gpus=1 --dependency"));
}

#[test]
fn the_merge_goes_to_the_cluster_of_the_array() {
    let array = JobId::parse("7;north").unwrap();
    assert_eq!(JobId::parse(&array.to_record()).as_ref(), Some(&array));
    let args =
        options::merge(&SlurmFixture::new().job, Path::new("/w"), &array, GpuRequests::Dropped);
    assert_eq!(args[1..3], words("--dependency=afterany:7 --clusters=north"));
}

#[test]
fn a_refused_merge_cancels_the_array() {
    let fixture = SlurmFixture::new();
    fixture.set("refuse", "floatmill-merge");
    let error = fixture.submit().unwrap_err().to_string();
    assert_eq!(error, "sbatch could not submit the merge: no such partition; failed");
    assert_eq!(fixture.calls().last().unwrap(), "scancel 101");
}

#[test]
fn a_missing_sbatch_is_named() {
    let fixture = SlurmFixture::new();
    let nowhere = fixture.here.clone();
    let client = SlurmClient { command: Box::new(move |name| Command::new(nowhere.join(name))) };
    let error = fixture.job.submit_with(&client, || Ok(())).unwrap_err().to_string();
    assert!(error.starts_with("sbatch could not submit the shards: it is not on the PATH"));
}

#[test]
fn a_busy_work_directory_is_refused() {
    let fixture = SlurmFixture::new();
    let slurm = fixture.slurm();
    fixture.submit().unwrap();
    let idle = || ensure_idle(&slurm, &fixture.job.work_dir);
    fixture.set("queue", "101\n101\n102\n");
    assert!(idle().unwrap_err().to_string().ends_with("`scancel 101 102`"));
    assert!(matches!(fixture.submit(), Err(Failure::State(_))));
    fixture.set("queue", "");
    idle().unwrap();
    fs::remove_file(fixture.here.join("queue")).unwrap();
    idle().unwrap();
}

#[test]
fn waiting_gives_the_outcome_of_the_merge() {
    let fixture = SlurmFixture::new();
    fixture.set("merge", "printf '\\0'; echo 'error: a.txt:3' >&2; exit 1");
    let submitted = fixture.submit().unwrap();
    let never_ran = submitted.wait_with(&fixture.slurm()).unwrap_err().to_string();
    assert!(never_ran.starts_with("the merge (job 102) was cancelled"));
    fixture.run_merge(&[]);
    let finished = submitted.wait_with(&fixture.slurm()).unwrap();
    assert_eq!(finished, MergeOutcome { code: 1, messages: "error: a.txt:3\n".into() });
}

#[test]
fn describing_writes_nothing() {
    let mut job = SlurmFixture::new().job;
    let text = job.describe().unwrap();
    assert!(text.contains("--array=0-2") && text.contains("afterany:ARRAY_JOB_ID"), "{text}");
    assert!(!job.work_dir.exists());
    job.sbatch_args = words("-a1-5");
    let error = job.describe().unwrap_err().to_string();
    assert_eq!(error, "--sbatch cannot pass -a: --shards sets the array");
}
