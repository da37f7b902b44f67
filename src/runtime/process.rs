//! What Linux says of a process, and of the control groups that limit it. Where it says nothing, there is no limit.

use std::fs;
use std::path::{Path, PathBuf};

use procfs_core::process::MountInfo;
use procfs_core::{FromBufRead, ProcessCGroups};

/// Bytes of memory: all of them, and those that could be had now.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Memory {
    pub total: u64,
    pub available: u64,
}

impl Memory {
    fn within(self, limit: Self) -> Self {
        Self { total: self.total.min(limit.total), available: self.available.min(limit.available) }
    }
}

/// What one version of control groups calls its memory files, and the entries of `memory.stat`.
struct MemoryNames {
    limit: &'static str,
    usage: &'static str,
    /// Caches, which the kernel drops before it kills.
    reclaimable: &'static [&'static str],
}

const VERSION_1: MemoryNames = MemoryNames {
    limit: "memory.limit_in_bytes",
    usage: "memory.usage_in_bytes",
    reclaimable: &["total_active_file", "total_inactive_file"],
};
const VERSION_2: MemoryNames = MemoryNames {
    limit: "memory.max",
    usage: "memory.current",
    reclaimable: &["active_file", "inactive_file", "slab_reclaimable"],
};

/// A file that cannot be read is empty.
fn read(file: PathBuf) -> String {
    String::from_utf8_lossy(&fs::read(file).unwrap_or_default()).into_owned()
}

/// `None` also for "max" and -1, which mean no limit.
fn read_number(file: PathBuf) -> Option<u64> {
    read(file).trim().parse().ok()
}

/// The word after `key`, in a table with one key on each line.
fn entry<'a>(table: &'a str, key: &str) -> Option<&'a str> {
    table.lines().map(str::split_whitespace).find_map(|mut words| (words.next()? == key).then(|| words.next())?)
}

impl MemoryNames {
    /// What `limit` leaves, after what the group in `folder` holds and cannot give back.
    fn under(&self, limit: u64, folder: &Path) -> Memory {
        let stat = read(folder.join("memory.stat"));
        let reclaimable = self.reclaimable.iter().filter_map(|key| entry(&stat, key)?.parse::<u64>().ok()).sum();
        let held = read_number(folder.join(self.usage)).unwrap_or(0).saturating_sub(reclaimable);
        Memory { total: limit, available: limit.saturating_sub(held) }
    }
}

/// The whole cores' worth of time that the group in `folder` may use.
fn cpu_quota_of(folder: &Path) -> Option<usize> {
    let (time, period): (u64, u64) = match read(folder.join("cpu.max")).trim().split_once(' ') {
        Some((time, period)) => (time.parse().ok()?, period.parse().ok()?),
        None => (read_number(folder.join("cpu.cfs_quota_us"))?, read_number(folder.join("cpu.cfs_period_us"))?),
    };
    Some(time.checked_div(period)?.max(1) as usize)
}

pub(super) struct Process<'a> {
    /// The folder that holds `proc` and the mount points.
    root: &'a Path,
    id: String,
}

impl<'a> Process<'a> {
    pub fn current() -> Self {
        Self::current_under(Path::new("/"))
    }

    pub fn current_under(root: &'a Path) -> Self {
        Self { root, id: "self".into() }
    }

    fn read(&self, file: &str) -> String {
        read(self.root.join("proc").join(&self.id).join(file))
    }

    pub fn parent(&self) -> Option<Self> {
        let id = entry(&self.read("status"), "PPid:").filter(|&id| id != "0")?.into();
        Some(Self { root: self.root, id })
    }

    /// False for another user's process, whose environment is private.
    pub fn started_with_variable(&self, name: &str) -> bool {
        self.read("environ").split('\0').any(|setting| setting.split('=').next() == Some(name))
    }

