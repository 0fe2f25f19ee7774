//! The host's processor and memory, as far as this process may use them.

use std::collections::BTreeSet;
use std::fs;
use std::path::Path;

/// The processor's model name, else its architecture.
pub(crate) fn name() -> String {
    field(&read("/proc/cpuinfo"), "model name").unwrap_or(std::env::consts::ARCH).to_owned()
}

/// One thread for each physical core that this process may run on, within its CPU quota.
pub(crate) fn default_threads() -> usize {
    // The standard library's count respects the affinity mask and the cgroup quota.
    let allowed = std::thread::available_parallelism().map_or(1, usize::from);
    let siblings = |cpu| read(format!("/sys/devices/system/cpu/cpu{cpu}/topology/thread_siblings_list"));
    threads(allowed, field(&read("/proc/self/status"), "Cpus_allowed_list").unwrap_or(""), siblings)
}

/// `cpus` is a list such as `0-3,8`. `siblings` gives the same text for all the CPUs of one core.
fn threads(allowed: usize, cpus: &str, siblings: impl Fn(usize) -> String) -> usize {
    let range = |part: &str| {
        let (first, last) = part.split_once('-').unwrap_or((part, part));
        Some(first.parse::<usize>().ok()?..=last.parse().ok()?)
    };
    let cores: BTreeSet<_> = cpus.split(',').filter_map(range).flatten().map(siblings).collect();
    if cores.is_empty() || cores.contains("") {
        return allowed;
    }
    // A two-CPU cloud machine is usually one core's two threads. Leave neither idle.
    allowed.min(cores.len().max(2))
}

/// The bytes that this process can take without swapping or passing its cgroup's limit.
pub(super) fn available_memory() -> Option<u64> {
    let host = kibibytes(&read("/proc/meminfo"), "MemAvailable").or_else(physical_memory);
    host.into_iter().chain(cgroup_room(Path::new("/sys/fs/cgroup"), &read("/proc/self/cgroup"))).min()
}

/// The most bytes that this process could hold now: what is free and what it has. Mapped files count as free.
pub(super) fn room() -> Option<u64> {
    Some(available_memory()? + kibibytes(&read("/proc/self/status"), "RssAnon").unwrap_or(0))
}

/// The least room under any memory limit from this process's cgroup up to the root mounted at `mount`.
fn cgroup_room(mount: &Path, membership: &str) -> Option<u64> {
    let room_of = |line: &str| {
        // Each line is `id:controllers:path`. Version 2 has one hierarchy and lists no controllers.
        let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
        let (root, limit, usage, prefix) = match controllers {
            "" => (mount.to_owned(), "memory.max", "memory.current", ""),
            _ if controllers.split(',').any(|name| name == "memory") => {
                (mount.join("memory"), "memory.limit_in_bytes", "memory.usage_in_bytes", "total_")
            }
            _ => return None,
        };
        let room_at = |group: &Path| {
            let number = |file| read(root.join(group).join(file)).trim().parse::<u64>().ok();
            // Usage counts cached files, which the kernel drops before it refuses memory.
            let stat = read(root.join(group).join("memory.stat"));
            let pages = |kind| field(&stat, &format!("{prefix}{kind}_file"))?.parse::<u64>().ok();
            let cache: u64 = ["active", "inactive"].into_iter().filter_map(pages).sum();
            Some(number(limit)?.saturating_sub(number(usage).unwrap_or(0).saturating_sub(cache)))
        };
        // In a container the mount's root may itself be the group, whose path then does not exist below it.
        Path::new(group.trim_start_matches('/')).ancestors().filter_map(room_at).min()
    };
    membership.lines().filter_map(room_of).min()
}

#[cfg(unix)]
pub(super) fn physical_memory() -> Option<u64> {
    // SAFETY: sysconf only reads system settings.
    let (pages, size) = unsafe { (libc::sysconf(libc::_SC_PHYS_PAGES), libc::sysconf(libc::_SC_PAGESIZE)) };
    u64::try_from(pages).ok()?.checked_mul(u64::try_from(size).ok()?)
}

