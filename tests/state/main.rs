//! `--state`, `merge` and `submit`, through the binary. tests/slurm has the real cluster.
#![cfg(unix)]

mod faults;
mod folder;
mod reruns;
mod shards;
mod submit;
mod tables;