    /// The cores in its main thread's affinity mask, which a cpuset narrows too.
    pub fn allowed_cores(&self) -> Option<usize> {
        let status = self.read("status");
        let digits = entry(&status, "Cpus_allowed:")?.chars().filter_map(|digit| digit.to_digit(16));
        Some(digits.map(|digit| digit.count_ones() as usize).sum())
    }

    /// The least CPU quota of its groups, in cores.
    pub fn cpu_quota(&self) -> Option<usize> {
        self.groups("cpu")?.iter().filter_map(|folder| cpu_quota_of(folder)).min()
    }

    /// The part of `machine` that its groups leave it.
    pub fn memory(&self, machine: Memory) -> Memory {
        let groups = self.groups("memory").unwrap_or_default();
        let visible = groups.iter().flat_map(|folder| {
            [VERSION_1, VERSION_2].map(|names| Some((read_number(folder.join(names.limit))?, names, folder)))
        });
        // Version 1 also tells of limits above the mount point, which is all that a container sees.
        let inherited = groups.first().and_then(|own| {
            Some((entry(&read(own.join("memory.stat")), "hierarchical_memory_limit")?.parse().ok()?, VERSION_1, own))
        });
        let binding = visible.chain([inherited]).flatten().filter(|(limit, ..)| *limit < machine.total);
        binding.map(|(limit, names, folder)| names.under(limit, folder)).fold(machine, Memory::within)
    }

    /// The folder of its own group for `controller`, then those of the group's ancestors.
    fn groups(&self, controller: &str) -> Option<Vec<PathBuf>> {
        let groups = ProcessCGroups::from_buf_read(self.read("cgroup").as_bytes()).ok()?.0;
        // A controller belongs to version 2 unless a hierarchy of version 1 has claimed it.
        let claimed = groups.iter().find(|group| group.controllers.iter().any(|name| name == controller));
        let group = claimed.or_else(|| groups.iter().find(|group| group.hierarchy == 0))?;
        let has_controller = |mount: &MountInfo| match claimed {
            Some(_) => mount.fs_type == "cgroup" && mount.super_options.contains_key(controller),
            None => mount.fs_type == "cgroup2",
        };
        // The group's name and the folders are as the reader sees them, whichever process is read.
        let mounts = Self::current_under(self.root).read("mountinfo");
        let mounts = mounts.lines().filter_map(|line| MountInfo::from_line(line).ok()).filter(has_controller);
        let unescape = |path: &str| path.replace(r"\040", " ").replace(r"\134", r"\");
        let views = mounts.filter_map(|mount| {
            let below = Path::new(&group.pathname).strip_prefix(unescape(&mount.root)).ok()?;
            let top = self.root.join(unescape(mount.mount_point.to_str()?).trim_start_matches('/'));
            (!below.starts_with("..")).then(|| below.ancestors().map(|group| top.join(group)).collect())
        });
        views.max_by_key(Vec::len)
    }
}

/// A folder that stands in for `/`, holding `files` by their paths.
#[cfg(test)]
pub(super) fn mock_root(files: &[(&str, &str)]) -> tempfile::TempDir {
    let root = tempfile::tempdir().unwrap();
    for (path, text) in files {
        let file = root.path().join(path);
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        fs::write(file, text).unwrap();
    }
    root
}

#[cfg(test)]
mod tests {
    use super::*;

    const MACHINE: Memory = Memory { total: 100_000, available: 90_000 };
    const UNIFIED: (&str, &str) = ("proc/self/mountinfo", "30 20 0:26 / /groups rw shared:4 - cgroup2 cgroup2 rw\n");

    /// The total memory, the available memory and the CPU quota.
    fn limits(files: &[(&str, &str)]) -> (u64, u64, Option<usize>) {
        let root = mock_root(files);
        let process = Process::current_under(root.path());
        let Memory { total, available } = process.memory(MACHINE);
        (total, available, process.cpu_quota())
    }

