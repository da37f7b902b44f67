//! The cores that are this process's to use, and its place among the ranks that MPI or SLURM started here.

use super::process::Process;

const LOCAL_RANK: [&str; 4] =
    ["OMPI_COMM_WORLD_LOCAL_RANK", "MV2_COMM_WORLD_LOCAL_RANK", "MPI_LOCALRANKID", "SLURM_LOCALID"];
const LOCAL_RANKS: [&str; 4] =
    ["OMPI_COMM_WORLD_LOCAL_SIZE", "MV2_COMM_WORLD_LOCAL_SIZE", "MPI_LOCALNRANKS", "SLURM_STEP_TASKS_PER_NODE"];

fn leading_number(text: &str) -> Option<usize> {
    // SLURM writes counts such as "4(x2),3".
    text.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

pub(super) fn number_in_environment(name: &str) -> Option<usize> {
    leading_number(&std::env::var(name).ok()?)
}

/// This process's rank among those that MPI or SLURM started on this machine.
pub(crate) fn local_rank() -> usize {
    LOCAL_RANK.into_iter().find_map(number_in_environment).unwrap_or(0)
}

pub(super) fn online_cores() -> usize {
    // SAFETY: sysconf has no preconditions.
    unsafe { libc::sysconf(libc::_SC_NPROCESSORS_ONLN) }.max(1) as usize
}

/// The most threads that `process` can run without crowding itself or the other ranks on a machine of `online` cores.
///
/// A rank's own mask cannot tell whether the others share it. So what is divided is what their launcher may use,
/// and the mask, of `allowed` cores, only caps the share.
pub(super) fn share(
    process: &Process<'_>,
    allowed: usize,
    online: usize,
    variable: impl Fn(&str) -> Option<usize>,
) -> usize {
    let ranks = LOCAL_RANKS.into_iter().find_map(|name| Some((name, variable(name).filter(|&ranks| ranks > 0)?)));
    let launcher = ranks.filter(|&(_, ranks)| ranks > 1).and_then(|(name, _)| {
        // Scripts between the launcher and this process have the rank's variables, and its mask.
        let mut ancestors = std::iter::successors(process.parent(), Process::parent);
        let launcher = ancestors.find(|ancestor| !ancestor.started_with_variable(name))?;
        // A launcher with fewer cores than one rank was pinned for its own sake.
        (launcher.allowed_cores()? >= allowed).then_some(launcher)
    });
    let limits = [
        launcher.as_ref().and_then(Process::allowed_cores),
        launcher.as_ref().unwrap_or(process).cpu_quota(),
        variable("SLURM_CPUS_ON_NODE"),
    ];
    let of_all_ranks = limits.into_iter().flatten().fold(online, usize::min);
    let of_this_rank = allowed.min(process.cpu_quota().unwrap_or(usize::MAX));
    (of_all_ranks / ranks.map_or(1, |(_, ranks)| ranks)).min(of_this_rank).max(1)
}

#[cfg(test)]
mod tests {
    use super::super::process::mock_root;
    use super::*;

    const FOUR_RANKS: (&str, &str) = ("OMPI_COMM_WORLD_LOCAL_SIZE", "4");

    /// The share of 64 cores for a process that was started through a script, by a launcher with the given mask.
    fn share_of(allowed: usize, launcher_mask: &str, variables: &[(&str, &str)], quotas: &[(&str, &str)]) -> usize {
        let launcher = format!("PPid:\t0\nCpus_allowed:\t{launcher_mask}\n");
        let script = format!("PPid:\t10\nCpus_allowed:\t{:x}\n", (1u128 << allowed) - 1);
        let environment: String = variables.iter().map(|(name, value)| format!("{name}={value}\0")).collect();
        let files = [
            ("proc/self/mountinfo", "30 20 0:26 / /groups rw - cgroup2 cgroup2 rw\n"),
            ("proc/self/cgroup", "0::/job/rank\n"),
            ("proc/self/status", "PPid:\t11\n"),
            ("proc/11/status", &script),
            ("proc/11/environ", &environment),
            ("proc/10/status", &launcher),
            ("proc/10/cgroup", "0::/job\n"),
        ];
        let root = mock_root(&[&files, quotas].concat());
        let variable = |name: &str| leading_number(variables.iter().find(|(known, _)| *known == name)?.1);
        share(&Process::current_under(root.path()), allowed, 64, variable)
    }

    const WHOLE_NODE: &str = "ffffffff,ffffffff";
    const SIXTEEN_CORES: &str = "000000ff,000000ff";

    #[test]
    fn a_lone_process_takes_its_mask_its_quota_or_its_job() {
        assert_eq!(share_of(8, WHOLE_NODE, &[], &[]), 8);
        assert_eq!(share_of(64, WHOLE_NODE, &[], &[("groups/job/cpu.max", "600000 100000")]), 6);
        assert_eq!(share_of(64, WHOLE_NODE, &[("SLURM_CPUS_ON_NODE", "5")], &[]), 5);
    }

    #[test]
    fn ranks_divide_the_allocation_that_they_share() {
        assert_eq!(share_of(64, WHOLE_NODE, &[FOUR_RANKS], &[]), 16);
        assert_eq!(share_of(16, SIXTEEN_CORES, &[FOUR_RANKS], &[]), 4);
        assert_eq!(share_of(32, WHOLE_NODE, &[FOUR_RANKS], &[]), 16, "two ranks on each socket");
        assert_eq!(share_of(64, WHOLE_NODE, &[FOUR_RANKS], &[("groups/job/cpu.max", "800000 100000")]), 2);
        let srun = [("SLURM_STEP_TASKS_PER_NODE", "4(x2),3"), ("SLURM_CPUS_ON_NODE", "12")];
        assert_eq!(share_of(12, WHOLE_NODE, &srun, &[]), 3);
        assert_eq!(share_of(2, "3", &[FOUR_RANKS], &[]), 1);
    }

    #[test]
    fn what_is_a_ranks_own_is_not_divided_again() {
        assert_eq!(share_of(4, SIXTEEN_CORES, &[FOUR_RANKS], &[]), 4);
        assert_eq!(share_of(4, "1", &[FOUR_RANKS], &[]), 4, "the launcher is pinned");
        assert_eq!(share_of(64, WHOLE_NODE, &[FOUR_RANKS], &[("groups/job/rank/cpu.max", "800000 100000")]), 8);
    }
}