#[cfg(not(unix))]
pub(super) fn physical_memory() -> Option<u64> {
    None
}

/// The most bytes of host memory that this process has held at once.
pub(crate) fn peak_resident() -> Option<u64> {
    #[cfg(target_os = "macos")]
    {
        let mut usage = std::mem::MaybeUninit::<libc::rusage>::uninit();
        // SAFETY: getrusage fills the whole structure when it returns 0.
        let usage = unsafe {
            (libc::getrusage(libc::RUSAGE_SELF, usage.as_mut_ptr()) == 0).then(|| usage.assume_init())
        };
        u64::try_from(usage?.ru_maxrss).ok()
    }
    #[cfg(not(target_os = "macos"))]
    kibibytes(&read("/proc/self/status"), "VmHWM")
}

/// A file's text, or nothing where the system has no such file.
fn read(path: impl AsRef<Path>) -> String {
    fs::read_to_string(path).unwrap_or_default()
}

/// The value on the first line that reads `key: value` or `key value`.
fn field<'a>(text: &'a str, key: &str) -> Option<&'a str> {
    let separator = [':', ' ', '\t'];
    let mut rests = text.lines().filter_map(|line| line.strip_prefix(key));
    rests.find(|rest| rest.starts_with(separator)).map(|rest| rest.trim_start_matches(separator).trim_end())
}

/// A field such as `12 kB`, in bytes.
fn kibibytes(text: &str, key: &str) -> Option<u64> {
    field(text, key)?.strip_suffix(" kB")?.parse::<u64>().ok()?.checked_mul(1024)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn threads_are_the_allowed_physical_cores() {
        // Eight cores, where CPUs n and n + 8 are one core.
        let siblings = |cpu: usize| format!("{},{}", cpu % 8, cpu % 8 + 8);
        for (allowed, cpus, expected) in
            [(16, "0-15", 8), (3, "0-15", 3), (5, "0-2,8,9", 3), (2, "0,8", 2), (1, "4", 1), (6, "", 6)]
        {
            assert_eq!(threads(allowed, cpus, siblings), expected, "{cpus}");
        }
        assert_eq!(threads(4, "0-3", |_| String::new()), 4, "no topology");
    }

    #[test]
    fn the_tightest_cgroup_limit_counts() {
        type Case = (&'static str, &'static [(&'static str, &'static str)], Option<u64>);
        let cases: [Case; 6] = [
            ("0::/", &[("memory.max", "max\n")], None),
            ("0::/", &[("memory.max", "1000\n"), ("memory.current", "1200\n")], Some(0)),
            (
                "0::/",
                &[
                    ("memory.max", "1000\n"),
                    ("memory.current", "900\n"),
                    ("memory.stat", "anon 200\ninactive_file 400\nactive_file 300\n"),
                ],
                Some(800),
            ),
            (
                "0::/a/b",
                &[("a/b/memory.max", "900"), ("a/memory.max", "700"), ("a/memory.current", "50")],
                Some(650),
            ),
            (
                "5:cpu,cpuacct:/docker/x\n4:memory:/docker/x\n0::/docker/x",
                &[
                    ("memory/memory.limit_in_bytes", "1000"),
                    ("memory/memory.usage_in_bytes", "600"),
                    ("memory/memory.stat", "inactive_file 1\ntotal_inactive_file 100\n"),
                ],
                Some(500),
            ),
            ("", &[], None),
        ];
        for (membership, files, expected) in cases {
            let mount = tempfile::tempdir().unwrap();
            for (file, text) in files {
                let path = mount.path().join(file);
                fs::create_dir_all(path.parent().unwrap()).unwrap();
                fs::write(path, text).unwrap();
            }
            assert_eq!(cgroup_room(mount.path(), membership), expected, "{files:?}");
        }
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn this_machine_reports_its_memory() {
        let block = std::hint::black_box(vec![1_u8; 64 << 20]);
        assert!(peak_resident().unwrap() >= block.len() as u64);
        assert!(available_memory().unwrap() <= physical_memory().unwrap());
    }
}