    #[test]
    fn version_2_limits_come_from_every_ancestor_and_caches_count_as_free() {
        let files = [
            UNIFIED,
            ("proc/self/cgroup", "0::/job/step/task\n"),
            ("groups/job/memory.max", "8000\n"),
            ("groups/job/memory.current", "7500\n"),
            ("groups/job/memory.stat", "file 2000\ninactive_file 1000\nactive_file 400\nslab_reclaimable 100\n"),
            ("groups/job/cpu.max", "350000 100000\n"),
            ("groups/job/step/memory.max", "4000\n"),
            ("groups/job/step/memory.current", "1000\n"),
            ("groups/job/step/cpu.max", "800000 100000\n"),
            ("groups/job/step/task/memory.max", "max\n"),
            ("groups/job/step/task/cpu.max", "max 100000\n"),
            ("groups/other_job/memory.max", "10\n"),
        ];
        assert_eq!(limits(&files), (4000, 2000, Some(3)));
    }

    #[test]
    fn version_1_wins_the_controllers_that_it_has_claimed() {
        let mounts = "30 20 0:26 / /unified rw - cgroup2 cgroup2 rw\n\
            31 20 0:27 / /cpuset rw - cgroup cgroup rw,cpuset\n\
            32 20 0:28 / /cpu,cpuacct rw - cgroup cgroup rw,cpu,cpuacct\n\
            33 20 0:29 / /memory rw - cgroup cgroup rw,memory\n";
        let files = [
            ("proc/self/mountinfo", mounts),
            ("proc/self/cgroup", "5:cpuset:/\n4:memory:/job/step\n3:cpu,cpuacct:/user\n0::/\n"),
            ("memory/job/memory.limit_in_bytes", "8000\n"),
            ("memory/job/memory.usage_in_bytes", "7000\n"),
            ("memory/job/memory.stat", "inactive_file 1\ntotal_inactive_file 1500\ntotal_active_file 500\n"),
            ("memory/job/step/memory.limit_in_bytes", "9223372036854771712\n"),
            ("cpu,cpuacct/cpu.cfs_quota_us", "-1\n"),
            ("cpu,cpuacct/cpu.cfs_period_us", "100000\n"),
            ("cpu,cpuacct/user/cpu.cfs_quota_us", "50000\n"),
            ("cpu,cpuacct/user/cpu.cfs_period_us", "100000\n"),
        ];
        assert_eq!(limits(&files), (8000, 3000, Some(1)));
    }

    #[test]
    fn a_container_sees_its_own_group_at_the_mount_point() {
        let files = [
            ("proc/self/mountinfo", r"33 20 0:29 /pod/a\134x2db /my\040memory ro - cgroup cgroup rw,memory"),
            ("proc/self/cgroup", r"4:memory:/pod/a\x2db"),
            ("my memory/memory.limit_in_bytes", "9223372036854771712\n"),
            ("my memory/memory.usage_in_bytes", "1000\n"),
            ("my memory/memory.stat", "hierarchical_memory_limit 6000\n"),
        ];
        assert_eq!(limits(&files), (6000, 5000, None));
    }

    #[test]
    fn a_group_over_its_limit_has_nothing_left() {
        let full =
            [UNIFIED, ("proc/self/cgroup", "0::/"), ("groups/memory.max", "50"), ("groups/memory.current", "60")];
        assert_eq!(limits(&full), (50, 0, None));
    }

    #[test]
    fn missing_damaged_or_foreign_files_set_no_limit() {
        let cases: [&[_]; 4] = [
            &[],
            &[UNIFIED, ("proc/self/cgroup", "nonsense"), ("groups/memory.max", "50")],
            &[UNIFIED, ("proc/self/cgroup", "0::/../outside"), ("groups/memory.max", "50")],
            &[UNIFIED, ("proc/self/cgroup", "0::/"), ("groups/memory.max", ""), ("groups/cpu.max", "5 0")],
        ];
        for files in cases {
            assert_eq!(limits(files), (MACHINE.total, MACHINE.available, None), "{files:?}");
        }
    }
}
